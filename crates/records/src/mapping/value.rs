//! Writing one value as JSON, in the type that its field asks for.

use std::borrow::Cow;

use backroom_model::{FieldRule, FieldType};

use super::{date, number};
use crate::quoted;

pub(crate) const NUL: &str = "there is a NUL character, which PostgreSQL cannot hold; remove it";

#[derive(Clone, Copy)]
pub(crate) enum Cell<'a> {
    Text(&'a str),
    /// Already checked.
    Json(&'a str),
}

impl<'a> Cell<'a> {
    pub(super) fn text(self) -> Result<Cow<'a, str>, String> {
        match self {
            Self::Json("null") => Ok("".into()),
            Self::Json(json) if json.starts_with('"') => {
                serde_json::from_str(json).map(Cow::Owned).map_err(|cause| cause.to_string())
            }
            Self::Json(json) if json.starts_with(['{', '[']) => {
                Err(format!("{} is not a single value; give it one, or change the rule", quoted(json)))
            }
            Self::Text(text) | Self::Json(text) => Ok(text.into()),
        }
    }

    pub(super) fn write(self, field: Option<&FieldRule>, out: &mut String) -> Result<(), String> {
        let Some(field) = field else { return self.write_unchanged(out) };
        let text = self.text();
        let is_empty = text.as_ref().is_ok_and(|text| text.trim().is_empty());
        if is_empty && field.required {
            return Err("a value is required; fill it in".to_owned());
        }
        let Some(kind) = field.kind else { return self.write_unchanged(out) };
        let text = text?;
        let (value, format) = (text.trim(), field.format.as_deref());
        // JSON's own numbers leave no doubt about the decimal mark.
        let is_json_number = matches!(self, Self::Json(json) if !json.starts_with('"'));
        let mark = if is_json_number { Some('.') } else { field.decimal_mark() };
        let json = match kind {
            _ if is_empty => Ok("null".to_owned()),
            FieldType::Text => return write_string(&text, out),
            FieldType::Integer => number::integer(value, mark),
            FieldType::Decimal => number::decimal(value, mark),
            FieldType::Boolean => boolean(value),
            FieldType::Date => date::date(value, format),
            FieldType::DateTime => date::date_time(value, format),
        };
        out.push_str(&json.map_err(|cause| format!("{} {cause}", quoted(value)))?);
        Ok(())
    }

    fn write_unchanged(self, out: &mut String) -> Result<(), String> {
        match self {
            Self::Text(text) => return write_string(text, out),
            Self::Json(json) => out.push_str(json),
        }
        Ok(())
    }
}

fn boolean(value: &str) -> Result<String, &'static str> {
    match value.to_ascii_lowercase().as_str() {
        "true" | "t" | "yes" | "y" | "on" | "1" => Ok("true".to_owned()),
        "false" | "f" | "no" | "n" | "off" | "0" => Ok("false".to_owned()),
        _ => Err("is not a boolean; write true or false"),
    }
}

pub(crate) fn write_string(text: &str, out: &mut String) -> Result<(), String> {
    if !text.bytes().fold(false, |found, byte| found | (byte < b' ') | (byte == b'"') | (byte == b'\\')) {
        out.push('"');
        out.push_str(text);
        out.push('"');
    } else if text.contains('\0') {
        return Err(NUL.to_owned());
    } else {
        out.push_str(&serde_json::to_string(text).map_err(|cause| cause.to_string())?);
    }
    Ok(())
}
