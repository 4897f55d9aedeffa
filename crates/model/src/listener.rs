//! A listener's state, what has arrived at it, and what it has set aside.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Attachment, Override, Payload};

named! {
    pub enum ListenerState {
        Running = "running",
        /// It works on no node, and tries again by itself.
        Failing = "failing",
        NoNode = "no_node",
        Stopped = "stopped",
        Disabled = "disabled",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listener {
    pub name: String,
    pub state: ListenerState,
    /// The [`crate::ListenerRule`] in force. As JSON, it keeps the reading of that out of the wasm.
    pub rule: Value,
    pub overrides: Vec<Override>,
    pub rule_set: Option<String>,
    /// What it reads, in a few words.
    pub source: String,
    pub nodes: Vec<ListenerNode>,
    /// These three count from its creation. A repeat is a mail or a message that had been taken already.
    pub arrivals: u64,
    pub items: u64,
    pub repeats: u64,
    /// How many wait for an operator now.
    pub set_aside: u64,
    pub last_arrival_at: Option<DateTime<Utc>>,
    pub last_error: Option<String>,
    pub last_error_at: Option<DateTime<Utc>>,
    pub test_asked_at: Option<DateTime<Utc>>,
}

named! {
    #[derive(Default)]
    pub enum ListenerNodeState {
        Starting = "starting",
        Listening = "listening",
        Working = "working",
        /// For a file to stop changing, for room in the queue, or the like.
        Waiting = "waiting",
        Failing = "failing",
        /// Another node has it.
        Standby = "standby",
        #[default]
        Off = "off",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ListenerNode {
    pub node: String,
    pub state: ListenerNodeState,
    pub detail: String,
    /// Its answer to the last test that was asked for.
    pub test: Option<ConnectionTest>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConnectionTest {
    pub passed: bool,
    pub result: String,
}

named! {
    pub enum ArrivalState {
        Reading = "reading",
        Taken = "taken",
        SetAside = "set_aside",
        /// It was set aside, and then an operator removed it.
        Removed = "removed",
    }
}

/// One file, mail or message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arrival {
    pub id: i64,
    pub at: DateTime<Utc>,
    pub title: String,
    pub state: ArrivalState,
    pub node: String,
    pub size: u64,
    /// Why it waits or was set aside, or how a file was understood.
    pub detail: Option<String>,
    pub processor: Option<String>,
    pub items: u64,
    /// Present if it was one item as a whole.
    pub item_id: Option<i64>,
    /// How much of it waits for an operator now.
    pub set_aside: u64,
    /// The folder that a file is in.
    pub place: Option<String>,
    /// The items, on the standard processor, of a file's `before_file` and `after_file` activities.
    pub before_item: Option<i64>,
    pub after_item: Option<i64>,
    pub attachments: Vec<Attachment>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ArrivalItem {
    pub id: i64,
    pub line: Option<u64>,
    /// As for any item, or `processed`.
    pub state: String,
}

named! {
    pub enum SetAsideKind {
        File = "file",
        Record = "record",
        Mail = "mail",
        Message = "message",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SetAside {
    pub id: i64,
    pub at: DateTime<Utc>,
    pub what: SetAsideKind,
    pub arrival: i64,
    pub title: String,
    pub line: Option<u64>,
    pub reason: String,
    /// The bytes that are kept of it in the database.
    pub size: Option<u64>,
    /// Present when it is asked for by its id, and is text of up to 1 MiB.
    pub text: Option<String>,
    /// A file that a node is yet to read again.
    pub is_retrying: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Retried {
    pub queued: u64,
    /// Files, which a node reads again.
    pub files: u64,
    pub refused: u64,
    pub first_reason: Option<String>,
    /// How many more match, for another call.
    pub left: u64,
}

/// What a rule makes of a sample file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FilePreview {
    pub understood_as: Option<String>,
    /// Why the whole file would be set aside.
    pub refusal: Option<String>,
    pub good: u64,
    pub bad: u64,
    /// The first twenty good ones, and the first twenty bad ones.
    pub records: Vec<PreviewedRecord>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PreviewedRecord {
    pub line: u64,
    pub key: Option<String>,
    pub payload: Option<Payload>,
    pub reason: Option<String>,
}
