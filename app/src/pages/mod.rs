//! The pages, by area. They load data and arrange widgets.

mod access;
mod administration;
mod alerts;
mod cases;
mod items;
mod listeners;
mod nodes;
mod overview;
mod processors;
mod rules;
mod schedulers;
mod traces;

use backroom_model::Error;
use leptos::prelude::*;
use leptos_router::hooks::use_params_map;

pub(crate) use access::{setup, sign_in};
pub(crate) use administration::administration;
pub(crate) use alerts::alerts;
pub(crate) use cases::{case, cases, new_case, service_levels, work};
pub(crate) use items::{broken_items, bulk_actions, item, new_bulk_action};
pub(crate) use listeners::{listener, listeners, new_listener};
pub(crate) use nodes::nodes;
pub(crate) use overview::overview;
pub(crate) use processors::{new_queue_processor, queue_processor, queue_processors};
pub(crate) use schedulers::{job_scheduler, job_schedulers, new_job_scheduler, schedule_timeline};
pub(crate) use traces::{trace, traces};

use crate::NotFoundHook;
use crate::widgets::{Problem, page_header};

/// What a route's path says. A part that it lacks is empty.
#[derive(Clone, PartialEq)]
pub(crate) struct Place {
    name: String,
    tab: String,
    id: Option<i64>,
}

/// `None` when there is no such page.
pub(crate) type Page = fn(Place) -> Option<Vec<AnyView>>;

pub(crate) fn not_found() -> AnyView {
    if let Some(NotFoundHook(set_status)) = use_context() {
        set_status();
    }
    view! {
        {page_header("Not found", Vec::new(), Vec::new())}
        <Problem error=Error::not_found("there is no page at this address") />
    }
    .into_any()
}

/// Builds a page afresh for each path, so that it can take its place as fixed.
pub(crate) fn for_address(page: Page) -> AnyView {
    let params = use_params_map();
    let part = move |name: &str| params.read().get(name).unwrap_or_default();
    let place =
        Memo::new(move |_| Place { name: part("name"), tab: part("tab"), id: part("id").parse().ok() });
    afresh(place, move |place| page(place).map_or_else(not_found, IntoAny::into_any))
}

/// Builds anew when `key` changes. Leptos would otherwise patch what is there, and keep what was typed in it.
fn afresh<K: Clone + PartialEq + Send + Sync + 'static>(
    key: Memo<K>,
    build: impl Fn(K) -> AnyView + Send + Sync + 'static,
) -> AnyView {
    let turn = Memo::new(move |last: Option<&u32>| key.with(|_| last.map_or(0, |turn| turn + 1)));
    in_turns(turn, std::sync::Arc::new(move || build(key.get())))
}

fn in_turns(turn: Memo<u32>, build: std::sync::Arc<dyn Fn() -> AnyView + Send + Sync>) -> AnyView {
    view! { <For each=move || [turn.get()] key=|turn| *turn children=move |_| untrack(|| build()) /> }
        .into_any()
}
