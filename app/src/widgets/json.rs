//! JSON that folds and is highlighted. Scalars keep the text that they were written with.

use std::fmt;

use backroom_model::{Payload, text};
use leptos::prelude::*;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

/// Beyond these, JSON is shown as plain text.
const LARGEST_TREE: usize = 64 << 10;
const DEEPEST_TREE: usize = 12;

#[component]
pub(crate) fn JsonView(payload: Payload) -> AnyView {
    let json = payload.as_str();
    let content = if json.len() > LARGEST_TREE {
        let note = format!("The start of {}.", text::counted(json.len() as u64, "byte"));
        view! { <p class="muted">{note}</p> {text::cut(json, 4000)} }.into_any()
    } else {
        tree(None, json, 0)
    };
    view! { <div class="json">{content}</div> }.into_any()
}

fn tree(key: Option<String>, json: &str, depth: usize) -> AnyView {
    let key = key.map(|key| view! { <span class="key">{key}</span> ": " });
    let Some(members) = members(json, depth) else {
        let class = if json.starts_with('"') { "string" } else { "scalar" };
        return view! { <div>{key} <span class=class>{json.to_owned()}</span></div> }.into_any();
    };
    let (open, close) = (json[..1].to_owned(), json[json.len() - 1..].to_owned());
    let folded = format!(" {} {close}", members.len());
    let members = members.into_iter().map(|(key, value)| tree(key, value, depth + 1)).collect_view();
    view! {
        <details open=depth < 3>
            <summary>{key} {open} <span class="folded">{folded}</span></summary>
            <div class="members">{members}</div>
            <div>{close}</div>
        </details>
    }
    .into_any()
}

/// The payload with one member to a line.
pub(crate) fn for_editing(payload: &Payload) -> String {
    let json = payload.as_str();
    if json.len() > LARGEST_TREE { json.to_owned() } else { indent(json, 0) }
}

fn indent(json: &str, depth: usize) -> String {
    let Some(members) = members(json, depth) else { return json.to_owned() };
    let margin = "  ".repeat(depth);
    let line = |(key, value): Member<'_>| {
        format!("{margin}  {}{}", key.map(|key| key + ": ").unwrap_or_default(), indent(value, depth + 1))
    };
    let lines: Vec<String> = members.into_iter().map(line).collect();
    format!("{}\n{}\n{margin}{}", &json[..1], lines.join(",\n"), &json[json.len() - 1..])
}

/// A key in its quotes, if it has one, and the value's text.
type Member<'a> = (Option<String>, &'a str);

/// `None` for what is shown whole: a scalar, or a container that is empty or too deep.
fn members(json: &str, depth: usize) -> Option<Vec<Member<'_>>> {
    let members = match json.bytes().next().filter(|_| depth < DEEPEST_TREE)? {
        b'[' => serde_json::from_str::<Vec<&RawValue>>(json)
            .ok()?
            .into_iter()
            .map(|value| (None, value.get()))
            .collect(),
        b'{' => serde_json::Deserializer::from_str(json).deserialize_map(InOrder).ok()?,
        _ => Vec::new(),
    };
    Some(members).filter(|members| !members.is_empty())
}

/// A map would sort the keys and drop repeated ones.
struct InOrder;

impl<'a> Visitor<'a> for InOrder {
    type Value = Vec<Member<'a>>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some((key, value)) = object.next_entry::<&RawValue, &RawValue>()? {
            members.push((Some(key.get().to_owned()), value.get()));
        }
        Ok(members)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn indenting_changes_nothing_but_spacing() {
        let payload =
            r#"{"z":9007199254740993,"a":[0.10000000000000000001,{}],"a":"\u00e9, }"}"#.parse().unwrap();
        let expected = "{\n  \"z\": 9007199254740993,\n  \"a\": [\n    0.10000000000000000001,\n    {}\n  ],\n  \"a\": \"\\u00e9, }\"\n}";
        assert_eq!(super::for_editing(&payload), expected);
    }

    #[test]
    fn deep_nesting_is_left_as_it_is() {
        let deep = "[".repeat(5000) + &"]".repeat(5000);
        assert_eq!(super::for_editing(&deep.parse().unwrap()).replace([' ', '\n'], ""), deep);
    }
}
