//! The current address, which holds all of a page's view state.

use leptos::prelude::*;
use leptos_router::hooks::use_location;

use crate::visit::Console;
use crate::{forms, paths};

#[derive(Clone, Copy)]
pub struct Address {
    /// Without the base path.
    pub path: Memo<String>,
    pub query: Memo<Vec<(String, String)>>,
}

impl Address {
    pub(crate) fn provide() {
        let (location, base) = (use_location(), Console::get().url(""));
        let path = Memo::new(move |_| {
            location.pathname.with(|path| path.strip_prefix(&base).unwrap_or(path).to_owned())
        });
        // The router's own map of the query is decoded twice.
        let decode =
            |query: &String| serde_urlencoded::from_str(query.trim_start_matches('?')).unwrap_or_default();
        provide_context(Self { path, query: Memo::new(move |_| location.search.with(decode)) });
    }

    pub fn get() -> Self {
        expect_context()
    }

    /// A field of the query, unless it is empty.
    pub fn field(self, name: &str) -> Option<String> {
        self.query.with(|query| {
            forms::value(query, name).filter(|value| !value.trim().is_empty()).map(str::to_owned)
        })
    }

    pub fn text(self, name: &str) -> String {
        self.field(name).unwrap_or_default()
    }

    /// This address with other values for some fields.
    pub fn with(self, changes: &[(&str, &str)]) -> String {
        let query = self.query.get();
        let kept = query.iter().filter(|field| changes.iter().all(|change| change.0 != field.0));
        let fields: Vec<(&str, &str)> =
            kept.map(|(name, value)| (&**name, &**value)).chain(changes.iter().copied()).collect();
        paths::with(&self.path.get(), &fields)
    }
}
