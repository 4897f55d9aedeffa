//! The parts of a file listener's rule that say how a file becomes records.

use chrono::format::{Item, StrftimeItems};
use serde::{Deserialize, Serialize};

use super::ListenerRule;

named! {
    pub enum FileFormat {
        /// Also with any other delimiter.
        Csv = "csv",
        Json = "json",
        JsonLines = "jsonl",
        Xml = "xml",
        Fixed = "fixed",
    }
}

named! {
    pub enum FieldType {
        Text = "text",
        Integer = "integer",
        Decimal = "decimal",
        Boolean = "boolean",
        Date = "date",
        DateTime = "datetime",
    }
}

/// One field of the payload.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FieldRule {
    /// Its name in the file, if that differs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<FieldType>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub required: bool,
    /// How a date is written, as in `%d/%m/%Y`, or a number, as `1.234,5` or `1,234.5`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<String>,
}

named! {
    #[derive(Default)]
    pub enum RecordRole {
        Header = "header",
        #[default]
        Detail = "detail",
        Trailer = "trailer",
    }
}

/// One type of line in a fixed-width file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RecordType {
    pub role: RecordRole,
    /// What its lines begin with.
    pub starts_with: String,
    pub columns: Vec<FixedColumn>,
    /// For a trailer, its column that counts the details.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FixedColumn {
    pub name: String,
    /// In characters, from 1.
    pub start: u32,
    pub width: u32,
}

impl ListenerRule {
    /// Whether the keys that say how a file becomes records make sense together.
    pub fn check_records(&self) -> Result<(), String> {
        self.check_keys_fit_format()?;
        self.named_encoding()?;
        self.named_delimiter()?;
        if let Some(columns) = &self.columns
            && (columns.is_empty() || repeated(columns.iter()).is_some())
        {
            return Err("`columns` must name at least one column, and none twice".to_owned());
        }
        if self.record_path.is_some() && self.record_steps().is_empty() {
            return Err("`record_path` is empty; write it as in \"orders/order\", or remove it".to_owned());
        }
        if self.key.as_ref().is_some_and(|key| key.trim().is_empty()) {
            return Err("`key` is empty; name a field, or remove it".to_owned());
        }
        for (name, field) in self.fields.iter().flatten() {
            field.check(name).map_err(|cause| format!("the field {name:?}: {cause}"))?;
        }
        match &self.record_types {
            Some(types) => check_record_types(types),
            None if self.format == Some(FileFormat::Fixed) => {
                Err("the format \"fixed\" needs `record_types`".to_owned())
            }
            None => Ok(()),
        }
    }

    pub fn named_encoding(&self) -> Result<Option<&'static encoding_rs::Encoding>, String> {
        let Some(label) = &self.encoding else { return Ok(None) };
        let spellings = [label.clone(), label.replace(['-', '_'], "")];
        let known = |label: &String| encoding_rs::Encoding::for_label_no_replacement(label.as_bytes());
        spellings.iter().find_map(known).map(Some).ok_or_else(|| {
            format!("the encoding {label:?} is not known; use a label such as \"utf-8\" or \"windows-1252\"")
        })
    }

    pub fn named_delimiter(&self) -> Result<Option<u8>, String> {
        let Some(delimiter) = &self.delimiter else { return Ok(None) };
        match delimiter.as_bytes() {
            word if word.eq_ignore_ascii_case(b"tab") || word == br"\t" => Ok(Some(b'\t')),
            &[byte] if !b"\"\r\n\0".contains(&byte) => Ok(Some(byte)),
            _ => Err(format!(
                "the delimiter {delimiter:?} must be \"tab\", or one ASCII character that is not a quote or a \
                 line break"
            )),
        }
    }

    /// The names in `record_path`.
    pub fn record_steps(&self) -> Vec<&str> {
        let steps = self.record_path.iter().flat_map(|path| path.split('/'));
        steps.map(str::trim).filter(|step| !step.is_empty()).collect()
    }

    fn check_keys_fit_format(&self) -> Result<(), String> {
        use FileFormat::{Csv, Fixed, Json, Xml};
        let Some(format) = self.format.or(self.record_types.as_ref().map(|_| Fixed)) else { return Ok(()) };
        let misfits = [
            ("delimiter", self.delimiter.is_some() && format != Csv),
            ("columns", self.columns.is_some() && format != Csv),
            ("skip_lines", self.skip_lines.is_some() && matches!(format, Json | Xml)),
            ("record_path", self.record_path.is_some() && !matches!(format, Json | Xml)),
            ("record_types", self.record_types.is_some() && format != Fixed),
        ];
        match misfits.iter().find(|misfit| misfit.1) {
            Some((key, _)) => {
                Err(format!("`{key}` does not fit the format {:?}; remove it", format.as_str()))
            }
            None => Ok(()),
        }
    }
}

