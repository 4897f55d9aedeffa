//! Finding the delimiter and the header, by splitting the first rows at each delimiter in turn.

use backroom_model::ListenerRule;

use super::row::Splitter;
use super::sample::{Sampled, sample};
use crate::Unreadable;
use crate::text::Text;

pub(super) const DELIMITERS: [u8; 4] = *b",;\t|";
const MAX_TITLES: usize = 20;

pub(super) struct Layout {
    pub delimiter: u8,
    /// The length of the text above the header.
    pub title: usize,
    /// How many cells a row has, if all end in more delimiters than the header does.
    pub width: usize,
}

/// How the file reads with one delimiter.
struct Reading {
    delimiter: u8,
    rows: Vec<Sampled>,
    header: usize,
    width: usize,
    /// Whether what stands above the header might be the header itself.
    is_doubtful: bool,
}

pub(super) fn find(rule: &ListenerRule, stated: Option<u8>, text: &Text) -> Result<Layout, Unreadable> {
    let occurs = |delimiter: &u8| memchr::memchr(*delimiter, text.rest().as_bytes()).is_some();
    let read = |delimiter| Reading::new(rule, delimiter, sample(rule, &mut Splitter::new(delimiter), text));
    let tried = DELIMITERS.into_iter().filter(|delimiter| stated.is_none() && occurs(delimiter));
    let tables: Vec<Reading> = tried.map(read).filter(|reading| reading.width > 1).collect();
    let mut ranked: Vec<&Reading> =
        tables.iter().filter(|one| !tables.iter().any(|other| other.has_as_data(one))).collect();
    ranked
        .sort_by_key(|reading| std::cmp::Reverse((reading.fit(), reading.delimiter == b'\t', reading.width)));
    let only;
    let best = match ranked[..] {
        [best, next, ..]
            if best.fit() == next.fit() && best.delimiter != b'\t' && best.width < next.width * 2 =>
        {
            let [one, other] = [best, next].map(|reading| char::from(reading.delimiter).to_string());
            let cause = format!("the columns could be separated by {one:?} or by {other:?}; set `delimiter`");
            return Err(Unreadable::Refused(cause));
        }
        [best, ..] => best,
        [] => {
            only = read(stated.unwrap_or(b','));
            &only
        }
    };
    if best.is_doubtful {
        let cause = "this could be the header or a title above it; set `skip_lines` to the number of lines \
                     above the header, even if 0";
        return Err(Unreadable::at(best.rows.first().map_or(1, |row| row.line), cause));
    }
    let title = best.rows.get(best.header).map_or(0, |header| header.start);
    Ok(Layout { delimiter: best.delimiter, title, width: best.width })
}

impl Reading {
    fn new(rule: &ListenerRule, delimiter: u8, rows: Vec<Sampled>) -> Self {
        let is_stated = rule.skip_lines.is_some() || rule.columns.is_some();
        let (header, is_doubtful) = if is_stated { (0, false) } else { header_among(&rows) };
        let mut width = rows.get(header).map_or(0, |row| row.width);
        let data = rows.get(header + 1..).unwrap_or_default();
        // In a single row, a spare delimiter is more likely to have shifted the values.
        if let [first, _, ..] = data
            && data.iter().all(|row| row.width == first.width && row.used <= width)
            && width > 1
        {
            width = width.max(first.width);
        }
        let width = rule.columns.as_ref().map_or(width, Vec::len);
        Self { delimiter, rows, header, width, is_doubtful }
    }

    /// Whether any data agrees with the header, and what share of the rows does.
    fn fit(&self) -> (bool, usize) {
        let table = &self.rows[self.header..];
        let agreeing = table.iter().filter(|row| row.width == self.width).count();
        (agreeing > 1, agreeing * 1000 / table.len().max(1))
    }

    /// Whether the other's header is a row of this one's table.
    fn has_as_data(&self, other: &Self) -> bool {
        let Some(header) = other.rows.get(other.header) else { return false };
        let is_same = |row: &Sampled| row.start == header.start && row.width == self.width;
        self.rows.iter().skip(self.header + 1).any(is_same) && self.fit().1 > 500
    }
}

/// Which row is the header, and whether that is in doubt.
fn header_among(rows: &[Sampled]) -> (usize, bool) {
    let count = |width: usize| rows.iter().filter(|row| row.width == width).count();
    let widths = rows.iter().map(|row| row.width).filter(|width| *width > 1);
    let usual = widths.max_by_key(|width| (count(*width), *width)).unwrap_or(1);
    let first_gap = rows.iter().take(MAX_TITLES).position(|row| row.is_above_gap);
    let is_title = |(index, row): (usize, &Sampled)| {
        let is_set_off = first_gap.is_some_and(|gap| index <= gap) || row.is_above_gap;
        let is_short = row.used < usual && row.filled == row.used;
        let is_named = row.has_field && row.width == usual;
        !is_named && (row.is_note || (is_short && (row.used <= 1 || (is_set_off && row.is_prose))))
    };
    let titles = rows.iter().enumerate().take(MAX_TITLES).take_while(|row| is_title(*row)).count();
    let (above, table) = rows.split_at(titles);
    let is_table = usual > 1 && count(usual) * 2 > table.len();
    match (above, table) {
        ([first, ..], [header, data @ ..]) if is_table && (!data.is_empty() || first_gap.is_some()) => {
            // A lone name above values that hold the delimiter is a file of one column.
            let is_bare = first_gap.is_none() && (first.is_word || (first.width == 1 && header.is_padded));
            (titles, !header.has_field && (header.has_value || is_bare))
        }
        // Headings of groups of columns leave gaps, and have the real names below them.
        ([], [first, second, third, ..]) if first.width > 1 => {
            let has_gaps = first.filled > 1 && first.filled < first.used && first.filled * 2 <= second.filled;
            (0, has_gaps && !first.has_field && !second.has_value && third.has_value)
        }
        _ if rows.first().is_some_and(|first| first.width > 1) => (0, false),
        // With one column, only the rule or a gap can show that there is a title.
        _ => match rows.iter().take(MAX_TITLES).position(|row| row.has_field) {
            Some(named) => (named, false),
            None if rows.first().is_some_and(|first| first.is_note) => (0, true),
            None => (0, first_gap.is_some_and(|gap| gap < 3 && gap + 2 < rows.len()) && rows[0].is_prose),
        },
    }
}
