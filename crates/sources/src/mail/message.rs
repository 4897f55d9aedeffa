//! From the bytes of a mail to an arrival and its payload.

use std::panic::catch_unwind;

use mail_parser::{Addr, Address, HeaderValue, Message};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::automatic;
use super::parts::{Part, Sorter};
use super::syntax::fit_to_show;
use crate::{Arrival, Content, Sameness};

/// Begins what is kept of a mail that was not fetched, so that it cannot pass for the whole.
const STUMP: &[u8] = b"X-Backroom-Headers-Only: yes\r\n";

pub(super) enum Mail {
    Whole(Vec<u8>),
    /// It stays in the mailbox. `place` tells it from others when even its headers are withheld.
    Stump {
        headers: Option<Vec<u8>>,
        place: String,
        reason: String,
    },
}

impl Mail {
    pub fn into_arrival(self, take_automatic: bool) -> Arrival {
        let (digest, content, kept) = match self {
            Self::Whole(raw) => (Sha256::digest(&raw), read(&raw, take_automatic), raw),
            Self::Stump { headers, place, reason } => {
                let digest = Sha256::digest([STUMP, headers.as_deref().unwrap_or(place.as_bytes())].concat());
                (digest, Err(reason), [STUMP, &headers.unwrap_or_default()].concat())
            }
        };
        let title = catch_unwind(|| title(&Part::new(&kept).head)).unwrap_or_default();
        Arrival { digest: digest.into(), sameness: Sameness::Certain, title, content, kept }
    }
}

pub(crate) fn read_mended(kept: &[u8]) -> Result<Content, String> {
    if kept.starts_with(STUMP.trim_ascii_end()) {
        return Err("only its headers were fetched: the mail itself is still in the mailbox".to_owned());
    }
    read(kept, true)
}

/// A mail that makes the parser panic would otherwise come first after every reconnection.
fn read(raw: &[u8], take_automatic: bool) -> Result<Content, String> {
    let read = catch_unwind(|| content(&Part::new(raw), take_automatic));
    read.unwrap_or_else(|_| Err("it is too malformed to be read as a mail".to_owned()))
}

fn content(mail: &Part<'_>, take_automatic: bool) -> Result<Content, String> {
    let head = &mail.head;
    if head.headers().iter().all(|header| header.name.is_other()) {
        return Err("it is not a mail: it has none of the usual headers, such as From".to_owned());
    }
    if !take_automatic && let Some(kind) = automatic::kind_of(mail) {
        return Err(format!("it is {kind}: set take_automatic to take such mail"));
    }
    let mut sorter = Sorter::default();
    let body = sorter.sort(mail)?;
    let (references, in_reply_to) = (ids(head.references()), ids(head.in_reply_to()).first().copied());
    let mut payload = json!({
        "from": person(head.from().and_then(Address::first).unwrap_or(&Addr { name: None, address: None })),
        "to": people(head.to()),
        "cc": people(head.cc()),
        "reply_to": people(head.reply_to()),
        "subject": head.subject(),
        "date": date(head),
        "message_id": head.message_id(),
        "in_reply_to": in_reply_to,
        "references": references,
        "thread_id": references.first().copied().or(in_reply_to).or(head.message_id()),
        "text": body.text.unwrap_or_default(),
        "html": body.html,
    });
    remove_nul(&mut payload);
    Ok(Content { payload: payload.to_string(), key: None, attachments: sorter.attachments })
}

fn title(head: &Message<'_>) -> String {
    let sender = head.from().and_then(Address::first).and_then(|from| from.address().or(from.name()));
    fit_to_show(
        &format!("{}: {}", sender.unwrap_or("(no sender)"), head.subject().unwrap_or("(no subject)")),
        &[],
    )
}

/// The parser lets through days that do not exist.
fn date(head: &Message<'_>) -> Option<String> {
    Some(head.date()?.to_rfc3339()).filter(|text| chrono::DateTime::parse_from_rfc3339(text).is_ok())
}

fn person(person: &Addr<'_>) -> Value {
    json!({"name": person.name(), "address": person.address()})
}

/// Groups are flattened.
fn people(header: Option<&Address<'_>>) -> Vec<Value> {
    header.into_iter().flat_map(Address::iter).map(person).collect()
}

fn ids<'a>(header: &'a HeaderValue<'_>) -> Vec<&'a str> {
    header.as_text_list().unwrap_or_default().iter().map(AsRef::as_ref).collect()
}

/// PostgreSQL's jsonb refuses it.
fn remove_nul(value: &mut Value) {
    match value {
        Value::String(text) if text.contains('\0') => text.retain(|letter| letter != '\0'),
        Value::Array(values) => values.iter_mut().for_each(remove_nul),
        Value::Object(fields) => fields.values_mut().for_each(remove_nul),
        _ => {}
    }
}
