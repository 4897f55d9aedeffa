//! The MIME tree of a mail, sorted into text, HTML and attachments.
//!
//! mail-parser reads the headers only. Its own tree re-encodes text attachments, and has no limit on the
//! nesting of attached mails, so that one mail could overflow the stack.

use mail_parser::decoders::html::html_to_text;
use mail_parser::{Message, MessageParser, MimeHeaders};

use super::decode::{self, without_line_end};
use crate::Attachment;

const MAX_DEPTH: usize = 30;
const MAX_PARTS: usize = 1000;
const MAX_HEADER_BYTES: usize = 1 << 20;
const MAX_NAME_CHARS: usize = 255;

/// A mail, or a part of one.
pub(super) struct Part<'a> {
    pub head: Message<'static>,
    body: &'a [u8],
}

impl<'a> Part<'a> {
    pub fn new(raw: &'a [u8]) -> Self {
        let mut length = 0;
        for line in raw.split_inclusive(|byte| *byte == b'\n') {
            if length == 0 && !line.contains(&b':') && !without_line_end(line).is_empty() {
                break;
            }
            length += line.len();
            if without_line_end(line).is_empty() {
                break;
            }
        }
        let (head, body) = raw.split_at(length);
        // The parser drops a last header whose line has no end.
        let ended = [&head[..length.min(MAX_HEADER_BYTES)], b"\n\n"].concat();
        let head = MessageParser::default().parse_headers(&ended).map(Message::into_owned);
        // Its accessors take a first part for granted.
        let head = head.unwrap_or_else(|| Message { parts: vec![Default::default()], ..Message::default() });
        Self { head, body }
    }

    /// In lower case, as in `text/plain`.
    pub fn media_type(&self) -> Option<String> {
        let found = self.head.content_type()?;
        let media_type = format!("{}/{}", found.ctype(), found.subtype()?).to_ascii_lowercase();
        let is_fit = |byte: u8| byte.is_ascii_alphanumeric() || b"/!#$&^_.+-".contains(&byte);
        (media_type.len() <= MAX_NAME_CHARS && media_type.bytes().all(is_fit)).then_some(media_type)
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.head.content_type()?.attribute(name)
    }

    /// What lies between its boundaries. The last part need not be closed.
    fn children(&self) -> Vec<&'a [u8]> {
        let Some(boundary) = self.parameter("boundary") else { return Vec::new() };
        let (mut children, mut start, mut at) = (Vec::new(), None, 0);
        for line in self.body.split_inclusive(|byte| *byte == b'\n') {
            let after = line.strip_prefix(b"--").and_then(|line| line.strip_prefix(boundary.as_bytes()));
            if let Some(after @ (b"" | b"--")) = after.map(<[u8]>::trim_ascii_end) {
                children.extend(start.map(|start| without_line_end(&self.body[start..at])));
                if !after.is_empty() || children.len() > MAX_PARTS {
                    return children;
                }
                start = Some(at + line.len());
            }
            at += line.len();
        }
        children.extend(start.map(|start| &self.body[start..]));
        children
    }
}

#[derive(Default)]
pub(super) struct Body {
    pub text: Option<String>,
    pub html: Option<String>,
    /// Whether the sender wrote the text, or it was all made from HTML.
    has_plain_text: bool,
}

#[derive(Default)]
pub(super) struct Sorter {
    pub attachments: Vec<Attachment>,
    parts: usize,
}

impl Sorter {
    pub fn sort(&mut self, mail: &Part<'_>) -> Result<Body, String> {
        self.visit(mail, "text/plain", 0)
    }

    fn visit(&mut self, part: &Part<'_>, default_type: &str, depth: usize) -> Result<Body, String> {
        self.parts += 1;
        if depth > MAX_DEPTH || self.parts > MAX_PARTS {
            return Err(format!("it has over {MAX_PARTS} parts, or they are nested over {MAX_DEPTH} deep"));
        }
        let media_type = part.media_type().unwrap_or_else(|| default_type.to_owned());
        let Some(manner) = media_type.strip_prefix("multipart/") else {
            return Ok(self.leaf(part, media_type));
        };
        let children = part.children();
        if children.is_empty() {
            return Ok(self.leaf(part, "text/plain".to_owned()));
        }
        let default_type = if manner == "digest" { "message/rfc822" } else { "text/plain" };
        let mut body = Body::default();
        for child in children {
            let child = self.visit(&Part::new(child), default_type, depth + 1)?;
            if manner == "alternative" {
                if child.text.is_some() && (child.has_plain_text || !body.has_plain_text) {
                    body.text = child.text;
                }
                body.html = child.html.or(body.html);
            } else {
                append(&mut body.text, child.text);
                append(&mut body.html, child.html);
            }
            body.has_plain_text |= child.has_plain_text;
        }
        Ok(body)
    }

    fn leaf(&mut self, part: &Part<'_>, content_type: String) -> Body {
        let content = decode::bytes(part.body, part.head.content_transfer_encoding());
        let name = part.head.attachment_name().map(|name| name.replace(char::is_control, ""));
        let name = name.filter(|name| !name.trim().is_empty());
        let is_attached =
            name.is_some() || part.head.content_disposition().is_some_and(|it| it.is_attachment());
        if is_attached || !matches!(content_type.as_str(), "text/plain" | "text/html") {
            let name = name.unwrap_or_else(|| made_up_name(self.attachments.len() + 1, &content_type));
            let name = name.chars().take(MAX_NAME_CHARS).collect();
            self.attachments.push(Attachment { name, content_type, content });
            return Body::default();
        }
        let text = decode::text(content, part.parameter("charset")).replace("\r\n", "\n");
        if content_type == "text/html" {
            Body { text: Some(html_to_text(&text)), html: Some(text), has_plain_text: false }
        } else {
            Body { has_plain_text: !text.trim().is_empty(), text: Some(text), html: None }
        }
    }
}

fn append(whole: &mut Option<String>, more: Option<String>) {
    match (whole.as_mut(), more) {
        (Some(whole), Some(more)) => whole.extend(["\n", &more]),
        (None, more) => *whole = more,
        (_, None) => {}
    }
}

fn made_up_name(number: usize, content_type: &str) -> String {
    let extension = match content_type {
        "message/rfc822" | "message/global" => "eml",
        "text/calendar" => "ics",
        "text/plain" => "txt",
        "text/html" | "text/csv" | "application/pdf" | "image/png" | "image/jpeg" | "image/gif" => {
            content_type.rsplit('/').next().unwrap_or_default()
        }
        _ => "bin",
    };
    format!("attachment-{number}.{extension}")
}
