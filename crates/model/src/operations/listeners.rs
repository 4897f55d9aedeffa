//! Operations on listeners, their arrivals, and what they have set aside.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{About, Chunk, Done, Enabled, Operation, Overrides, Subject};
use crate::Permission::{Administer, Operate, Read};
use crate::text::{counted, cut, thousands};
use crate::{
    Arrival, ArrivalItem, Chart, ChartRange, FilePreview, Listener, ListenerRule, Page, Retried, RuleKind,
    SetAside, Span,
};

listing!(
    ListListeners {
        /// Words of the name, the kind, the state, the description or the group.
        search: Option<String>,
    } => Listener, About::get("list-listeners", Read, "/listeners")
);
reading!(GetListener { listener: String, } => Listener, About::get("get-listener", Read, "/listeners/{listener}"));
reading!(
    GetListenerChart { listener: String, #[serde(default)] range: ChartRange, } => Chart,
    About::get("get-listener-chart", Read, "/listeners/{listener}/chart")
);

change!(
    /// Declares a listener outside any rule set.
    CreateListener(Listener listener) { rule: ListenerRule, } => Listener,
    About::post("create-listener", Administer, "/listeners"),
    |name, created| format!("Created \"{name}\", which reads {}.", created.source)
);
change!(
    /// Changes keys of the declared rule of a listener that is in no rule set. Null takes a key out.
    EditListener(Listener listener) { values: Map<String, Value>, } => Listener,
    About::post("edit-listener", Administer, "/listeners/{listener}/edit"),
    |name, edited| format!("Changed \"{name}\", which reads {}.", edited.source)
);
change!(
    DropListener(Listener listener) {} => Done,
    About::post("drop-listener", Administer, "/listeners/{listener}/drop"),
    |name, _| format!("Dropped \"{name}\".")
);
change!(
    EnableListener(Listener listener) { reason: Option<String>, expires_in: Option<Span>, } => Enabled,
    About::post("enable-listener", Operate, "/listeners/{listener}/enable"),
    |name, _| format!("Enabled \"{name}\".")
);
change!(
    DisableListener(Listener listener) { reason: Option<String>, expires_in: Option<Span>, } => Enabled,
    About::post("disable-listener", Operate, "/listeners/{listener}/disable"),
    |name, _| format!("Disabled \"{name}\". What arrives waits at its source.")
);
change!(
    StartListener(Listener listener) {} => Done,
    About::post("start-listener", Operate, "/listeners/{listener}/start"),
    |name, _| format!("Started \"{name}\".")
);
change!(
    StopListener(Listener listener) {} => Done,
    About::post("stop-listener", Operate, "/listeners/{listener}/stop"),
    |name, _| format!("Stopped \"{name}\". What arrives waits at its source.")
);
change!(
    /// Has its nodes drop whatever they are reading, and go on from the last commit. It starts one that is stopped.
    RestartListener(Listener listener) {} => Done,
    About::post("restart-listener", Operate, "/listeners/{listener}/restart"),
    |name, _| format!("Restarted \"{name}\".")
);
change!(
    /// Asks each node of its type to try its source. The answers appear in the listener's `nodes`.
    TestListener(Listener listener) {} => Done,
    About::post("test-listener", Operate, "/listeners/{listener}/test"),
    |name, _| format!("Asked the nodes of \"{name}\" to test its connection.")
);
change!(
    OverrideListener(Listener listener) { values: Map<String, Value>, reason: Option<String>, expires_in: Option<Span>, } => Overrides,
    About::post("override-listener", Operate, "/listeners/{listener}/override"),
    |name, reply| reply.summary(name)
);
change!(
    /// Ends the overrides of these `keys`, or all.
    ResetListener(Listener listener) { keys: Option<Vec<String>>, } => Overrides,
    About::post("reset-listener", Operate, "/listeners/{listener}/reset"),
    |name, reply| reply.summary(name)
);

reading!(
    /// Reads a sample through a file listener's rule, and queues nothing. It has either `text` or `base64`.
    PreviewFile { listener: String, file_name: Option<String>, text: Option<String>, base64: Option<String>, } => FilePreview,
    About::post("preview-file", Read, "/listeners/{listener}/preview")
);

listing!(
    /// Newest first.
    ListArrivals { listener: String, id: Option<i64>, } => Arrival, About::get("list-arrivals", Read, "/listeners/{listener}/arrivals")
);
listing!(
    ListArrivalItems { listener: String, id: i64, } => ArrivalItem,
    About::get("list-arrival-items", Read, "/listeners/{listener}/arrivals/{id}/items")
);
reading!(
    DownloadAttachment { id: i64, cursor: Option<String>, } => Chunk,
    About::download("download-attachment", Read, "/attachments/{id}")
);

listing!(
    /// Newest first.
    ListSetAside {
        listener: String,
        id: Option<i64>,
        arrival: Option<i64>,
        /// Part of the reason or of the title.
        search: Option<String>,
    } => SetAside, About::get("list-set-aside", Read, "/listeners/{listener}/set-aside")
);
reading!(
    DownloadSetAside { listener: String, id: i64, } => Chunk,
    About::download("download-set-aside", Read, "/listeners/{listener}/set-aside/{id}/download")
);

/// Which of a listener's set-aside arrivals are meant: those that meet all of these.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SetAsideFilter {
    pub id: Option<i64>,
    pub arrival: Option<i64>,
    pub search: Option<String>,
}

change!(
    /// An empty filter means all. With `find`, that text is first replaced in each.
    RetrySetAside(Listener listener) { filter: SetAsideFilter, find: Option<String>, replace_with: Option<String>, } => Retried,
    About::post("retry-set-aside", Operate, "/listeners/{listener}/set-aside/retry"),
    |_, retried| retried.summary()
);
change!(
    /// Replaces the text of one, and tries it again.
    MendSetAside(Listener listener) { id: i64, text: String, } => Retried,
    About::post("mend-set-aside", Operate, "/listeners/{listener}/set-aside/{id}/mend"),
    |_, retried| retried.summary()
);
change!(
    /// An empty filter means all. A file stays in the failed folder.
    RemoveSetAside(Listener listener) { filter: SetAsideFilter, } => RemovedSetAside,
    About::post("remove-set-aside", Operate, "/listeners/{listener}/set-aside/remove"),
    |name, reply| format!("Removed {} of what \"{name}\" had set aside.", thousands(reply.removed))
);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RemovedSetAside {
    pub removed: u64,
}

impl Retried {
    fn summary(&self) -> String {
        let reason = cut(self.first_reason.as_deref().unwrap_or_default().trim_end_matches('.'), 300);
        let parts = [
            (self.queued, format!("Queued {}.", counted(self.queued, "item"))),
            (self.files, format!("The listener will read {} again.", counted(self.files, "file"))),
            (self.refused, format!("{} still cannot be taken: {reason}.", thousands(self.refused))),
            (self.left, format!("There are {} more: retry again.", thousands(self.left))),
        ];
        let said: Vec<String> = parts.into_iter().filter(|part| part.0 > 0).map(|part| part.1).collect();
        if said.is_empty() { "Nothing matched.".to_owned() } else { said.join(" ") }
    }
}
