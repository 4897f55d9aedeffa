//! What the server tells the console with each page load, and the state that all pages share.

use backroom_model::{Actor, Error, Overview, Permission, Role};
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Outline;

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
    pub overview: Option<Overview>,
    pub applications: Vec<Outline>,
}

/// The answer to the last action.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub text: String,
    pub is_error: bool,
    /// A token or a link, which is shown this once.
    pub secret: Option<String>,
}

impl From<Error> for Notice {
    fn from(error: Error) -> Self {
        Self { text: sentence(&error.message), is_error: true, secret: None }
    }
}

/// Errors are worded to follow a colon. Here they stand alone.
pub(crate) fn sentence(message: &str) -> String {
    let message = message.trim().replace('`', "");
    capital(&message) + if message.ends_with(['.', '?']) { "" } else { "." }
}

pub(crate) fn capital(words: &str) -> String {
    let mut letters = words.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

#[derive(Clone, Copy)]
pub(crate) struct Console {
    base: StoredValue<String>,
    pub actor: StoredValue<Option<Actor>>,
    pub applications: StoredValue<Vec<Outline>>,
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
            applications: StoredValue::new(visit.applications.clone()),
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

    /// For a link. The router must leave an application's pages to the server.
    pub fn rel(self, path: &str) -> Option<&'static str> {
        self.applications.with_value(|all| all.iter().any(|area| area.has(path))).then_some("external")
    }

    pub fn may_operate(self) -> bool {
        self.may(Permission::Operate)
    }

    /// Decides only whether a control is shown. The server decides whether it works.
    pub fn may(self, permission: Permission) -> bool {
        self.actor.with_value(|actor| actor.as_ref().is_some_and(|actor| actor.role.may(permission)))
    }
}
