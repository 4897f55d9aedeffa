//! The pages. They load data and arrange widgets.

mod access;
mod broken_item;
mod item_table;
mod items;
mod mending;
mod processor_row;
mod queue_processors;

use backroom_model::Error;
use leptos::prelude::*;
use leptos_router::hooks::use_params_map;

pub(crate) use access::{setup, sign_in};
pub(crate) use broken_item::broken_item;
pub(crate) use items::items;
pub(crate) use queue_processors::queue_processors;

use crate::NotFoundHook;
use crate::widgets::{PageHeader, Problem};

pub(crate) fn not_found() -> AnyView {
    if let Some(NotFoundHook(set_status)) = use_context() {
        set_status();
    }
    view! {
        <PageHeader title="Not found" />
        <Problem error=Error::not_found("there is no page at this address") />
    }
    .into_any()
}

/// Builds a page afresh for each processor and id in the address, so that it can take them as fixed.
fn for_address(page: impl Fn(String, Option<i64>) -> AnyView + Send + Sync + 'static) -> AnyView {
    let params = use_params_map();
    let address = Memo::new(move |_| params.with(|params| (params.get("name"), params.get("id"))));
    let build = move || {
        let (name, id) = address.get();
        untrack(|| page(name.unwrap_or_default(), id.and_then(|id| id.parse().ok())))
    };
    build.into_any()
}
