//! Links to the sibling pages of an area.

use leptos::prelude::*;

use crate::visit::Console;

/// Each tab has a path and a label.
pub(crate) fn tabs(name: &'static str, current: &str, tabs: Vec<(String, AnyView)>) -> AnyView {
    let console = Console::get();
    let tab = |(path, label): (String, AnyView)| {
        view! { <a href=console.url(&path) aria-current=(path == current).then_some("page")>{label}</a> }
    };
    view! { <nav class="tabs" aria-label=name>{tabs.into_iter().map(tab).collect_view()}</nav> }.into_any()
}

/// The tabs of the area at `path`. Each page has the last part of its path, which is empty for the first, and a label.
pub fn area_tabs(path: &str, current: &str, pages: &[(&str, &'static str)]) -> AnyView {
    let path_of = |page: &str| format!("{path}/{page}").trim_end_matches('/').to_owned();
    tabs(
        "Pages of this area",
        &path_of(current),
        pages.iter().map(|(page, label)| (path_of(page), label.into_any())).collect(),
    )
}
