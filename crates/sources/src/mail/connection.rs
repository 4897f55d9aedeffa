//! IMAP's commands and responses on one connection.
//!
//! Only the parser is a library's. async-imap logs passwords and whole mails at its trace level, and takes a
//! refused FETCH for an empty one, which would lose mail.

use std::time::Duration;

use backroom_model::{Error, Result};
use imap_proto::{MailboxDatum, Response};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use super::syntax::{fit_to_show, literal_length};
use crate::wire::{Wire, in_time, trouble};

/// Well above the largest mail, as some servers only estimate its size.
const MAX_RESPONSE_BYTES: usize = 200 << 20;
/// Each piece has its own time-out, so a large mail may come at any speed above 1 KiB a second.
const PIECE_BYTES: usize = 16 << 10;
/// A server that chatters and never finishes must not hold the listener for ever.
const MAX_CHATTER: Duration = Duration::from_secs(600);

pub(super) struct Connection {
    wire: BufReader<Wire>,
    commands_sent: u64,
    /// What a server's words are cleaned of.
    pub secrets: Vec<String>,
    /// Set whenever the server announces mail, which it may do in its reply to any command.
    pub has_news: bool,
    pub was_ended: bool,
}

/// What the server sent, up to the end of a command or a request for more of it.
pub(super) struct Reply {
    pub data: Vec<Response<'static>>,
    pub end: End,
}

#[derive(PartialEq)]
pub(super) enum End {
    Done,
    GoOn,
    /// NO, BAD or BYE, in the server's words.
    Refused(String),
}

impl Reply {
    /// `doing` completes "cannot …".
    pub fn expect_end(self, end: End, doing: &str) -> Result<Vec<Response<'static>>> {
        match self.end {
            found if found == end => Ok(self.data),
            End::Refused(words) => Err(refusal(doing, &words)),
            _ => Err(trouble(format!("cannot {doing}: the server answered out of turn"))),
        }
    }
}

pub(super) fn refusal(doing: &str, words: &str) -> Error {
    trouble(format!("cannot {doing}: the server says: {words}"))
}

impl Connection {
    pub fn new(wire: Wire) -> Self {
        let wire = BufReader::with_capacity(64 << 10, wire);
        Self { wire, commands_sent: 0, secrets: Vec::new(), has_news: false, was_ended: false }
    }

    /// Whatever was sent ahead is dropped, so that nothing unencrypted is read after STARTTLS.
    pub fn into_wire(self) -> Wire {
        self.wire.into_inner()
    }

    pub async fn expect_greeting(&mut self) -> Result<()> {
        let doing = "get a greeting (a server that speaks TLS from the start needs imaps://)";
        let greeting = self.read(doing).await?;
        if strip_word(&greeting, "* OK").is_some() {
            Ok(())
        } else {
            Err(refusal(doing, &self.words(&greeting)))
        }
    }

