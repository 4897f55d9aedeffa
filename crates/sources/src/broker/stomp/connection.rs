//! A STOMP connection: signing in, agreeing on heart-beats, and frames that ask for a receipt.

use std::collections::VecDeque;
use std::time::Duration;

use backroom_model::{Error, Result};

use super::dialect::Dialect;
use super::frame::{Decoder, Frame, encode};
use crate::broker::Wait;
use crate::broker::line::{BEAT, Line};
use crate::broker::target::{Target, one_line, refusal};
use crate::wire::{PATIENCE, trouble};

/// Draws an answer from a broker that sends no heart-beats.
const PING: &[u8] = b"BEGIN\ntransaction:ping\n\n\0ABORT\ntransaction:ping\nreceipt:ping\n\n\0";

pub(super) struct Connection {
    pub line: Line,
    pub product: String,
    pub dialect: Dialect,
    decoder: Decoder,
    /// Messages that overtook the receipt for their subscription.
    early: VecDeque<Frame>,
    password: String,
}

impl Connection {
    pub async fn open(target: &Target) -> Result<Self> {
        let host = target.virtual_host().unwrap_or_else(|| "/".to_owned());
        let beats = format!("{0},{0}", BEAT.as_millis());
        let mut headers = vec![("accept-version", "1.2"), ("host", &host), ("heart-beat", &beats)];
        headers.push(("client-id", &target.client_id));
        if let Some(login) = &target.login {
            headers.extend([("login", login.user.as_str()), ("passcode", &login.password)]);
        }
        if let Some((name, _)) = headers.iter().find(|(_, value)| value.contains(['\n', '\r', '\0'])) {
            return Err(Error::invalid(format!(
                "STOMP cannot carry a line break in its {name}: take it out"
            )));
        }
        let mut connection = Self {
            line: Line::connect(target).await?,
            product: String::new(),
            dialect: Dialect::Other,
            decoder: Decoder::default(),
            early: VecDeque::new(),
            password: target.password().to_owned(),
        };
        connection.line.send(encode("CONNECT", &headers).as_bytes()).await?;
        let reply = connection.expect("sign in", |frame| frame.command == "CONNECTED").await?;
        if reply.header("version") != Some("1.2") {
            return Err(trouble("the broker does not speak STOMP 1.2: upgrade it, or use AMQP"));
        }
        connection.product = one_line(reply.header("server").unwrap_or("the broker"), 60);
        connection.dialect = Dialect::of(&connection.product);
        connection.start_beating(reply.header("heart-beat").unwrap_or_default());
        Ok(connection)
    }

    fn start_beating(&mut self, offer: &str) {
        let (sends, wants) = offer.split_once(',').unwrap_or_default();
        let [sends, wants] =
            [sends, wants].map(|time| Duration::from_millis(time.trim().parse::<u32>().unwrap_or(0).into()));
        self.line.silence = 3 * sends.max(BEAT);
        if sends.is_zero() {
            self.line.beat(PING, BEAT / 2);
        } else {
            self.line.beat(b"\n", wants.max(BEAT) / 2);
        }
    }

    /// Returns once the broker has done it. `doing` completes "cannot …".
    pub async fn ask(&mut self, doing: &str, command: &str, headers: &[(&str, &str)]) -> Result<()> {
        if let Some((name, _)) = headers.iter().find(|(_, value)| value.contains('\0')) {
            return Err(Error::invalid(format!("STOMP cannot carry a NUL in its {name}: take it out")));
        }
        self.line.send(encode(command, &[headers, &[("receipt", command)]].concat()).as_bytes()).await?;
        let is_receipt =
            |frame: &Frame| frame.command == "RECEIPT" && frame.header("receipt-id") == Some(command);
        self.expect(doing, is_receipt).await.map(drop)
    }

    /// Ends the connection once the broker has dealt with all that it was sent. What it sends meanwhile is let go.
    pub async fn close(&mut self) {
        self.early.clear();
        let closed = async {
            self.line.send(encode("DISCONNECT", &[("receipt", "end")]).as_bytes()).await?;
            while self
                .frame("disconnect", Wait::Yes)
                .await?
                .is_some_and(|frame| frame.header("receipt-id") != Some("end"))
            {}
            Ok::<_, Error>(())
        };
        // A broker that fails here redelivers, and no more.
        let _ = tokio::time::timeout(PATIENCE, closed).await;
    }

    async fn expect(&mut self, doing: &str, is_awaited: impl Fn(&Frame) -> bool) -> Result<Frame> {
        let reply = async {
            loop {
                match self.frame(doing, Wait::Yes).await? {
                    Some(frame) if is_awaited(&frame) => return Ok(frame),
                    Some(frame) if frame.command == "MESSAGE" => self.early.push_back(frame),
                    _ => {}
                }
            }
        };
        let late = || trouble(format!("cannot {doing}: no answer in {} seconds", PATIENCE.as_secs()));
        tokio::time::timeout(PATIENCE, reply).await.map_err(|_| late())?
    }

    pub async fn message(&mut self, wait: Wait) -> Result<Option<Frame>> {
        if let Some(frame) = self.early.pop_front() {
            return Ok(Some(frame));
        }
        loop {
            match self.frame("take messages", wait).await? {
                Some(frame) if frame.command != "MESSAGE" => {}
                message => return Ok(message),
            }
        }
    }

    pub fn put_back(&mut self, message: Frame) {
        self.early.push_front(message);
    }

    async fn frame(&mut self, doing: &str, wait: Wait) -> Result<Option<Frame>> {
        loop {
            match self.decoder.decode(&mut self.line.received)? {
                Some(frame) if frame.command == "ERROR" => {
                    // ActiveMQ's body is a stack trace, and RabbitMQ's is the explanation.
                    let body = String::from_utf8_lossy(&frame.body);
                    let detail = body.lines().next().unwrap_or_default();
                    let words = match frame.header("message") {
                        Some(message) if detail.is_empty() || detail.contains(message) => message.to_owned(),
                        Some(message) => format!("{message}: {detail}"),
                        None => detail.to_owned(),
                    };
                    return Err(refusal(doing, &words, &self.password));
                }
                Some(frame) => return Ok(Some(frame)),
                None if self.line.fill(wait).await? => {}
                None => return Ok(None),
            }
        }
    }
}
