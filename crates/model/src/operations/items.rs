//! Operations on items: queueing, listing, and mending broken ones.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{About, Operation};
use crate::Permission::{Operate, Queue, Read};
use crate::text::counted;
use crate::{BrokenItem, Item, ItemState, NewItem, Page, Payload, ProcessedItem};

/// Queues all of the items or none. Over REST, the body is `items`, or a single item.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Enqueue {
    pub processor: String,
    pub items: Vec<NewItem>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Queued {
    /// Present when there is exactly one item, and it was queued.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<i64>,
    /// Null for an item that was dropped as a duplicate.
    pub ids: Vec<Option<i64>>,
}

impl Operation for Enqueue {
    type Reply = Queued;
    const ABOUT: About = About::post("enqueue", Queue, "/queue-processors/{processor}/items");
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListItems {
    pub processor: String,
    #[serde(default)]
    pub state: ItemState,
    pub cursor: Option<String>,
    pub limit: Option<u32>,
}

impl Operation for ListItems {
    type Reply = Page<Item>;
    const ABOUT: About = About::get("list-items", Read, "/queue-processors/{processor}/items");
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListBrokenItems {
    pub processor: String,
    pub cursor: Option<String>,
    pub limit: Option<u32>,
}

impl Operation for ListBrokenItems {
    type Reply = Page<Item>;
    const ABOUT: About = About::get("list-broken-items", Read, "/queue-processors/{processor}/broken-items");
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GetBrokenItem {
    pub processor: String,
    pub id: i64,
}

impl Operation for GetBrokenItem {
    type Reply = BrokenItem;
    const ABOUT: About =
        About::get("get-broken-item", Read, "/queue-processors/{processor}/broken-items/{id}");
}

/// Replaces a broken item's payload. The one that it was queued with is kept.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EditBrokenItem {
    pub processor: String,
    pub id: i64,
    pub payload: Payload,
    #[serde(default)]
    pub requeue: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edited {
    /// False when the payload was already the same.
    pub changed: bool,
}

impl Operation for EditBrokenItem {
    type Reply = Edited;
    const ABOUT: About =
        About::post("edit-broken-item", Operate, "/queue-processors/{processor}/broken-items/{id}/edit");

    fn summary(&self, edited: &Edited) -> String {
        let id = self.id;
        match (edited.changed, self.requeue) {
            (true, true) => format!("Saved the payload of item {id} and requeued it."),
            (true, false) => format!("Saved the payload of item {id}."),
            (false, true) => format!("Requeued item {id} with its payload unchanged."),
            (false, false) => format!("The payload of item {id} is unchanged."),
        }
    }
}

/// Matches the broken items that meet every condition given. An empty filter matches all.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BrokenFilter {
    pub key: Option<String>,
    pub error_contains: Option<String>,
    pub broken_before: Option<DateTime<Utc>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Affected {
    pub count: u64,
    /// Items that stay broken, because a newer item has their unique key.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub duplicates: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// Gives broken items fresh attempts. It takes either `ids` or a `filter`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RequeueBrokenItems {
    pub processor: String,
    pub ids: Option<Vec<i64>>,
    pub filter: Option<BrokenFilter>,
}

impl Operation for RequeueBrokenItems {
    type Reply = Affected;
    const ABOUT: About =
        About::post("requeue-broken-items", Operate, "/queue-processors/{processor}/broken-items/requeue");

    fn summary(&self, affected: &Affected) -> String {
        affected.summary("Requeued", self.ids.as_deref())
    }
}

/// Deletes broken items, which lets the items behind them run. It takes either `ids` or a `filter`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RemoveBrokenItems {
    pub processor: String,
    pub ids: Option<Vec<i64>>,
    pub filter: Option<BrokenFilter>,
}

impl Operation for RemoveBrokenItems {
    type Reply = Affected;
    const ABOUT: About =
        About::post("remove-broken-items", Operate, "/queue-processors/{processor}/broken-items/remove");

    fn summary(&self, affected: &Affected) -> String {
        affected.summary("Removed", self.ids.as_deref())
    }
}

impl Affected {
    fn summary(&self, verb: &str, ids: Option<&[i64]>) -> String {
        let mut text = format!("{verb} {}.", counted(self.count, "item"));
        if self.duplicates > 0 {
            text += &format!(
                " Left {} broken: a newer item has the unique key.",
                counted(self.duplicates, "item")
            );
        }
        match ids.map_or(0, |ids| (ids.len() as u64).saturating_sub(self.count + self.duplicates)) {
            0 => text,
            others => format!("{text} Skipped {}: not broken in this processor.", counted(others, "id")),
        }
    }
}

/// Stops a running item, or one that is about to run, and breaks it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CancelItem {
    pub processor: String,
    pub id: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cancelling {
    pub id: i64,
}

impl Operation for CancelItem {
    type Reply = Cancelling;
    const ABOUT: About =
        About::post("cancel-item", Operate, "/queue-processors/{processor}/items/{id}/cancel");

    fn summary(&self, _: &Cancelling) -> String {
        format!("Asked for item {} to be cancelled. It will be broken, unless it finishes first.", self.id)
    }
}

/// Lists recently processed items, newest first: all, or those with this `id` or `key`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListHistory {
    pub processor: String,
    pub id: Option<i64>,
    pub key: Option<String>,
    pub cursor: Option<String>,
    pub limit: Option<u32>,
}

impl Operation for ListHistory {
    type Reply = Page<ProcessedItem>;
    const ABOUT: About = About::get("list-history", Read, "/queue-processors/{processor}/history");
}
