//! The columns of a delimited file, and what each of its rows becomes.

use backroom_model::ListenerRule;

use super::first_delimiter;
use super::row::Row;
use crate::Good;
use crate::mapping::{Cell, Plan};

const BROKEN_QUOTE: &str = "a quote is not closed at the end of its value; close it, and double any inside";

pub(super) struct Table {
    plan: Plan,
    /// With its line ending. Empty if the file has none.
    header: String,
    /// A row may leave out the unnamed columns at the end.
    widths: std::ops::RangeInclusive<usize>,
    is_padded: bool,
}

impl Table {
    pub fn new(
        rule: &ListenerRule,
        names: Vec<String>,
        header: String,
        is_padded: bool,
    ) -> Result<Self, String> {
        let named = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        Ok(Self { plan: Plan::for_table(rule, &names)?, header, widths: named..=names.len(), is_padded })
    }

    pub fn with_header(
        rule: &ListenerRule,
        row: &Row,
        raw: &str,
        delimiter: u8,
        width: usize,
    ) -> Result<Self, String> {
        if row.has_broken_quote {
            return Err(format!("in the header, {BROKEN_QUOTE}"));
        }
        let spare = width.saturating_sub(row.width());
        let names = row.trimmed().chain(std::iter::repeat_n("", spare)).map(str::to_owned).collect();
        let header = format!("{raw}{}\n", char::from(delimiter).to_string().repeat(spare));
        Self::new(rule, names, header, row.is_padded())
    }

    pub fn record(&self, row: &Row, raw: &str) -> Result<Good, String> {
        if row.has_broken_quote {
            return Err(BROKEN_QUOTE.to_owned());
        }
        if !self.widths.contains(&row.width()) {
            let (found, wanted) = (row.width(), self.widths.end());
            let cure =
                if found > *wanted { "quote any value that holds the delimiter" } else { "add the rest" };
            let values = if found == 1 { "value" } else { "values" };
            return Err(format!("the row has {found} {values}, not {wanted}; {cure}"));
        }
        if row.width() > 1 && self.header.strip_suffix('\n') == Some(raw) {
            return Err("the row repeats the header; discard it".to_owned());
        }
        self.plan.record(raw.len(), |index| Cell::Text(row.cell(index, self.is_padded)))
    }

    pub fn mendable(&self, rule: &ListenerRule, delimiter: u8, raw: &str) -> String {
        let text = format!("{}{raw}", self.header);
        if rule.delimiter.is_some() || first_delimiter(&text) == delimiter {
            return text;
        }
        format!("sep={}\n{text}", char::from(delimiter))
    }
}