    /// Runs a command that must succeed.
    pub async fn run(&mut self, doing: &str, command: &str) -> Result<Vec<Response<'static>>> {
        self.ask(doing, command).await?.expect_end(End::Done, doing)
    }

    pub async fn ask(&mut self, doing: &str, command: &str) -> Result<Reply> {
        self.commands_sent += 1;
        self.go_on(doing, &format!("B{} {command}", self.commands_sent)).await
    }

    /// Sends a further line of the last command.
    pub async fn go_on(&mut self, doing: &str, line: &str) -> Result<Reply> {
        in_time(doing, self.wire.write_all(format!("{line}\r\n").as_bytes())).await?;
        in_time(doing, self.wire.flush()).await?;
        let tag = format!("B{} ", self.commands_sent);
        let mut data = Vec::new();
        let mut progressed_at = tokio::time::Instant::now();
        let end = loop {
            let response = self.read(doing).await?;
            if let Some(status) = strip_word(&response, &tag) {
                let is_ok = strip_word(status, "OK").is_some();
                break if is_ok { End::Done } else { End::Refused(self.words(status)) };
            } else if response.starts_with(b"+") {
                break End::GoOn;
            } else if let Some(words) = self.farewell(&response) {
                break End::Refused(words);
            }
            let parsed = self.parse(doing, &response)?;
            if matches!(parsed, Some(Response::Fetch(..))) {
                progressed_at = tokio::time::Instant::now();
            } else if progressed_at.elapsed() > MAX_CHATTER {
                return Err(trouble(format!("cannot {doing}: the server does not finish its answer")));
            }
            data.extend(parsed);
        };
        Ok(Reply { data, end })
    }

    /// Returns once there is news, or after `longest`.
    pub async fn listen(&mut self, longest: Duration) -> Result<()> {
        let doing = "wait for mail";
        let until = tokio::time::Instant::now() + longest;
        // Only the wait for a first byte is cut short, never a response that is half read.
        while !self.has_news && tokio::time::timeout_at(until, self.wire.fill_buf()).await.is_ok() {
            let response = self.read(doing).await?;
            if let Some(words) = self.farewell(&response) {
                return Err(refusal(doing, &words));
            }
            self.parse(doing, &response)?;
        }
        Ok(())
    }

    fn farewell(&mut self, response: &[u8]) -> Option<String> {
        let words = strip_word(response, "* BYE")?;
        self.was_ended = true;
        Some(self.words(words))
    }

    /// Passes over what it does not understand, unless mail could be missed by that.
    fn parse(&mut self, doing: &str, response: &[u8]) -> Result<Option<Response<'static>>> {
        // The parser refuses a whole status line for one letter beyond ASCII.
        let plain =
            is_prose(response).then(|| response.iter().copied().filter(u8::is_ascii).collect::<Vec<_>>());
        let response = plain.as_deref().unwrap_or(response);
        let parsed = Response::from_bytes(response).ok().map(|(_, parsed)| parsed.into_owned());
        if parsed.is_none() && strip_word(response, "* SEARCH").is_some() {
            return Err(trouble(format!("cannot {doing}: the server's list of mail is malformed")));
        }
        self.has_news |= matches!(parsed, Some(Response::MailboxData(MailboxDatum::Exists(_))));
        Ok(parsed)
    }

    fn words(&self, bytes: &[u8]) -> String {
        fit_to_show(&String::from_utf8_lossy(bytes), &self.secrets)
    }

    /// One response: a line, or several that are joined by literals.
    async fn read(&mut self, doing: &str) -> Result<Vec<u8>> {
        let mut response = Vec::new();
        let (mut line_start, mut literal_left) = (0, 0);
        loop {
            if response.len().saturating_add(literal_left) > MAX_RESPONSE_BYTES {
                return Err(trouble(format!("cannot {doing}: the server's answer is too large")));
            }
            let wanted = if literal_left > 0 { literal_left.min(PIECE_BYTES) } else { PIECE_BYTES };
            let mut piece = (&mut self.wire).take(wanted as u64);
            let count = if literal_left > 0 {
                in_time(doing, piece.read_to_end(&mut response)).await?
            } else {
                in_time(doing, piece.read_until(b'\n', &mut response)).await?
            };
            if count == 0 {
                return Err(trouble(format!("cannot {doing}: the server closed the connection")));
            } else if literal_left > 0 {
                (line_start, literal_left) = (response.len(), literal_left - count);
            } else if response.ends_with(b"\n") {
                match literal_length(&response[line_start..]).filter(|_| !is_prose(&response)) {
                    Some(length) => (line_start, literal_left) = (response.len(), length),
                    None => return Ok(response),
                }
            }
        }
    }
}

/// Free text may end in braces without announcing a literal.
fn is_prose(response: &[u8]) -> bool {
    !response.starts_with(b"* ")
        || ["* OK", "* NO", "* BAD", "* BYE"].iter().any(|status| strip_word(response, status).is_some())
}

fn strip_word<'a>(bytes: &'a [u8], word: &str) -> Option<&'a [u8]> {
    let (start, rest) = bytes.split_at_checked(word.len())?;
    start.eq_ignore_ascii_case(word.as_bytes()).then_some(rest)
}