impl FieldRule {
    /// The decimal mark that a number's `format` shows.
    pub fn decimal_mark(&self) -> Option<char> {
        match self.format.as_deref()? {
            "1,234.5" | "1 234.5" | "1'234.5" | "1234.5" => Some('.'),
            "1.234,5" | "1 234,5" | "1'234,5" | "1234,5" => Some(','),
            _ => None,
        }
    }

    fn check(&self, name: &str) -> Result<(), String> {
        if name.trim().is_empty() || name.contains('\0') || self.from.as_deref().map(str::trim) == Some("") {
            return Err("its name and its `from` must be text that is not empty".to_owned());
        }
        let Some(format) = &self.format else { return Ok(()) };
        let (fits, example) = match self.kind {
            Some(FieldType::Integer | FieldType::Decimal) => {
                (self.decimal_mark().is_some(), "\"1,234.5\" or \"1.234,5\"")
            }
            Some(FieldType::Date) => (reads_back(format), "\"%d/%m/%Y\""),
            Some(FieldType::DateTime) => (reads_back(format), "\"%d/%m/%Y %H:%M\""),
            _ => return Err("`format` needs the `type` integer, decimal, date or datetime".to_owned()),
        };
        if fits {
            Ok(())
        } else {
            Err(format!("the format {format:?} does not fit its type; write it as in {example}"))
        }
    }
}

/// Whether a date that is written in the format can be read from it, which takes a year, a month and a day.
fn reads_back(format: &str) -> bool {
    let items: Vec<Item> = StrftimeItems::new(format).collect();
    let mut written = String::new();
    let sample = chrono::DateTime::UNIX_EPOCH.format_with_items(items.iter());
    let mut parsed = chrono::format::Parsed::new();
    sample.write_to(&mut written).is_ok()
        && chrono::format::parse(&mut parsed, &written, items.iter()).is_ok()
        && (parsed.to_naive_date().is_ok() || parsed.timestamp().is_some())
}

fn check_record_types(types: &[RecordType]) -> Result<(), String> {
    if !types.iter().any(|kind| kind.role == RecordRole::Detail) {
        return Err("`record_types` needs one with the role \"detail\"".to_owned());
    }
    if let Some(start) = repeated(types.iter().map(|kind| &kind.starts_with)) {
        return Err(format!("two record types start with {start:?}; give each its own `starts_with`"));
    }
    let has_header = types.iter().any(|kind| kind.role == RecordRole::Header);
    types.iter().try_for_each(|kind| {
        kind.check(has_header).map_err(|cause| format!("the record type {:?}: {cause}", kind.starts_with))
    })
}

impl RecordType {
    fn check(&self, has_header: bool) -> Result<(), String> {
        let is_detail = self.role == RecordRole::Detail;
        let has_column = |name: &str| self.columns.iter().any(|column| column.name == name);
        if is_detail && self.columns.is_empty() {
            return Err("a detail needs `columns`".to_owned());
        }
        if is_detail && has_header && has_column("header") {
            return Err("\"header\" holds the header line's columns; give the column another name".to_owned());
        }
        if let Some(column) = self.columns.iter().find(|column| column.start == 0 || column.width == 0) {
            return Err(format!("the column {:?} needs a `start` and a `width` from 1", column.name));
        }
        if has_column("") || repeated(self.columns.iter().map(|column| &column.name)).is_some() {
            return Err("each column needs a name of its own".to_owned());
        }
        match &self.count {
            Some(_) if self.role != RecordRole::Trailer => {
                Err("only a trailer can have a `count`".to_owned())
            }
            Some(name) if !has_column(name) => {
                Err(format!("`count` must name one of its columns, not {name:?}"))
            }
            _ => Ok(()),
        }
    }
}

fn repeated<'a>(mut names: impl Iterator<Item = &'a String>) -> Option<&'a String> {
    let mut seen = std::collections::BTreeSet::new();
    names.find(|name| !seen.insert(*name))
}
