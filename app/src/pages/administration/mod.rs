//! Administration: settings, log categories, users, tokens and the audit log.

mod access;
mod audit;
mod logging;
mod settings;

use backroom_model::Permission;
use leptos::prelude::*;

use super::Place;
use crate::paths;
use crate::visit::Console;
use crate::widgets::*;

const PAGES: [(&str, &str); 5] = [
    ("", "Settings"),
    ("logging", "Log categories"),
    ("users", "Users"),
    ("tokens", "Tokens"),
    ("audit", "Audit log"),
];

pub(crate) fn administration(Place { tab, .. }: Place) -> Option<Vec<AnyView>> {
    let content = match tab.as_str() {
        "" => settings::settings(),
        "logging" => logging::logging(),
        "users" => access::users(),
        "tokens" => access::tokens(),
        "audit" => audit::audit(),
        _ => return None,
    };
    let pages = if Console::get().may(Permission::Administer) { &PAGES } else { &PAGES[..2] };
    Some(vec![
        page_header("Administration", Vec::new(), Vec::new()),
        area_tabs(paths::ADMINISTRATION, &tab, pages),
        content,
    ])
}
