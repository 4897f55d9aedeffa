//! Operations on items: queueing, finding, exporting and editing.

use serde::{Deserialize, Serialize};

use super::{About, Chunk, Operation};
use crate::Permission::{Operate, Queue, Read};
use crate::text::counted;
use crate::{Cause, Item, ItemDetails, ItemState, NewItem, Page, Payload, ProcessedItem};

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

    fn summary(&self, queued: &Queued) -> String {
        match queued.id {
            Some(id) => format!("Queued item {id}."),
            None => format!("Queued {}.", counted(queued.ids.iter().flatten().count() as u64, "item")),
        }
    }
}

listing!(
    /// A search stops after a moment, so a short page can have a `next`.
    ListItems {
        processor: String,
        #[serde(default)]
        state: ItemState,
        search: Option<String>,
    } => Item, About::get("list-items", Read, "/queue-processors/{processor}/items")
);

listing!(
    ListBrokenItems {
        processor: String,
        search: Option<String>,
        cause: Option<i64>,
    } => Item, About::get("list-broken-items", Read, "/queue-processors/{processor}/broken-items")
);

listing!(
    /// As [`ListItems`], for one processor or for all.
    FindItems {
        processor: Option<String>,
        #[serde(default)]
        state: ItemState,
        search: Option<String>,
        cause: Option<i64>,
    } => Item, About::get("find-items", Read, "/items")
);

impl From<&ListItems> for FindItems {
    fn from(request: &ListItems) -> Self {
        let ListItems { processor, state, search, cursor, limit } = request.clone();
        Self { processor: Some(processor), state, search, cause: None, cursor, limit }
    }
}

impl From<&ListBrokenItems> for FindItems {
    fn from(request: &ListBrokenItems) -> Self {
        let ListBrokenItems { processor, search, cause, cursor, limit } = request.clone();
        Self { processor: Some(processor), state: ItemState::Broken, search, cause, cursor, limit }
    }
}

listing!(
    /// The causes of one processor or of all, or the one with this `id`, largest first.
    ListCauses {
        processor: Option<String>,
        id: Option<i64>,
    } => Cause, About::get("list-causes", Read, "/causes")
);

named! {
    #[derive(Default)]
    pub enum ExportFormat {
        #[default]
        JsonLines = "jsonl",
        Csv = "csv",
    }
}

/// The items that [`FindItems`] would list, with their whole payloads.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExportItems {
    pub processor: Option<String>,
    #[serde(default)]
    pub state: ItemState,
    pub search: Option<String>,
    pub cause: Option<i64>,
    #[serde(default)]
    pub format: ExportFormat,
    pub cursor: Option<String>,
}

impl Operation for ExportItems {
    type Reply = Chunk;
    const ABOUT: About = About::download("export-items", Read, "/items/export");
}

/// An item in any state, or in the history.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GetItem {
    pub processor: String,
    pub id: i64,
}

impl Operation for GetItem {
    type Reply = ItemDetails;
    const ABOUT: About = About::get("get-item", Read, "/queue-processors/{processor}/items/{id}");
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

listing!(
    /// Recently processed items, newest first: all, or those with this `id` or `key`.
    ListHistory {
        processor: String,
        id: Option<i64>,
        key: Option<String>,
    } => ProcessedItem, About::get("list-history", Read, "/queue-processors/{processor}/history")
);
