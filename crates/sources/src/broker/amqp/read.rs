//! The sections of an AMQP message, as a message.

use serde_json::{Map, Value};

use super::value::{Read, Reader};
use crate::broker::body::Body;
use crate::broker::message::{Headers, Message, digest};

/// The sections, in the order of their codes from 0x70.
const SECTIONS: [&str; 9] = [
    "amqp:header:list",
    "amqp:delivery-annotations:map",
    "amqp:message-annotations:map",
    "amqp:properties:list",
    "amqp:application-properties:map",
    "amqp:data:binary",
    "amqp:amqp-sequence:list",
    "amqp:amqp-value:*",
    "amqp:footer:map",
];

#[derive(Default)]
struct Sections<'a> {
    headers: Headers,
    properties: Map<String, Value>,
    is_first_delivery: bool,
    data: Option<Vec<u8>>,
    value: Value,
    /// The message from where its body begins. Brokers rewrite what comes before.
    from_body: Option<&'a [u8]>,
    footer_length: usize,
}

pub(super) fn message(bytes: &[u8], is_cut_off: bool, source: &str) -> Message {
    let mut sections = Sections::default();
    let outcome = sections.read(bytes);
    let Sections { mut headers, properties, is_first_delivery, data, value, from_body, footer_length } =
        sections;
    headers.destination.get_or_insert_with(|| source.to_owned());
    let encoded = from_body.map(|rest| &rest[..rest.len().saturating_sub(footer_length)]);
    let digest = digest(headers.message_id.as_deref(), encoded.unwrap_or_default());
    let body = match (outcome, data, value) {
        _ if is_cut_off => Body::cut_off(bytes.to_vec()),
        (Err(cause), ..) => {
            Body::unreadable(format!("the AMQP message cannot be decoded, and is kept whole: {cause}"), bytes)
        }
        (_, Some(data), _) => Body::from_bytes(data, headers.content_type.as_deref()),
        (_, _, Value::Null) => Body::unreadable("the message has no body", []),
        (_, _, Value::String(text)) => Body::from_text(&text),
        (_, _, value) => Body::from_value(&value),
    };
    // Not every broker counts a delivery that ended with the connection, so only its word is trusted.
    Message { headers, properties, body, digest, is_redelivered: !is_first_delivery }
}

impl<'a> Sections<'a> {
    fn read(&mut self, bytes: &'a [u8]) -> Read<()> {
        let mut reader = Reader::new(bytes);
        while !reader.rest.is_empty() {
            let from_here = reader.rest;
            self.read_one(&mut reader).inspect_err(|_| _ = self.from_body.get_or_insert(from_here))?;
        }
        Ok(())
    }

    fn read_one(&mut self, reader: &mut Reader<'a>) -> Read<()> {
        let from_here = reader.rest;
        let code = match reader.descriptor()? {
            Value::String(name) => {
                SECTIONS.iter().position(|known| *known == name).map(|at| 0x70 + at as u64)
            }
            code => code.as_u64(),
        };
        if let Some(0x75..=0x77) = code {
            self.from_body.get_or_insert(from_here);
            if let Some(bytes) = reader.binary()? {
                self.data.get_or_insert_default().extend_from_slice(bytes);
                return Ok(());
            }
        }
        match (code, reader.value()?) {
            (Some(0x70), header) => {
                self.headers.priority = header[1].as_u64();
                self.is_first_delivery = header[3] == true && header[4].as_u64().unwrap_or(0) == 0;
            }
            (Some(0x71), _) | (Some(0x74 | 0x75), Value::Null) => {}
            (Some(0x72), annotations) => {
                self.headers.r#type =
                    text(&annotations["x-opt-jms-type"]).or_else(|| text(&annotations["x-basic-type"]));
            }
            (Some(0x73), fields) => {
                let headers = &mut self.headers;
                headers.message_id = text(&fields[0]);
                headers.destination = text(&fields[2]);
                headers.r#type = text(&fields[3]).or(headers.r#type.take());
                headers.reply_to = text(&fields[4]);
                headers.correlation_id = text(&fields[5]);
                headers.content_type = text(&fields[6]);
                headers.timestamp = fields[9].as_str().map(str::to_owned);
                headers.group = text(&fields[10]);
            }
            (Some(0x74), Value::Object(properties)) => self.properties = properties,
            (Some(0x76), Value::Array(more)) => match &mut self.value {
                Value::Array(sequence) => sequence.extend(more),
                first => *first = more.into(),
            },
            (Some(0x77), value) => self.value = value,
            (Some(0x78), _) => self.footer_length = from_here.len(),
            _ => return Err("a section is of no known kind"),
        }
        Ok(())
    }
}

/// An id may be a number too.
fn text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
        other => Some(other.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_undecodable_message_keeps_its_id_and_its_bytes() {
        let arrival =
            message(b"\0\x53\x73\xc0\x04\x01\xa1\x01a\0\x53\x77\xa1\x01\xff", false, "q").into_arrival();
        assert!(arrival.content.unwrap_err().contains("not UTF-8"));
        let kept: Value = serde_json::from_slice(&arrival.kept).unwrap();
        assert_eq!(
            (&kept["headers"]["message_id"], &kept["body_base64"]),
            (&"a".into(), &"AFNzwAQBoQFhAFN3oQH/".into())
        );
    }
}
