//! The payload as the variables of a template, with every digit of its numbers.

use std::collections::BTreeMap;

use backroom_model::{Error, Result};
use minijinja::Value;
use serde::Deserialize;
use serde_json::value::RawValue;

/// Bounds the recursion, here and wherever a value is printed or dropped.
const DEEPEST: usize = 64;

/// `payload` is the whole of it, and each field of an object is a variable too. A run also has `due_at`.
pub(super) fn of_payload(payload: &str, due_at: Option<String>) -> Result<Value> {
    let whole = value(parse(payload)?, 0)?;
    let mut variables = BTreeMap::from([(Value::from("payload"), whole.clone())]);
    variables.extend(due_at.map(|time| (Value::from("due_at"), time.into())));
    variables.extend(whole.as_object().and_then(|fields| fields.try_iter_pairs()).into_iter().flatten());
    Ok(Value::from_pairs(variables))
}

fn value(json: &RawValue, depth: usize) -> Result<Value> {
    if depth > DEEPEST {
        return Err(Error::invalid(format!("the payload is nested more than {DEEPEST} deep")));
    }
    let (text, inner) = (json.get(), |json| value(json, depth + 1));
    Ok(match text.as_bytes().first() {
        Some(b'{') => {
            let fields = parse::<BTreeMap<String, &RawValue>>(text)?.into_iter();
            Value::from_pairs(fields.map(|(key, json)| Ok((key, inner(json)?))).collect::<Result<Vec<_>>>()?)
        }
        Some(b'[') => parse::<Vec<&RawValue>>(text)?.into_iter().map(inner).collect::<Result<_>>()?,
        Some(b'"') => parse::<String>(text)?.into(),
        Some(b't' | b'f' | b'n') => parse::<Option<bool>>(text)?.into(),
        _ => number(text),
    })
}

/// A number that the template's arithmetic would round is given as its text.
fn number(text: &str) -> Value {
    let exact = match text.contains(['.', 'e', 'E']) {
        true => {
            text.parse::<f64>().ok().filter(|n| digits(&format!("{n:e}")) == digits(text)).map(Value::from)
        }
        false => text.parse::<i64>().map(Value::from).or_else(|_| text.parse::<i128>().map(Value::from)).ok(),
    };
    exact.unwrap_or_else(|| text.into())
}

fn digits(number: &str) -> String {
    let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
    mantissa.replace(['-', '.'], "").trim_matches('0').to_owned()
}

fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    serde_json::from_str(text).map_err(|cause| Error::invalid(format!("the payload cannot be read: {cause}")))
}
