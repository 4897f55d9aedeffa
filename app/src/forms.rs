//! Turns a submitted form into operations and runs them, in the browser and on the server alike.
//!
//! A field's name is its place in the request, such as `items.0.key`. Its value is text, unless the
//! name ends in one of these:
//!
//! | Ending | Value |
//! |---|---|
//! | `:json` | JSON |
//! | `:optional` | Text, or null when it is empty |
//! | `:value` | Likewise, but JSON if it is that |
//! | `:each` | Text. The operation runs once for each such field. |
//!
//! A name that then ends in `@` and some words is sent only while the form's `_kind` is one of those.
//!
//! Names that start with `_` are the form's own: its `_operation`; the path to go to `_then`, which may
//! hold the reply's `{id}`; what to put before the reply's `_secret`; and `_was.NAME`, which leaves
//! that field out while it has this value.

use std::collections::BTreeMap;

use backroom_model::operations::Answer;
use backroom_model::{Error, Payload, Result};
use serde::Deserialize;

use crate::Notice;

pub type Fields = [(String, String)];

/// The last value of a field. A button comes after the hidden fields, so it can override one.
pub fn value<'a>(fields: &'a Fields, name: &str) -> Option<&'a str> {
    fields.iter().rev().find(|field| field.0 == name).map(|field| field.1.as_str())
}

/// Returns what to say, and where to go. `call` takes an operation's name and its request.
pub async fn submit<F: Future<Output = Result<Answer>>>(
    fields: &Fields,
    call: impl Fn(String, String) -> F,
) -> Result<(Notice, Option<String>)> {
    #[derive(Default, Deserialize)]
    struct Reply {
        id: Option<Payload>,
        secret: Option<String>,
    }
    let operation =
        value(fields, "_operation").ok_or_else(|| Error::invalid("the form names no operation"))?;
    let (mut summaries, mut reply) = (Vec::new(), Reply::default());
    for request in requests(fields)? {
        let answer = call(operation.to_owned(), request).await.map_err(|error| match summaries.len() {
            0 => error,
            done => error.at(format!("it was done for the first {done}, and then failed")),
        })?;
        reply = crate::reply::read(answer.reply.as_str()).unwrap_or_default();
        summaries.push(answer.summary);
    }
    let text = match summaries.as_slice() {
        [] => return Err(Error::invalid("nothing is selected")),
        [only] => only.clone(),
        [first, others @ ..] => format!("{first} Likewise for {} more.", others.len()),
    };
    let secret =
        value(fields, "_secret").zip(reply.secret).map(|(before, secret)| format!("{before}{secret}"));
    let then = value(fields, "_then").filter(|path| !path.is_empty()).and_then(|path| match reply.id {
        Some(id) => Some(path.replace("{id}", id.as_str().trim_matches('"'))),
        None => (!path.contains("{id}")).then(|| path.to_owned()),
    });
    Ok((Notice { text, is_error: false, secret }, then))
}

/// A rule's values, for its fields. Going by way of text keeps a second serializer out of the wasm.
pub(crate) fn as_value(rule: &impl serde::Serialize) -> serde_json::Value {
    serde_json::to_string(rule).and_then(|text| serde_json::from_str(&text)).unwrap_or_default()
}

pub(crate) fn read(ending: &str, text: &str) -> Result<Payload> {
    // Browsers send each line break of a text area as CR LF.
    let text = text.replace("\r\n", "\n");
    match ending {
        "json" => text.parse(),
        "optional" | "value" if text.trim().is_empty() => "null".parse(),
        "value" => Payload::json_or_text(text.trim()),
        _ => Payload::new(&text),
    }
}

pub(crate) fn requests(fields: &Fields) -> Result<Vec<String>> {
    let (mut places, mut each) = (BTreeMap::new(), None::<(&str, Vec<&str>)>);
    for (name, text) in fields.iter().filter(|field| !field.0.starts_with('_')) {
        let (name, kinds) =
            name.split_once('@').map_or((name.as_str(), None), |(name, kinds)| (name, Some(kinds)));
        match name.split_once(':').unwrap_or((name, "")) {
            _ if kinds
                .is_some_and(|kinds| kinds.split(' ').all(|kind| Some(kind) != value(fields, "_kind"))) => {}
            _ if value(fields, &format!("_was.{name}")) == Some(text) => {}
            // An empty one declares the field, so that choosing nothing does nothing.
            (place, "each") => each
                .get_or_insert((place, Vec::new()))
                .1
                .extend(Some(text.as_str()).filter(|text| !text.is_empty())),
            (place, ending) => drop(places.insert(place, read(ending, text)?)),
        }
    }
    let Some((place, values)) = each else { return Ok(vec![nest(&places, 0)?.as_str().to_owned()]) };
    let request = |value: &str| {
        places.insert(place, Payload::new(&value)?);
        Ok(nest(&places, 0)?.as_str().to_owned())
    };
    values.into_iter().map(request).collect()
}

/// One value from those at dotted places. The place `0` is the element of an array.
fn nest(places: &BTreeMap<&str, Payload>, depth: u32) -> Result<Payload> {
    let (mut members, mut inner) = (BTreeMap::new(), BTreeMap::<&str, BTreeMap<&str, Payload>>::new());
    for (place, json) in places {
        match place.split_once('.').filter(|_| depth < 3) {
            Some((name, rest)) => inner.entry(name).or_default().insert(rest, json.clone()),
            None => members.insert(*place, json.clone()),
        };
    }
    for (name, places) in inner {
        members.insert(name, nest(&places, depth + 1)?);
    }
    members.get("0").map_or_else(|| Payload::new(&members), |element| Payload::new(&[element]))
}

#[cfg(test)]
mod tests {
    fn requests(query: &str) -> backroom_model::Result<Vec<String>> {
        super::requests(&serde_urlencoded::from_str::<Vec<_>>(query).unwrap())
    }

    #[test]
    fn fields_become_json_and_numbers_stay_exact() {
        let query = "name=%22x&items.0.payload:json=[9007199254740993]&items.0.key:optional=&a.b:value=5&a.c:value=5s";
        let expected =
            r#"{"a":{"b":5,"c":"5s"},"items":[{"key":null,"payload":[9007199254740993]}],"name":"\"x"}"#;
        assert_eq!(requests(query).unwrap(), [expected]);
    }

    #[test]
    fn unchanged_fields_are_left_out_and_each_choice_is_a_request() {
        assert_eq!(
            requests("a=1&_was.a=1&b=2&_was.b=1&p:each=&p:each=x&p:each=y").unwrap(),
            [r#"{"b":"2","p":"x"}"#, r#"{"b":"2","p":"y"}"#]
        );
        assert_eq!(requests("_kind=x&a@x+y=1&b:json@y=2").unwrap(), [r#"{"a":"1"}"#]);
        assert!(requests("p:each=").unwrap().is_empty());
    }

    #[test]
    fn json_cannot_spill_into_other_fields() {
        let error = requests("payload:json=1,\"id\":2").unwrap_err();
        assert!(error.message.contains("not valid JSON"), "{error}");
    }
}
