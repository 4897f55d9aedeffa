//! How an embedding application adds an area to the console.
//!
//! Its pages are rendered on the server from [`crate::widgets`], and have no script, as it cannot add to the wasm.

use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use crate::address::Address;
use crate::visit::Console;

/// It is given the parts of the path below the area's own, and returns `None` when there is no such page.
pub type AddedPage = fn(&[&str]) -> Option<Vec<AnyView>>;

#[derive(Clone)]
pub struct Application {
    pub outline: Outline,
    pub page: AddedPage,
}

/// What the console's own pages show of an application.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outline {
    pub label: String,
    /// Such as `/shop`. None of the console's own may start with it.
    pub path: String,
    /// Case types whose cases have a page at `PATH/cases/ID`, each with the label of the link to it.
    pub case_pages: Vec<(String, String)>,
    /// Things to try, which the overview lists.
    pub tour: Vec<TourStop>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TourStop {
    pub title: String,
    pub text: String,
    pub path: String,
}

impl Outline {
    pub fn has(&self, path: &str) -> bool {
        path.strip_prefix(&self.path).is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '?']))
    }
}

pub(crate) fn show(page: AddedPage) -> AnyView {
    let path = Address::get().path.get_untracked();
    let area = Console::get()
        .applications
        .with_value(|all| all.iter().find(|area| area.has(&path)).map_or(0, |area| area.path.len()));
    let parts: Vec<&str> = path[area..].split('/').filter(|part| !part.is_empty()).collect();
    page(&parts).map_or_else(crate::pages::not_found, IntoAny::into_any)
}
