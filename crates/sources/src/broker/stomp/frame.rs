//! STOMP 1.2's framing.

use backroom_model::Result;
use tokio_util::bytes::{Buf, BytesMut};

use crate::broker::MAX_MESSAGE;
use crate::wire::trouble;

const MAX_HEAD: usize = 16 << 20;

#[derive(Default)]
pub(super) struct Frame {
    pub command: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    /// The body was longer than [`MAX_MESSAGE`].
    pub is_cut_off: bool,
}

impl Frame {
    /// Of a header that is repeated, the first counts.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}

pub(super) fn encode(command: &str, headers: &[(&str, &str)]) -> String {
    let mut frame = format!("{command}\n");
    for (name, value) in headers {
        frame.extend([name, ":"]);
        for letter in value.chars() {
            match letter {
                // For the sake of STOMP 1.0, nothing in this frame is escaped.
                _ if command == "CONNECT" => frame.push(letter),
                '\\' => frame.push_str(r"\\"),
                '\n' => frame.push_str(r"\n"),
                '\r' => frame.push_str(r"\r"),
                ':' => frame.push_str(r"\c"),
                _ => frame.push(letter),
            }
        }
        frame.push('\n');
    }
    frame + "\n\0"
}

/// Holds the frame that is on its way, so that no byte is looked at twice.
#[derive(Default)]
pub(super) struct Decoder {
    frame: Frame,
    head: usize,
    line: Vec<u8>,
    /// Once the head is read: how much more of the body is known to come, whatever its bytes.
    promised: Option<usize>,
}

impl Decoder {
    pub fn decode(&mut self, received: &mut BytesMut) -> Result<Option<Frame>> {
        while self.promised.is_none() {
            let end = received.iter().position(|byte| *byte == b'\n');
            let length = end.map_or(received.len(), |end| end + 1);
            self.line.extend_from_slice(&received[..length]);
            received.advance(length);
            self.head += length;
            if self.head > MAX_HEAD {
                return Err(trouble(format!("the broker sent over {} MiB of headers", MAX_HEAD >> 20)));
            }
            if end.is_none() {
                return Ok(None);
            }
            self.read_line()?;
        }
        let promised = self.promised.unwrap_or_default();
        let end = received.iter().skip(promised).position(|byte| *byte == 0).map(|end| promised + end);
        let length = end.unwrap_or(received.len());
        let room = MAX_MESSAGE - self.frame.body.len();
        self.frame.body.extend_from_slice(&received[..length.min(room)]);
        self.frame.is_cut_off |= length > room;
        self.promised = Some(promised.saturating_sub(length));
        received.advance(length + usize::from(end.is_some()));
        Ok(end.map(|_| std::mem::take(self).frame))
    }

    fn read_line(&mut self) -> Result<()> {
        let line = String::from_utf8_lossy(&self.line);
        let line = line.trim_end_matches(['\n', '\r']);
        match (self.frame.command.as_str(), line) {
            // A heart-beat.
            ("", "") => self.head = 0,
            ("", "CONNECTED" | "MESSAGE" | "RECEIPT" | "ERROR") => self.frame.command = line.to_owned(),
            ("", _) => {
                return Err(trouble("the server does not speak STOMP: check the scheme and port in server"));
            }
            (_, "") => {
                let length = self.frame.header("content-length").and_then(|length| length.parse().ok());
                self.promised = Some(length.unwrap_or(0));
            }
            _ => {
                let (name, value) = line.split_once(':').unwrap_or((line, ""));
                self.frame.headers.push((unescape(name), unescape(value)));
            }
        }
        self.line.clear();
        Ok(())
    }
}

/// An unknown escape is left as it is: to fail on it, as STOMP says to, would block the queue.
fn unescape(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        let (letter, length) = match after.as_bytes().first() {
            Some(b'n') => ('\n', 1),
            Some(b'r') => ('\r', 1),
            Some(b'c') => (':', 1),
            Some(b'\\') => ('\\', 1),
            _ => ('\\', 0),
        };
        plain.push_str(before);
        plain.push(letter);
        rest = &after[length..];
    }
    plain + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_are_the_same_however_they_are_split() {
        let escaped = encode("MESSAGE", &[("a", "x:\\n\r\n"), ("a", "second")]);
        let stream = format!("\n\r\n{escaped}\nMESSAGE\r\ncontent-length:3\r\n\r\na\0b\0RECEIPT\n\nc\n\0");
        for size in 1..=stream.len() {
            let (mut decoder, mut received, mut frames) = (Decoder::default(), BytesMut::new(), Vec::new());
            for chunk in stream.as_bytes().chunks(size) {
                received.extend_from_slice(chunk);
                frames.extend(std::iter::from_fn(|| decoder.decode(&mut received).unwrap()));
            }
            assert_eq!(frames[0].header("a"), Some("x:\\n\r\n"));
            let bodies: Vec<_> = frames.iter().map(|frame| frame.body.as_slice()).collect();
            assert_eq!(bodies, [&b""[..], b"a\0b", b"c\n"]);
        }
    }
}
