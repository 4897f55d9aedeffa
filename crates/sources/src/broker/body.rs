//! What a message's bytes are: JSON, other text, plain bytes, or something that cannot be read.

use encoding_rs::{Encoding, UTF_8};
use serde_json::value::RawValue;

use super::MAX_MESSAGE;
use super::target::one_line;

/// PostgreSQL parses JSON by recursion, and refuses a whole batch for one value that is too deep.
pub(super) const MAX_DEPTH: usize = 100;
const JAVA_STREAM: &[u8] = b"\xac\xed\x00\x05";

pub(super) enum Body {
    Json(Box<RawValue>),
    Text(String),
    Bytes(Vec<u8>),
    Unreadable { reason: String, bytes: Vec<u8> },
}

impl Body {
    pub fn unreadable(reason: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self::Unreadable { reason: reason.into(), bytes: bytes.into() }
    }

    pub fn cut_off(bytes: Vec<u8>) -> Self {
        let size = MAX_MESSAGE >> 20;
        Self::unreadable(
            format!("the message is over {size} MiB, and only its first {size} MiB were kept"),
            bytes,
        )
    }

    pub fn from_value(value: &serde_json::Value) -> Self {
        serde_json::value::to_raw_value(value).map_or_else(|_| Self::Text(value.to_string()), Self::Json)
    }

    pub fn from_text(text: &str) -> Self {
        let json = text.trim_start_matches('\u{feff}').trim_start();
        match json.starts_with(['{', '[']).then(|| serde_json::from_str(json)) {
            Some(Ok(value)) if !is_too_deep(json) => Self::Json(value),
            _ => Self::Text(text.to_owned()),
        }
    }

    pub fn from_bytes(bytes: Vec<u8>, content_type: Option<&str>) -> Self {
        let content_type = content_type.unwrap_or_default().to_ascii_lowercase();
        if bytes.starts_with(JAVA_STREAM) || content_type.starts_with("application/x-java-serialized-object")
        {
            return Self::unreadable(
                "the body is a serialized Java object: have it sent as text or a map",
                bytes,
            );
        }
        let named = content_type.split(';').find_map(|part| part.trim().strip_prefix("charset="));
        let is_text = content_type.starts_with("text/") || content_type.starts_with("application/json");
        let Some(charset) = named.map(|name| name.trim_matches('"')).or(is_text.then_some("utf-8")) else {
            return match std::str::from_utf8(&bytes) {
                Ok(text) if !text.contains('\0') => Self::from_text(text),
                _ => Self::Bytes(bytes),
            };
        };
        match decode(&bytes, charset) {
            Some(text) => Self::from_text(&text),
            None => {
                let charset = one_line(charset, 40);
                Self::unreadable(
                    format!("the body cannot be read as {charset} text: have its content type put right"),
                    bytes,
                )
            }
        }
    }
}

fn decode<'a>(bytes: &'a [u8], charset: &str) -> Option<std::borrow::Cow<'a, str>> {
    let named = Encoding::for_label_no_replacement(charset.as_bytes())?;
    // Plain "utf-16" leaves the order of the bytes to a mark.
    let (encoding, mark) = Encoding::for_bom(bytes).filter(|_| named != UTF_8).unwrap_or((named, 0));
    encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..])
}

fn is_too_deep(json: &str) -> bool {
    let (mut depth, mut in_string) = (0_usize, false);
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'\\', true) => _ = bytes.next(),
            (b'"', _) => in_string = !in_string,
            (b'{' | b'[', false) if depth == MAX_DEPTH => return true,
            (b'{' | b'[', false) => depth += 1,
            (b'}' | b']', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    false
}
