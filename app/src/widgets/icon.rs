//! A Lucide icon. It is decoration: the text beside it carries the meaning.

use leptos::prelude::*;

#[component]
pub(crate) fn Icon(icon: icondata_core::Icon) -> AnyView {
    view! { <svg class="icon" viewBox=icon.view_box aria-hidden="true" inner_html=icon.data></svg> }
        .into_any()
}
