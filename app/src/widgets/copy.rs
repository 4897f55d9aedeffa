//! Text with a button that copies it.

use leptos::html::Pre;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::HtmlDocument;

use super::Icon;
use crate::visit::Console;

pub(crate) fn copyable(text: impl Into<String>) -> AnyView {
    let (is_hydrated, source, is_copied) =
        (Console::get().is_hydrated, NodeRef::<Pre>::new(), RwSignal::new(false));
    // The newer clipboard API is missing from a page that is served over plain HTTP.
    let copy = move || {
        window().get_selection().ok()??.select_all_children(&*source.get_untracked()?).ok()?;
        document().dyn_into::<HtmlDocument>().ok()?.exec_command("copy").ok()
    };
    view! {
        <div class="copy">
            <pre node_ref=source>{text.into()}</pre>
            <button type="button" hidden=move || !is_hydrated.get() on:click=move |_| is_copied.set(copy() == Some(true))>
                <Icon icon=icondata_lu::LuCopy />
                {move || if is_copied.get() { "Copied" } else { "Copy" }}
            </button>
        </div>
    }
    .into_any()
}
