//! Choosing a file, which needs the console's script.

use backroom_model::Error;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use wasm_bindgen::closure::Closure;
use web_sys::{FileReader, HtmlInputElement};

use crate::visit::Console;

/// `chosen` gets the file's name, and its bytes in base64.
pub(crate) fn file_field(
    label: &'static str,
    most_mebibytes: u32,
    chosen: RwSignal<Option<(String, String)>>,
) -> AnyView {
    let console = Console::get();
    let choose = move |event: web_sys::Event| {
        chosen.set(None);
        let file = event_target::<HtmlInputElement>(&event).files().and_then(|files| files.get(0));
        let Some((file, reader)) = file.zip(FileReader::new().ok()) else { return };
        if file.size() > f64::from(most_mebibytes << 20) {
            return console
                .notice
                .set(Some(Error::invalid(format!("the file may have {most_mebibytes} MiB")).into()));
        }
        let (own, name) = (reader.clone(), file.name());
        let loaded = Closure::once_into_js(move || {
            let url = own.result().ok().and_then(|url| url.as_string()).unwrap_or_default();
            chosen.try_set(Some((name, url.rsplit_once(',').unwrap_or_default().1.to_owned())));
        });
        reader.set_onload(Some(loaded.unchecked_ref()));
        let _ = reader.read_as_data_url(&file);
    };
    view! {
        <div class="field"><label><span>{label}</span><input type="file" required disabled=move || !console.is_hydrated.get() on:change=choose /></label></div>
    }
    .into_any()
}
