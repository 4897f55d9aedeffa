//! The product's name, and a page's.

use leptos::prelude::*;
use leptos_meta::Title;

use super::{Icon, escape_html};
use crate::visit::Console;

#[component]
pub(crate) fn Brand() -> AnyView {
    view! { <span class="brand"><Icon icon=icondata_lu::LuWarehouse />"Backroom"</span> }.into_any()
}

#[component]
pub(crate) fn PageTitle(#[prop(into)] text: String) -> AnyView {
    let text = if cfg!(feature = "ssr") { escape_html(&text) } else { text };
    view! { <Title text=format!("{text} · Backroom") /> }.into_any()
}

/// `trail` is the label and path of each page above this one.
pub fn page_header(title: impl Into<String>, trail: Vec<(String, String)>, beside: Vec<AnyView>) -> AnyView {
    header(title.into(), trail, beside)
}

fn header(title: String, trail: Vec<(String, String)>, beside: Vec<AnyView>) -> AnyView {
    let console = Console::get();
    let step = |(label, path): (String, String)| {
        view! { <a href=console.url(&path)>{label}</a> <Icon icon=icondata_lu::LuChevronRight /> }
    };
    let trail = (!trail.is_empty()).then(|| {
        let steps = trail.into_iter().map(step).collect_view();
        view! { <nav class="trail" aria-label="Breadcrumb">{steps}</nav> }
    });
    view! {
        <PageTitle text=title.clone() />
        <div class="page-header">{trail} <h1>{title}</h1> {beside}</div>
    }
    .into_any()
}
