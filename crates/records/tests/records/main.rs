//! Files in, records out.

mod delimited;
mod fields;
mod limits;
mod samples;
mod structured;

use backroom_model::{FileFormat, ListenerRule};
use backroom_records::{Record, Unreadable};
use serde_json::Value;

fn rule(keys: Value) -> ListenerRule {
    serde_json::from_value(keys).unwrap()
}

fn read(rule: &ListenerRule, format: FileFormat, file: impl AsRef<[u8]>) -> (Vec<Record>, Option<String>) {
    let mut records = Vec::new();
    let outcome = backroom_records::read(rule, format, std::io::Cursor::new(file), |record| {
        records.push(record);
        true
    });
    match outcome {
        Ok(_) => (records, None),
        Err(Unreadable::Refused(reason)) => (records, Some(reason)),
        Err(Unreadable::Io(cause)) => panic!("{cause}"),
    }
}

/// Each payload, or the line of a bad record.
#[track_caller]
fn payloads(keys: Value, format: FileFormat, file: impl AsRef<[u8]>) -> Vec<String> {
    let (records, refusal) = read(&rule(keys), format, file);
    assert_eq!(refusal, None);
    let shown = |record: Record| record.content.map_or(format!("bad {}", record.line), |good| good.payload);
    records.into_iter().map(shown).collect()
}

#[track_caller]
fn assert_refused(keys: Value, format: FileFormat, file: impl AsRef<[u8]>, handed_over: usize, cause: &str) {
    let (records, refusal) = read(&rule(keys), format, file);
    assert!(refusal.as_ref().is_some_and(|reason| reason.contains(cause)), "{refusal:?} lacks {cause}");
    assert_eq!(records.len(), handed_over);
}
