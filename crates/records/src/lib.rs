//! Turning a file into records, as a listener's rule says. It knows nothing of folders or the database.

mod delimited;
mod encoding;
mod fixed;
mod json;
mod mapping;
mod text;
mod xml;

use std::io::{Cursor, Read, Seek};

use backroom_model::{FileFormat, ListenerRule};

use text::Text;

/// The size of one record, as UTF-8.
const MAX_RECORD: usize = 16 << 20;
const MAX_DEPTH: usize = 100;
const MAX_COLUMNS: usize = 10_000;

/// Takes a record, and says whether it wants another.
type Each<'a> = &'a mut dyn FnMut(Record) -> bool;

/// A record that can be queued.
#[derive(Clone, Debug, PartialEq)]
pub struct Good {
    /// JSON.
    pub payload: String,
    pub key: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Bad {
    pub reason: String,
    /// The record as an operator edits it, and as [`read_mended`] takes it.
    pub text: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// Where it starts, from 1.
    pub line: u64,
    pub content: Result<Good, Bad>,
}

/// Why no further record can be read.
#[derive(Debug)]
pub enum Unreadable {
    /// Another try may work.
    Io(std::io::Error),
    /// The file or the rule must change.
    Refused(String),
}

impl Record {
    fn new(line: u64, content: Result<Good, String>, text: impl FnOnce() -> String) -> Self {
        // A bad record is kept in PostgreSQL too, so a NUL is shown by its symbol.
        let shown = |text: String| text.replace('\0', "\u{2400}");
        Self { line, content: content.map_err(|reason| Bad { reason: shown(reason), text: shown(text()) }) }
    }
}

impl Unreadable {
    fn at(line: u64, cause: impl std::fmt::Display) -> Self {
        Self::Refused(format!("line {line}: {cause}"))
    }

    fn too_deep(line: u64) -> Self {
        Self::at(line, format!("the nesting is deeper than the limit of {MAX_DEPTH}; flatten the record"))
    }

    fn too_wide(line: u64) -> Self {
        Self::at(line, "the record has more than the limit of 10,000 columns; check the line endings")
    }
}

impl From<std::io::Error> for Unreadable {
    fn from(cause: std::io::Error) -> Self {
        Self::Io(cause)
    }
}

/// A value from the file, cut to fit in a message.
fn quoted(value: &str) -> String {
    match value.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}…", &value[..end]),
        None => format!("{value:?}"),
    }
}

/// The rule's format, or else the one that the file's name suggests.
pub fn format_of(rule: &ListenerRule, file_name: &str) -> Option<FileFormat> {
    if rule.format.is_some() {
        return rule.format;
    }
    if rule.record_types.is_some() {
        return Some(FileFormat::Fixed);
    }
    match file_name.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
        "csv" | "tsv" | "tab" | "psv" | "txt" => Some(FileFormat::Csv),
        "json" => Some(FileFormat::Json),
        "jsonl" | "ndjson" => Some(FileFormat::JsonLines),
        "xml" => Some(FileFormat::Xml),
        _ => None,
    }
}

/// Hands over each record in turn, until `each` returns false. The same file and rule always give the same records.
/// Returns how the file was understood, as in `CSV, separated by ";", in Windows-1252`.
pub fn read(
    rule: &ListenerRule,
    format: FileFormat,
    mut file: impl Read + Seek,
    mut each: impl FnMut(Record) -> bool,
) -> Result<String, Unreadable> {
    rule.check_records().map_err(Unreadable::Refused)?;
    let encoding = encoding::of(rule, &mut file)?;
    let text = &mut Text::new(&mut file, encoding)?;
    let understood = match format {
        FileFormat::Csv => delimited::read(rule, text, &mut each),
        FileFormat::Json | FileFormat::JsonLines => json::read(rule, format, text, &mut each),
        FileFormat::Xml => xml::read(rule, text, &mut each),
        FileFormat::Fixed => fixed::read(rule, text, &mut each),
    }?;
    Ok(format!("{understood}, in {}", encoding.name().replace("windows", "Windows")))
}

/// Reads the `text` of a bad record again.
pub fn read_mended(rule: &ListenerRule, format: FileFormat, text: &str) -> Result<Good, String> {
    rule.check_records()?;
    let mut file = Cursor::new(text);
    let mut records = Vec::new();
    let each = &mut |record: Record| {
        records.push(record.content);
        records.len() < 2
    };
    let outcome = Text::new(&mut file, encoding_rs::UTF_8).and_then(|mut text| match format {
        FileFormat::Csv => delimited::read_mended(rule, &mut text, each),
        FileFormat::Json | FileFormat::JsonLines => json::read_mended(rule, &mut text, each),
        FileFormat::Xml => xml::read_mended(rule, &mut text, each),
        FileFormat::Fixed => fixed::read_mended(rule, &mut text, each),
    });
    outcome.map_err(|cause| match cause {
        Unreadable::Io(cause) => cause.to_string(),
        Unreadable::Refused(reason) => reason,
    })?;
    let mut records = records.into_iter().collect::<Result<Vec<_>, _>>().map_err(|bad| bad.reason)?;
    match records.pop() {
        Some(good) if records.is_empty() => Ok(good),
        Some(_) => Err("the text holds more than one record; leave only one".to_owned()),
        None => Err("the text holds no record; keep any header line, with the record below it".to_owned()),
    }
}

/// A small file as text, in the encoding that [`read`] would take it for. `None` if it is not text.
pub fn text_of(rule: &ListenerRule, bytes: &[u8]) -> Option<String> {
    let encoding = encoding::of(rule, &mut Cursor::new(bytes)).ok()?;
    let (text, has_errors) = encoding.decode_with_bom_removal(bytes);
    (!has_errors && !text.contains('\0')).then(|| text.into_owned())
}
