//! Checking one JSON record, and mapping it without touching the values that the rule leaves alone.

use backroom_model::ListenerRule;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::Good;
use crate::mapping::{LastPlan, NUL};

pub(super) fn record(rule: &ListenerRule, plan: &mut LastPlan, json: &str) -> Result<Good, String> {
    serde_json::from_str::<IgnoredAny>(json).map_err(|cause| match json.contains('\0') {
        true => NUL.to_owned(),
        false => format!("the record is not valid JSON: {cause} of the record; correct it"),
    })?;
    check_storable(json)?;
    if rule.fields.is_none() && rule.key.is_none() {
        return Ok(Good { payload: json.to_owned(), key: None });
    }
    let members = serde_json::Deserializer::from_str(json).deserialize_map(Members);
    plan.record(rule, &members.map_err(|_| "the record is not an object, which `fields` and `key` need")?)
}

/// Valid JSON that jsonb refuses would fail every record in its batch.
fn check_storable(json: &str) -> Result<(), String> {
    let (bytes, mut at) = (json.as_bytes(), 0);
    while let Some(&byte) = bytes.get(at) {
        let start = at;
        at += 1;
        if byte == b'"' {
            let mut has_code = false;
            while let Some(next) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
                at += next + 1;
                if bytes[at - 1] == b'"' {
                    break;
                }
                has_code |= bytes.get(at) == Some(&b'u');
                at += 1;
            }
            match has_code.then(|| serde_json::from_str::<String>(&json[start..at])) {
                Some(Ok(text)) if text.contains('\0') => return Err(NUL.to_owned()),
                Some(Err(_)) => return Err("a \\u escape is half of a surrogate pair; remove it".to_owned()),
                _ => {}
            }
        } else if byte.is_ascii_digit() {
            at += bytes[at..].iter().take_while(|byte| b"0123456789.eE+-".contains(byte)).count();
            let (digits, exponent) =
                json[start..at].split_once(['e', 'E']).unwrap_or((&json[start..at], "0"));
            if !exponent
                .parse::<i16>()
                .is_ok_and(|power| digits.len() + power.unsigned_abs() as usize <= 16_000)
            {
                return Err("a number has more than 16,000 digits; write it as a string".to_owned());
            }
        }
    }
    Ok(())
}

/// An object's names and raw values, in the file's order.
struct Members;

impl<'de> Visitor<'de> for Members {
    type Value = Vec<(String, &'de str)>;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some((name, value)) = object.next_entry::<String, &RawValue>()? {
            members.push((name, value.get()));
        }
        Ok(members)
    }
}
