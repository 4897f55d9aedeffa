//! What a page shows in place of its content.

use backroom_model::Error;
use leptos::prelude::*;

use super::{Icon, copyable};
use crate::visit::sentence;

/// The `lesson` says what would put something there, and the `example`, unless it is empty, does so.
pub fn empty(title: &'static str, lesson: &'static str, example: &str) -> AnyView {
    view! {
        <div class="empty">
            <Icon icon=icondata_lu::LuInbox />
            <h2>{title}</h2>
            <p>{lesson}</p>
            {(!example.is_empty()).then(|| copyable(example))}
        </div>
    }
    .into_any()
}

#[component]
pub(crate) fn Problem(error: Error) -> AnyView {
    view! {
        <div class="empty" role="alert">
            <Icon icon=icondata_lu::LuTriangleAlert />
            <p>{sentence(&error.message)}</p>
        </div>
    }
    .into_any()
}
