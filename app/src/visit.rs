//! What the server tells the console with each page load, and the state that all pages share.

use backroom_model::{Actor, Page, Permission, QueueProcessor, Result, Role};
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Visit {
    /// The path that the console is served under, with no slash at its end.
    pub base: String,
    pub actor: Option<Actor>,
    /// The role that the one-time link in the address gives.
    pub invited_as: Option<Role>,
    /// The query of the sign-in or set-up page as it came. The router would decode it twice.
    pub query: String,
    pub notice: Option<Notice>,
    pub processors: Option<Page<QueueProcessor>>,
}

/// The answer to the last action.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub text: String,
    pub is_error: bool,
}

impl From<Result<String>> for Notice {
    fn from(result: Result<String>) -> Self {
        Self { is_error: result.is_err(), text: result.unwrap_or_else(|error| sentence(&error.message)) }
    }
}

/// Errors are worded to follow a colon. Here they stand alone.
pub(crate) fn sentence(message: &str) -> String {
    let message = message.trim().replace('`', "");
    let mut letters = message.chars();
    let first: String = letters.next().into_iter().flat_map(char::to_uppercase).collect();
    format!("{first}{}{}", letters.as_str(), if message.ends_with(['.', '?']) { "" } else { "." })
}

#[derive(Clone, Copy)]
pub(crate) struct Console {
    base: StoredValue<String>,
    pub actor: StoredValue<Option<Actor>>,
    pub notice: RwSignal<Option<Notice>>,
    /// Counts this tab's actions, so that pages can load again after each.
    pub changes: RwSignal<u32>,
    pub is_hydrated: RwSignal<bool>,
}

impl Console {
    pub fn provide(visit: &Visit) -> Self {
        let console = Self {
            base: StoredValue::new(visit.base.clone()),
            actor: StoredValue::new(visit.actor.clone()),
            notice: RwSignal::new(visit.notice.clone()),
            changes: RwSignal::new(0),
            is_hydrated: RwSignal::new(false),
        };
        provide_context(console);
        console
    }

    pub fn get() -> Self {
        expect_context()
    }

    /// Every link, form and stream gets its address here, from one of [`crate::paths`].
    pub fn url(self, path: &str) -> String {
        self.base.with_value(|base| format!("{base}{path}"))
    }

    /// Decides only whether a control is shown. The server decides whether it works.
    pub fn may(self, permission: Permission) -> bool {
        self.actor.with_value(|actor| actor.as_ref().is_some_and(|actor| actor.role.may(permission)))
    }
}
