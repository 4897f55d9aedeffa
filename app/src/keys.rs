//! Keyboard shortcuts, and the list of them.

use leptos::ev::keydown;
use leptos::prelude::*;
use leptos_router::hooks::use_navigate;
use wasm_bindgen::JsCast;
use web_sys::HtmlElement;

use crate::paths;
use crate::widgets::Icon;

pub(crate) fn listen() {
    let navigate = use_navigate();
    let after_g = StoredValue::new(false);
    let _for_the_life_of_the_page = window_event_listener(keydown, move |event| {
        let is_typing = find("input:not([type=checkbox]):focus, textarea:focus").is_some();
        if is_typing || event.ctrl_key() || event.meta_key() || event.alt_key() {
            return;
        }
        match (after_g.get_value(), event.key().as_str()) {
            (true, "q") => navigate(paths::QUEUE_PROCESSORS, Default::default()),
            (_, "/") => {
                event.prevent_default();
                find("input[type=search]").map(|filter| filter.focus());
            }
            (_, "?") => find("[popovertarget=keys]").iter().for_each(HtmlElement::click),
            _ => {}
        }
        after_g.set_value(event.key() == "g");
    });
}

pub(crate) fn find(selector: &str) -> Option<HtmlElement> {
    document().query_selector(selector).ok()??.dyn_into().ok()
}

#[component]
pub(crate) fn Help() -> AnyView {
    let keys = [
        ("/", "Filter the queue processors"),
        ("g q", "Go to queue processors"),
        ("Shift-click", "Select a range of items"),
        ("?", "Show these keys"),
    ];
    view! {
        <button class="quiet keys" popovertarget="keys">
            <Icon icon=icondata_lu::LuKeyboard />
            "Keys"
        </button>
        <div id="keys" class="dialog" popover="auto" role="dialog" aria-label="Keys">
            <h2>"Keys"</h2>
            <dl class="key-list">
                {keys.map(|(key, meaning)| view! { <dt><kbd>{key}</kbd></dt> <dd>{meaning}</dd> })}
            </dl>
        </div>
    }
    .into_any()
}
