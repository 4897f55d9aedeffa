//! Operations on many items at once.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{About, Operation, Subject};
use crate::Permission::{Operate, Read};
use crate::{BulkAction, BulkVerb, ItemFilter, ItemState, Page, Payload, Rate};

/// Acts on the items that have these `ids`, or that match a `filter` now. It does the first of them
/// before it replies, and nodes do the rest.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StartBulkAction {
    pub action: BulkVerb,
    /// All, if it is left out.
    pub processor: Option<String>,
    pub state: ItemState,
    pub ids: Option<Vec<i64>>,
    pub filter: Option<ItemFilter>,
    /// Paces a requeue, which then pauses if its items fail again.
    pub rate: Option<Rate>,
    /// When to reschedule them for: a time, or a length of time from now.
    pub run_at: Option<String>,
    pub change: Option<PayloadChange>,
}

impl StartBulkAction {
    pub fn new(action: BulkVerb, processor: Option<String>, state: ItemState) -> Self {
        Self { action, processor, state, ids: None, filter: None, rate: None, run_at: None, change: None }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PayloadChange {
    pub path: String,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "crate::item::present")]
    pub value: Option<Payload>,
    /// Takes out what is at the path, in place of a `value`.
    #[serde(default)]
    pub unset: bool,
    /// Whether each item that changes is requeued too.
    #[serde(default)]
    pub requeue: bool,
}

fn started(action: &BulkAction) -> Vec<(Subject, String)> {
    let mark = |name: &String| (Subject::processor(name), action.describe());
    action.processor.iter().map(mark).collect()
}

impl Operation for StartBulkAction {
    type Reply = BulkAction;
    const ABOUT: About = About::post("start-bulk-action", Operate, "/bulk-actions");

    fn summary(&self, action: &BulkAction) -> String {
        action.describe()
    }

    fn events(&self, action: &BulkAction) -> Vec<(Subject, String)> {
        started(action)
    }
}

/// Declares a short way to start one kind of bulk action on a processor's broken items.
macro_rules! on_broken_items {
    ($request:ident, $verb:ident, $name:literal, $path:literal) => {
        #[derive(Clone, Debug, Default, Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $request {
            pub processor: String,
            pub ids: Option<Vec<i64>>,
            pub filter: Option<ItemFilter>,
            pub rate: Option<Rate>,
        }

        impl From<&$request> for StartBulkAction {
            fn from(request: &$request) -> Self {
                let $request { processor, ids, filter, rate } = request.clone();
                Self { ids, filter, rate, ..Self::new(BulkVerb::$verb, Some(processor), ItemState::Broken) }
            }
        }

        impl Operation for $request {
            type Reply = BulkAction;
            const ABOUT: About = About::post($name, Operate, $path);

            fn summary(&self, action: &BulkAction) -> String {
                action.describe()
            }

            fn events(&self, action: &BulkAction) -> Vec<(Subject, String)> {
                started(action)
            }
        }
    };
}

on_broken_items!(
    RequeueBrokenItems,
    Requeue,
    "requeue-broken-items",
    "/queue-processors/{processor}/broken-items/requeue"
);
on_broken_items!(
    RemoveBrokenItems,
    Remove,
    "remove-broken-items",
    "/queue-processors/{processor}/broken-items/remove"
);

/// Says what a bulk action would do, and does nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct PreviewBulkAction(pub StartBulkAction);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BulkPreview {
    pub count: u64,
    /// False when counting took too long, and there may be more.
    pub is_complete: bool,
    /// For a removal, the blocked items that it would let go, and likewise whether that is all.
    pub releases: u64,
    pub has_all_releases: bool,
    /// For a change, the first few payloads.
    pub examples: Vec<ChangedPayload>,
    /// As `broken_before`, this keeps an action to the items that were counted.
    pub as_of: DateTime<Utc>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChangedPayload {
    pub id: i64,
    /// The start of each. `after` is null when the change does not fit, or makes no difference.
    pub before: String,
    pub after: Option<String>,
}

impl Operation for PreviewBulkAction {
    type Reply = BulkPreview;
    const ABOUT: About = About::post("preview-bulk-action", Read, "/bulk-actions/preview");
}

listing!(
    /// Newest first.
    ListBulkActions => BulkAction, About::get("list-bulk-actions", Read, "/bulk-actions")
);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GetBulkAction {
    pub id: i64,
}

impl Operation for GetBulkAction {
    type Reply = BulkAction;
    const ABOUT: About = About::get("get-bulk-action", Read, "/bulk-actions/{id}");
}

/// Ends a bulk action where it is.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CancelBulkAction {
    pub id: i64,
}

impl Operation for CancelBulkAction {
    type Reply = BulkAction;
    const ABOUT: About = About::post("cancel-bulk-action", Operate, "/bulk-actions/{id}/cancel");

    fn summary(&self, action: &BulkAction) -> String {
        action.describe()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ResumeBulkAction {
    pub id: i64,
    /// Whether it goes on from now even if its items fail again.
    #[serde(default)]
    pub ignore_failures: bool,
}

impl Operation for ResumeBulkAction {
    type Reply = BulkAction;
    const ABOUT: About = About::post("resume-bulk-action", Operate, "/bulk-actions/{id}/resume");

    fn summary(&self, action: &BulkAction) -> String {
        action.describe()
    }
}

/// Restores the items of a removal, by a bulk action of its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UndoBulkAction {
    pub id: i64,
}

impl Operation for UndoBulkAction {
    type Reply = BulkAction;
    const ABOUT: About = About::post("undo-bulk-action", Operate, "/bulk-actions/{id}/undo");

    fn summary(&self, action: &BulkAction) -> String {
        action.describe()
    }

    fn events(&self, action: &BulkAction) -> Vec<(Subject, String)> {
        started(action)
    }
}
