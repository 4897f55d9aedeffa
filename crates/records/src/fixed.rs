//! Fixed-width text, with header, detail and trailer lines.

use backroom_model::{FixedColumn, ListenerRule, RecordRole, RecordType};

use crate::mapping::{Cell, Plan};
use crate::text::Text;
use crate::{Each, Record, Unreadable, quoted};

pub(crate) fn read(rule: &ListenerRule, text: &mut Text, each: Each) -> Result<String, Unreadable> {
    if types(rule)?.iter().any(|kind| kind.role == RecordRole::Trailer) {
        text.skip_lines(rule.skip_lines)?;
        check_trailers(types(rule)?, text)?;
    }
    let text = &mut text.again()?;
    text.skip_lines(rule.skip_lines)?;
    read_mended(rule, text, each).map(|()| "fixed-width text".to_owned())
}

/// Reads the details, and asks for no trailer.
pub(crate) fn read_mended(rule: &ListenerRule, text: &mut Text, each: Each) -> Result<(), Unreadable> {
    let types = types(rule)?;
    let has_header = types.iter().any(|kind| kind.role == RecordRole::Header);
    let plans = plans(rule, types, has_header)?;
    // The last header line, and its columns as JSON.
    let mut above = String::new();
    let mut header = match has_header {
        true => Err("no header line stands above the record; add one".to_owned()),
        false => Ok(String::new()),
    };
    while let Some(length) = text.next_line()? {
        let line = &text.rest()[..length];
        let content = match type_of(types, line).map(|index| (&types[index], &plans[index])) {
            None => Some(Err(format!("no record type fits {}; correct its start", quoted(line)))),
            Some((kind, _)) if kind.role == RecordRole::Trailer => None,
            Some((kind, plan)) => {
                let write = |header: &str| {
                    let cell = |index| match kind.columns.get(index) {
                        Some(column) => Cell::Text(value(line, column)),
                        None => Cell::Json(header),
                    };
                    plan.as_ref().map_err(String::clone)?.record(length + header.len(), cell)
                };
                if kind.role == RecordRole::Header {
                    (above, header) = (format!("{line}\n"), write("").map(|good| good.payload));
                    None
                } else {
                    Some(header.as_deref().map_err(String::clone).and_then(write))
                }
            }
        };
        if content
            .is_some_and(|content| !each(Record::new(text.line(), content, || format!("{above}{line}"))))
        {
            break;
        }
        text.pass(length);
    }
    Ok(())
}

fn types(rule: &ListenerRule) -> Result<&[RecordType], Unreadable> {
    let missing = || Unreadable::Refused("fixed-width text needs `record_types`".to_owned());
    rule.record_types.as_deref().ok_or_else(missing)
}

/// One for each type. A required column that only some details lack makes those bad records.
fn plans(
    rule: &ListenerRule,
    types: &[RecordType],
    has_header: bool,
) -> Result<Vec<Result<Plan, String>>, Unreadable> {
    let plan = |kind: &RecordType| {
        let mut names: Vec<String> = kind.columns.iter().map(|column| column.name.clone()).collect();
        if kind.role != RecordRole::Detail {
            return Plan::new(&ListenerRule::default(), &names);
        }
        names.extend(has_header.then(|| "header".to_owned()));
        Plan::new(rule, &names)
    };
    let plans: Vec<_> = types.iter().map(plan).collect();
    let details = plans.iter().zip(types).filter(|(_, kind)| kind.role == RecordRole::Detail);
    let causes: Option<Vec<&String>> = details.map(|(plan, _)| plan.as_ref().err()).collect();
    match causes.as_deref() {
        Some([cause, ..]) => Err(Unreadable::Refused((*cause).clone())),
        _ => Ok(plans),
    }
}

fn check_trailers(types: &[RecordType], text: &mut Text) -> Result<(), Unreadable> {
    let (mut details, mut unknown, mut last_unclosed) = (0u64, 0, None);
    while let Some(length) = text.next_line()? {
        let line = &text.rest()[..length];
        match type_of(types, line).map(|index| &types[index]) {
            None => unknown += 1,
            Some(kind) if kind.role == RecordRole::Trailer => {
                let column = kind.columns.iter().find(|column| Some(&column.name) == kind.count.as_ref());
                // A line of no known type may be a damaged detail, which the sender counted.
                let is_right = |count| (details..=details + unknown).contains(&count);
                if let Some(count) = column.map(|column| value(line, column))
                    && !count.parse().is_ok_and(is_right)
                {
                    let count = quoted(count);
                    let cause = format!(
                        "the trailer counts {count} details, not {details}; send the whole file again"
                    );
                    return Err(Unreadable::at(text.line(), cause));
                }
                (details, unknown, last_unclosed) = (0, 0, None);
            }
            Some(kind) => {
                details += u64::from(kind.role == RecordRole::Detail);
                last_unclosed = Some(text.line());
            }
        }
        text.pass(length);
    }
    let cause = "no trailer follows, so the file may be cut short; send the whole file again";
    last_unclosed.map_or(Ok(()), |line| Err(Unreadable::at(line, cause)))
}

/// The longest `starts_with` wins, so an empty one takes all other lines.
fn type_of(types: &[RecordType], line: &str) -> Option<usize> {
    let fitting = types.iter().enumerate().filter(|(_, kind)| line.starts_with(&kind.starts_with));
    fitting.max_by_key(|(_, kind)| kind.starts_with.len()).map(|(index, _)| index)
}

/// Editors drop the spaces at the end of a line, so a short one has empty values.
fn value<'a>(line: &'a str, column: &FixedColumn) -> &'a str {
    let offset = |text: &str, characters: u32| match text.get(..characters as usize) {
        Some(start) if start.is_ascii() => start.len(),
        _ => text.char_indices().nth(characters as usize).map_or(text.len(), |(at, _)| at),
    };
    let rest = &line[offset(line, column.start.saturating_sub(1))..];
    rest[..offset(rest, column.width)].trim()
}
