//! One headline figure, which links to what it counts.

use leptos::prelude::*;

#[component]
pub(crate) fn Tile(
    label: &'static str,
    href: String,
    #[prop(into)] value: Signal<String>,
    #[prop(into)] note: Signal<String>,
    #[prop(into, optional)] is_bad: Signal<bool>,
) -> AnyView {
    view! {
        <a class="tile" class:bad=is_bad href=href>
            <span class="tile-label">{label}</span>
            <span class="tile-value">{value}</span>
            <span class="muted">{note}</span>
        </a>
    }
    .into_any()
}
