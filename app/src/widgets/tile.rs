//! One headline figure, which links to what it counts.

use leptos::prelude::*;

use crate::visit::Console;

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Figure {
    pub value: String,
    pub note: String,
    pub is_bad: bool,
}

pub(crate) fn tile(
    label: &'static str,
    path: &str,
    figure: impl Fn() -> Figure + Send + Sync + 'static,
) -> AnyView {
    live_tile(label, path, Box::new(figure))
}

fn live_tile(label: &'static str, path: &str, figure: Box<dyn Fn() -> Figure + Send + Sync>) -> AnyView {
    let figure = Memo::new(move |_| figure());
    view! {
        <a class="tile" class:bad=move || figure.read().is_bad href=Console::get().url(path)>
            <span class="tile-label">{label}</span>
            <span class="tile-value">{move || figure.get().value}</span>
            <span class="muted">{move || figure.get().note}</span>
        </a>
    }
    .into_any()
}
