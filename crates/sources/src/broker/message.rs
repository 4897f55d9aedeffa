//! A message of either protocol, the payload that it becomes, and reading that payload back once mended.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::{DateTime, SecondsFormat};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::body::Body;
use super::target::one_line;
use crate::{Arrival, Content, Sameness};

const MAX_PAYLOAD: usize = 16 << 20;
const MAX_GROUP: usize = 1000;

pub(super) struct Message {
    pub headers: Headers,
    pub properties: Map<String, Value>,
    pub body: Body,
    pub digest: [u8; 32],
    pub is_redelivered: bool,
}

#[derive(Default, Serialize)]
pub(super) struct Headers {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub correlation_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply_to: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timestamp: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub destination: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_type: Option<String>,
}

impl Message {
    pub fn into_arrival(mut self) -> Arrival {
        if let Some(Value::String(group)) = self.properties.remove("JMSXGroupID") {
            self.headers.group.get_or_insert(group);
        }
        let (sameness, title) = match &self.headers.message_id {
            Some(id) => (Sameness::Certain, one_line(id, 200)),
            None if self.is_redelivered => {
                (Sameness::Possible, "a redelivered message with no id".to_owned())
            }
            None => (Sameness::Coincidence, "a message with no id".to_owned()),
        };
        let content = match &self.body {
            Body::Json(json) => self.content(&format!(r#""body":{json}"#)),
            Body::Text(text) => self.content(&format!(r#""body":{}"#, json!(text))),
            Body::Bytes(bytes) => self.content(&base64_field(bytes)),
            Body::Unreadable { reason, .. } => Err(reason.clone()),
        };
        let kept = match &content {
            Ok(content) if sameness == Sameness::Possible => content.payload.clone(),
            Ok(_) => String::new(),
            Err(_) => self.without_body(),
        };
        Arrival { digest: self.digest, sameness, title, content, kept: kept.into_bytes() }
    }

    fn content(&self, body_field: &str) -> Result<Content, String> {
        checked(self.payload(body_field), self.headers.group.clone())
    }

    fn without_body(&self) -> String {
        let bytes = match &self.body {
            Body::Json(json) => json.get().as_bytes(),
            Body::Text(text) => text.as_bytes(),
            Body::Bytes(bytes) | Body::Unreadable { bytes, .. } => bytes,
        };
        match bytes {
            [] => self.payload(r#""body":null"#),
            _ => self.payload(&format!(r#""body":null,{}"#, base64_field(bytes))),
        }
    }

    fn payload(&self, body_fields: &str) -> String {
        // Neither can fail: their keys are strings.
        let headers = serde_json::to_string(&self.headers).unwrap_or_default();
        let properties = serde_json::to_string(&self.properties).unwrap_or_default();
        format!(r#"{{{body_fields},"headers":{headers},"properties":{properties}}}"#)
    }
}

pub(crate) fn read_mended(kept: &[u8]) -> Result<Content, String> {
    #[derive(Deserialize)]
    struct Grouped {
        group: Option<String>,
    }
    let mut fields: BTreeMap<String, &RawValue> = serde_json::from_slice(kept)
        .map_err(|cause| format!("this must be a JSON object with body, headers and properties: {cause}"))?;
    let is_given = |name| fields.get(name).map(|value| value.get() != "null");
    match (is_given("body"), is_given("body_base64")) {
        (Some(true), _) => _ = fields.remove("body_base64"),
        (None, Some(true)) => {}
        (_, Some(true)) => {
            return Err(
                "body is null: write the body there, or take out \"body\" to pass body_base64 on".into()
            );
        }
        _ => return Err("body is null: write the body there, or have the message sent again".into()),
    }
    let headers = fields.get("headers").map_or("{}", |headers| headers.get());
    let Grouped { group } = serde_json::from_str(headers)
        .map_err(|_| "headers must be an object, and its group must be text".to_owned())?;
    checked(serde_json::to_string(&fields).map_err(|cause| cause.to_string())?, group)
}

fn checked(payload: String, group: Option<String>) -> Result<Content, String> {
    if payload.len() > MAX_PAYLOAD {
        return Err(format!(
            "the payload is over {} MiB: send a reference to the data instead",
            MAX_PAYLOAD >> 20
        ));
    }
    let key = group.filter(|group| !group.is_empty());
    if key.as_ref().is_some_and(|key| key.len() > MAX_GROUP || key.contains('\0')) {
        return Err(format!("the group cannot be a key: it must have at most {MAX_GROUP} bytes, and no NUL"));
    }
    Ok(Content { payload, key, attachments: Vec::new() })
}

fn base64_field(bytes: &[u8]) -> String {
    format!(r#""body_base64":"{}""#, BASE64_STANDARD.encode(bytes))
}

/// The body counts too, as some senders give one id to different messages.
pub(super) fn digest(id: Option<&str>, body: &[u8]) -> [u8; 32] {
    let id = id.unwrap_or_default();
    Sha256::new()
        .chain_update((id.len() as u64).to_be_bytes())
        .chain_update(id)
        .chain_update(body)
        .finalize()
        .into()
}

pub(super) fn time_of(milliseconds: i64) -> Option<String> {
    Some(DateTime::from_timestamp_millis(milliseconds)?.to_rfc3339_opts(SecondsFormat::Millis, true))
}
