//! What a page shows in place of its content.

use backroom_model::Error;
use leptos::prelude::*;

use super::Icon;
use crate::visit::sentence;

/// Its children should say what would put something there.
#[component]
pub(crate) fn Empty(title: &'static str, children: Children) -> AnyView {
    view! {
        <div class="empty">
            <Icon icon=icondata_lu::LuInbox />
            <h2>{title}</h2>
            {children()}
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
