//! What the first rows of a delimited file look like.

use backroom_model::ListenerRule;

use super::is_between_rows;
use super::row::Splitter;
use crate::mapping::folded;
use crate::text::{Lines, Text};

const ROWS: usize = 100;

/// A row that is not blank.
pub(super) struct Sampled {
    pub start: usize,
    pub line: u64,
    /// Zero if its quoting is broken.
    pub width: usize,
    /// Its width without the empty cells at its end.
    pub used: usize,
    pub filled: usize,
    pub is_above_gap: bool,
    pub is_padded: bool,
    /// Whether it starts as `# ...` or `Exported:` does.
    pub is_note: bool,
    /// Whether it reads as a sentence or holds a value, as names of columns do not.
    pub is_prose: bool,
    /// Whether it starts with a single word in lower case.
    pub is_word: bool,
    /// Whether a cell is a number or a date.
    pub has_value: bool,
    /// Whether a cell names a column that the rule maps.
    pub has_field: bool,
}

pub(super) fn sample(rule: &ListenerRule, splitter: &mut Splitter, text: &Text) -> Vec<Sampled> {
    let fields = rule.fields.iter().flatten().map(|(name, field)| field.from.as_ref().unwrap_or(name));
    let fields: Vec<String> = fields.chain(&rule.key).map(|name| folded(name)).collect();
    let (all, mut rows) = (text.rest(), Vec::<Sampled>::new());
    let (mut rest, mut lines, mut last_line) = (all, Lines::default(), 0);
    while rows.len() < ROWS {
        let next = rest.trim_start_matches(is_between_rows);
        lines.pass(&rest.as_bytes()[..rest.len() - next.len()]);
        let Some(row) = splitter.split(next, text.is_whole()).filter(|_| !next.is_empty()) else { break };
        let (line, raw) = (lines.current, &next[..row.length]);
        lines.pass(raw.as_bytes());
        rest = &next[row.length..];
        if row.is_blank() {
            continue;
        }
        if let Some(above) = rows.last_mut() {
            above.is_above_gap = line > last_line + 1;
        }
        last_line = lines.current;
        let cells: Vec<&str> = row.trimmed().collect();
        let first = cells.first().copied().unwrap_or_default();
        let used = cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        let has_value = cells.iter().any(|cell| is_value(cell));
        rows.push(Sampled {
            start: all.len() - next.len(),
            line: text.line() + line - 1,
            width: if row.has_broken_quote { 0 } else { cells.len() },
            used,
            filled: cells.iter().filter(|cell| !cell.is_empty()).count(),
            is_above_gap: false,
            is_padded: row.is_padded(),
            is_note: used <= 2
                && (first.starts_with("# ") && (used == 1 || first.contains(':'))
                    || (first.ends_with(':') && has_value)),
            is_prose: has_value || raw.trim().contains([' ', ':']),
            is_word: first.chars().all(|next| next.is_lowercase() || next == '_'),
            has_value,
            has_field: !fields.is_empty() && cells.iter().any(|cell| fields.contains(&folded(cell))),
        });
    }
    rows
}

fn is_value(cell: &str) -> bool {
    cell.bytes().any(|byte| byte.is_ascii_digit())
        && cell.bytes().all(|byte| byte.is_ascii_digit() || b" +-.,/:".contains(&byte))
}
