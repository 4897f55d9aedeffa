//! Items, as they are queued and as they are listed.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::{Payload, Result, RunningItem};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object such as {\"payload\": …}")]
pub struct NewItem {
    pub payload: Payload,
    /// Items with the same key run one at a time, in order.
    pub key: Option<String>,
    #[serde(default, deserialize_with = "time")]
    pub run_at: Option<DateTime<Utc>>,
    /// The item is dropped as a duplicate while another with this key is ready, scheduled or blocked.
    pub unique_key: Option<String>,
    /// One of those that the processor's rule lists.
    pub access_group: Option<String>,
    pub priority: Option<Priority>,
    /// For the standard processor, the activity to run.
    pub activity: Option<String>,
}

named! {
    pub enum Priority {
        High = "high",
        Normal = "normal",
        Low = "low",
    }
}

impl NewItem {
    pub fn new(payload: &impl Serialize) -> Result<Self> {
        Payload::new(payload).map(Self::from)
    }

    pub fn key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    pub fn unique_key(self, key: impl Into<String>) -> Self {
        Self { unique_key: Some(key.into()), ..self }
    }

    pub fn access_group(self, group: impl Into<String>) -> Self {
        Self { access_group: Some(group.into()), ..self }
    }

    pub fn priority(self, priority: Priority) -> Self {
        Self { priority: Some(priority), ..self }
    }

    pub fn activity(self, activity: impl Into<String>) -> Self {
        Self { activity: Some(activity.into()), ..self }
    }

    pub fn run_at(self, time: DateTime<Utc>) -> Self {
        Self { run_at: Some(time), ..self }
    }
}

impl From<Payload> for NewItem {
    fn from(payload: Payload) -> Self {
        Self {
            payload,
            key: None,
            run_at: None,
            unique_key: None,
            access_group: None,
            priority: None,
            activity: None,
        }
    }
}

named! {
    #[derive(Default)]
    pub enum ItemState {
        /// Waiting for a thread, or running.
        #[default]
        Ready = "ready",
        Scheduled = "scheduled",
        Blocked = "blocked",
        Broken = "broken",
        /// Kept for a day, in case the removal is undone.
        Removed = "removed",
    }
}

impl ItemState {
    pub const UNFINISHED: [Self; 4] = [Self::Ready, Self::Scheduled, Self::Blocked, Self::Broken];
}

/// An item that has not been processed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub id: i64,
    pub processor: String,
    pub state: ItemState,
    pub key: Option<String>,
    pub queued_at: DateTime<Utc>,
    pub run_at: DateTime<Utc>,
    /// Failed attempts since it was queued or last requeued.
    pub attempts: u32,
    /// The payload's size in bytes.
    pub size: u32,
    /// Lists leave out a payload of more than 8 KiB.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub payload: Option<Payload>,
    /// Those of `activity`, `priority`, `unique_key` and `access_group` that it was queued with.
    pub options: std::collections::BTreeMap<String, String>,
    /// The failed item of its key that it waits for.
    pub blocked_by: Option<i64>,
    pub broken_at: Option<DateTime<Utc>>,
    /// The last attempt's error.
    pub error: Option<String>,
    /// For a broken item, the id of its cause.
    pub cause: Option<i64>,
    pub removed_at: Option<DateTime<Utc>>,
    /// What queued it: `role:NAME/APPLICATION`, `token:NAME`, `user:NAME`, `cli:NAME`, `item:PROCESSOR/ID`, `run:SCHEDULER/ID` or `listener:NAME`.
    pub origin: Option<String>,
}

/// All that is known of an item. It has either `item` or `processed`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ItemDetails {
    pub item: Option<Item>,
    pub processed: Option<ProcessedItem>,
    /// Present once it has been running for a second or two.
    pub running: Option<RunningItem>,
    /// The payload as it was queued, if it has been edited.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub original_payload: Option<Payload>,
    /// The last 100 failed attempts, newest first, including those before a requeue. The history keeps five.
    pub history: Vec<FailedAttempt>,
    /// How many items of its key are blocked behind it.
    pub blocks: u64,
    /// Present if a listener queued it, for as long as that remembers the arrival.
    pub source: Option<ItemSource>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ItemSource {
    pub listener: String,
    pub arrival: i64,
    pub title: String,
    pub line: Option<u64>,
}

/// A file that a payload refers to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    pub id: i64,
    pub name: String,
    pub content_type: String,
    pub size: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailedAttempt {
    /// 0 for a run of attempts that came back later.
    pub number: u32,
    pub failed_at: DateTime<Utc>,
    pub node: String,
    pub error: String,
    pub log: Vec<String>,
}

/// An item in a processor's history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProcessedItem {
    pub id: i64,
    pub key: Option<String>,
    pub processed_at: DateTime<Utc>,
    /// How long its last attempt took. Items that shared a transaction have an equal part each.
    pub seconds: f64,
    pub node: String,
    pub log: Vec<String>,
}

/// Reads `null` as the payload `null`, which a plain `Option` would take for no payload.
pub(crate) fn present<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<Payload>, D::Error> {
    Payload::deserialize(from).map(Some)
}

fn time<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<DateTime<Utc>>, D::Error> {
    let cure = "run_at needs a date, a time and an offset, as in \"2030-01-31T09:00:00Z\"";
    Option::deserialize(from).map_err(|_| serde::de::Error::custom(cure))
}
