//! Turns a submitted form into an operation's request, in the browser and on the server alike.
//!
//! A field is text, unless its name ends in `:json`, or in `[]` for one element of a JSON array.
//! Names that start with `_` are the form's own.

use std::collections::BTreeMap;

use backroom_model::{Error, Payload, Result};

pub type Fields = [(String, String)];

/// The last value of a field. A button comes after the hidden fields, so it can override one.
pub fn value<'a>(fields: &'a Fields, name: &str) -> Option<&'a str> {
    fields.iter().rev().find(|field| field.0 == name).map(|field| field.1.as_str())
}

/// The operation's name, and its request as JSON.
pub fn decode(fields: &Fields) -> Result<(String, String)> {
    let operation =
        value(fields, "_operation").ok_or_else(|| Error::invalid("the form names no operation"))?;
    let mut request: BTreeMap<&str, Payload> = BTreeMap::new();
    let mut arrays: BTreeMap<&str, Vec<Payload>> = BTreeMap::new();
    for (name, value) in fields.iter().filter(|field| !field.0.starts_with('_')) {
        if let Some(name) = name.strip_suffix("[]") {
            // An empty value declares the array, so that choosing nothing is not the same as no choice.
            let array = arrays.entry(name).or_default();
            array.extend(
                Some(value).filter(|value| !value.is_empty()).map(|value| value.parse()).transpose()?,
            );
        } else if let Some(name) = name.strip_suffix(":json") {
            // Browsers send each line break of a text area as CR LF.
            request.insert(name, value.replace("\r\n", "\n").parse()?);
        } else {
            request.insert(name, Payload::new(value)?);
        }
    }
    for (name, array) in arrays {
        request.insert(name, Payload::new(&array)?);
    }
    Ok((operation.to_owned(), Payload::new(&request)?.as_str().to_owned()))
}

#[cfg(test)]
mod tests {
    fn decode(query: &str) -> backroom_model::Result<(String, String)> {
        super::decode(&serde_urlencoded::from_str::<Vec<_>>(query).unwrap())
    }

    #[test]
    fn fields_become_json_and_numbers_stay_exact() {
        let (operation, request) =
            decode("_operation=a&_operation=b&name=%22x&ids[]=&ids[]=4&payload:json=[9007199254740993]")
                .unwrap();
        assert_eq!(operation, "b");
        assert_eq!(request, r#"{"ids":[4],"name":"\"x","payload":[9007199254740993]}"#);
    }

    #[test]
    fn json_cannot_spill_into_other_fields() {
        let error = decode("_operation=a&payload:json=1,\"id\":2").unwrap_err();
        assert!(error.message.contains("not valid JSON"), "{error}");
    }
}
