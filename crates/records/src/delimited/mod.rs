//! CSV and other delimited text.

mod layout;
mod row;
mod sample;
mod table;

use backroom_model::ListenerRule;

use crate::text::{Text, line_end};
use crate::{Each, MAX_COLUMNS, Record, Unreadable};
use layout::DELIMITERS;
use row::Splitter;
use table::Table;

pub(crate) fn read(rule: &ListenerRule, text: &mut Text, each: Each) -> Result<String, Unreadable> {
    let stated = stated_delimiter(rule, text)?;
    text.skip_lines(rule.skip_lines)?;
    text.skip(is_between_rows)?;
    text.look_ahead()?;
    let layout = layout::find(rule, stated, text)?;
    text.pass(layout.title);
    let mut understood = match layout.delimiter {
        b'\t' => "CSV, separated by tabs".to_owned(),
        other => format!("CSV, separated by {:?}", char::from(other).to_string()),
    };
    if layout.title > 0 && rule.columns.is_none() {
        understood += &format!(", with its header on line {}", text.line());
    }
    read_table(rule, Splitter::new(layout.delimiter), layout.width, text, each).map(|()| understood)
}

pub(crate) fn read_mended(rule: &ListenerRule, text: &mut Text, each: Each) -> Result<(), Unreadable> {
    let delimiter = stated_delimiter(rule, text)?;
    text.next_line()?;
    let splitter = Splitter::new(delimiter.unwrap_or_else(|| first_delimiter(text.rest())));
    read_table(rule, splitter, 0, text, each)
}

fn is_between_rows(character: char) -> bool {
    matches!(character, '\r' | '\n' | '\u{FEFF}' | '\u{1A}')
}

/// The rule's delimiter, or that of Excel's `sep=;` line, which it passes.
fn stated_delimiter(rule: &ListenerRule, text: &mut Text) -> Result<Option<u8>, Unreadable> {
    let length = text.next_line()?.unwrap_or(0);
    let hint = match text.rest()[..length].trim_matches('"').as_bytes().split_at_checked(4) {
        Some((word, [delimiter, padding @ ..])) if word.eq_ignore_ascii_case(b"sep=") => {
            Some(*delimiter).filter(|_| delimiter.is_ascii() && padding.iter().all(|byte| byte == delimiter))
        }
        _ => None,
    };
    text.pass(hint.map_or(0, |_| length));
    Ok(rule.named_delimiter().map_err(Unreadable::Refused)?.or(hint))
}

/// A bad record is too short and too odd to be judged as a file is, so its text is written for this.
fn first_delimiter(text: &str) -> u8 {
    text[..line_end(text).unwrap_or(text.len())]
        .bytes()
        .find(|byte| DELIMITERS.contains(byte))
        .unwrap_or(b',')
}

fn read_table(
    rule: &ListenerRule,
    mut splitter: Splitter,
    width: usize,
    text: &mut Text,
    each: Each,
) -> Result<(), Unreadable> {
    let delimiter = splitter.delimiter;
    let mut table = match &rule.columns {
        Some(names) => {
            Some(Table::new(rule, names.clone(), String::new(), false).map_err(Unreadable::Refused)?)
        }
        None => None,
    };
    while text.skip(is_between_rows)?.is_some() {
        let Some(row) = splitter.split(text.rest(), text.is_whole()) else {
            if text.more()? { continue } else { break }
        };
        let (line, raw) = (text.line(), &text.rest()[..row.length]);
        text.check_size(row.length)?;
        if row.width() > MAX_COLUMNS {
            return Err(Unreadable::too_wide(line));
        }
        match &table {
            _ if row.is_blank() => {}
            None => {
                let read = Table::with_header(rule, &row, raw, delimiter, width);
                table = Some(read.map_err(|cause| Unreadable::at(line, cause))?);
            }
            Some(table) => {
                if !each(Record::new(line, table.record(&row, raw), || table.mendable(rule, delimiter, raw)))
                {
                    break;
                }
            }
        }
        text.pass(row.length);
    }
    Ok(())
}
