//! Keyboard shortcuts, and the list of them.

use leptos::ev::{click, keydown};
use leptos::prelude::*;
use leptos_router::hooks::use_navigate;
use wasm_bindgen::JsCast;
use web_sys::HtmlElement;

use crate::frame::AREAS;
use crate::widgets::Icon;

pub(crate) fn listen() {
    let navigate = use_navigate();
    let after_g = StoredValue::new(false);
    let _for_the_life_of_the_page = window_event_listener(keydown, move |event| {
        let is_typing = find("input:not([type=checkbox]):focus, select:focus, textarea:focus").is_some();
        if is_typing || event.ctrl_key() || event.meta_key() || event.alt_key() {
            return;
        }
        match (after_g.get_value(), event.key().as_str()) {
            (true, key) if key != "g" => {
                AREAS
                    .iter()
                    .filter(|area| area.key == key)
                    .for_each(|area| navigate(area.paths[0], Default::default()));
            }
            (_, "Escape") => {
                find(".menu[open] summary").map(|button| button.focus());
                close_menu();
            }
            (_, "/") => {
                event.prevent_default();
                find("input[type=search]").map(|filter| filter.focus());
            }
            (_, "?") => find("[popovertarget=keys]").iter().for_each(HtmlElement::click),
            _ => {}
        }
        after_g.set_value(event.key() == "g");
    });
    let _likewise = window_event_listener(click, |event| {
        if !matches!(event_target::<web_sys::Element>(&event).closest(".menu summary"), Ok(Some(_))) {
            close_menu();
        }
    });
}

fn close_menu() {
    find(".menu[open]").map(|menu| menu.remove_attribute("open"));
}

pub(crate) fn find(selector: &str) -> Option<HtmlElement> {
    document().query_selector(selector).ok()??.dyn_into().ok()
}

#[component]
pub(crate) fn Help() -> AnyView {
    let keys =
        [("/", "Filter or search"), ("Shift-click", "Select a range of rows"), ("?", "Show these keys")];
    let keys = AREAS
        .iter()
        .map(|area| (format!("g {}", area.key), area.label))
        .chain(keys.map(|(key, meaning)| (key.to_owned(), meaning)));
    view! {
        <button class="quiet keys" popovertarget="keys">
            <Icon icon=icondata_lu::LuKeyboard />
            "Keys"
        </button>
        <div id="keys" class="dialog" popover="auto" role="dialog" aria-label="Keys">
            <h2>"Keys"</h2>
            <dl class="key-list">
                {keys.map(|(key, meaning)| view! { <dt><kbd>{key}</kbd></dt> <dd>{meaning}</dd> }).collect_view()}
            </dl>
        </div>
    }
    .into_any()
}
