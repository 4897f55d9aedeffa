//! Which items a list shows or a bulk action takes, as the address says it.

use backroom_model::{BulkVerb, ItemState};

use crate::address::Address;
use crate::paths;
use crate::visit::Console;
use crate::widgets::{Label, label};

#[derive(Clone, Default, PartialEq)]
pub(super) struct Scope {
    pub processor: Option<String>,
    pub state: ItemState,
    pub search: Option<String>,
    pub cause: Option<i64>,
}

/// A bulk action's verb, or none for an export, which reads the same items.
pub(super) type Verb = Option<BulkVerb>;

pub(super) fn name_of(verb: Verb) -> &'static str {
    verb.map_or("export", BulkVerb::as_str)
}

pub(super) fn label_of(verb: Verb) -> Label {
    match verb {
        Some(BulkVerb::Requeue) => label(icondata_lu::LuRotateCcw, "Requeue"),
        Some(BulkVerb::Change) => label(icondata_lu::LuPencil, "Change payloads"),
        Some(BulkVerb::RunNow) => label(icondata_lu::LuPlay, "Run now"),
        Some(BulkVerb::Reschedule) => label(icondata_lu::LuCalendarClock, "Reschedule"),
        Some(BulkVerb::Cancel) => label(icondata_lu::LuBan, "Cancel"),
        Some(BulkVerb::Remove) => label(icondata_lu::LuTrash2, "Remove"),
        Some(BulkVerb::Restore) => label(icondata_lu::LuUndo2, "Restore"),
        None => label(icondata_lu::LuDownload, "Export"),
    }
}

impl Scope {
    pub fn at(address: Address, processor: Option<String>, state: ItemState) -> Self {
        Self { processor, state, search: address.field("search"), cause: address.text("cause").parse().ok() }
    }

    pub fn fields(&self) -> Vec<(&'static str, String)> {
        let fields = [
            ("processor", self.processor.clone()),
            ("state", Some(self.state.as_str().to_owned())),
            ("search", self.search.clone()),
            ("cause", self.cause.map(|id| id.to_string())),
        ];
        fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    /// `path`, with these items and one more field in its query.
    pub fn on(&self, path: &str, more: (&str, &str)) -> String {
        let fields = self.fields();
        paths::with(
            path,
            &fields.iter().map(|(name, value)| (*name, value.as_str())).chain([more]).collect::<Vec<_>>(),
        )
    }

    /// The page that asks before it acts.
    pub fn path_to(&self, verb: Verb) -> String {
        self.on(paths::NEW_BULK_ACTION, ("action", name_of(verb)))
    }

    /// The list of all items in its state.
    pub fn list_path(&self) -> String {
        self.processor
            .as_ref()
            .map_or_else(|| paths::BROKEN_ITEMS.to_owned(), |name| paths::items(name, self.state))
    }

    /// What this user may do to such items.
    pub fn verbs(&self) -> Vec<Verb> {
        let may_operate = Console::get().may_operate();
        BulkVerb::ALL
            .into_iter()
            .filter(|verb| may_operate && verb.applies_to(self.state))
            .map(Some)
            .chain([None])
            .collect()
    }
}
