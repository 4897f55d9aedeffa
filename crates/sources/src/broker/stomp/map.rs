//! A MapMessage, in the XML that ActiveMQ makes of it.
//!
//! Text messages come with the same headers, so only ActiveMQ's exact layout is taken for a map.

use serde_json::{Map, Number, Value};

pub(super) const TRANSFORMATION: &str = "jms-map-xml";

pub(super) fn read(xml: &[u8]) -> Option<Value> {
    let mut entries = Map::new();
    if xml != b"<map/>" {
        let mut rest = std::str::from_utf8(xml.strip_prefix(b"<map>")?).ok()?;
        while rest != "\n</map>" {
            let (name, after) =
                rest.strip_prefix("\n  <entry>\n    <string>")?.split_once("</string>\n    <")?;
            let (element, after) = after.split_once(">\n  </entry>")?;
            entries.insert(unescape(name)?, value(element)?);
            rest = after;
        }
    }
    Some(entries.into())
}

/// `element` lacks its outermost angle brackets.
fn value(element: &str) -> Option<Value> {
    if element == "null/" {
        return Some(Value::Null);
    }
    let (kind, rest) = element.split_once('>')?;
    let text = rest.strip_suffix(kind)?.strip_suffix("</")?;
    Some(match kind {
        "string" | "char" => unescape(text)?.into(),
        "boolean" => (text == "true").into(),
        // JSON has no number for NaN or Infinity.
        "byte" | "short" | "int" | "long" | "float" | "double" => {
            text.parse::<Number>().map_or_else(|_| text.into(), Value::Number)
        }
        "byte-array" => text.split_whitespace().collect::<String>().into(),
        _ => return None,
    })
}

fn unescape(text: &str) -> Option<String> {
    let mut plain = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('&') {
        let (entity, after) = after.split_once(';')?;
        plain.push_str(before);
        plain.push(match entity {
            "lt" => '<',
            "gt" => '>',
            "amp" => '&',
            "quot" => '"',
            "apos" => '\'',
            _ => char::from_u32(u32::from_str_radix(entity.strip_prefix("#x")?, 16).ok()?)?,
        });
        rest = after;
    }
    Some(plain + rest)
}
