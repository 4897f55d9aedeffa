//! The console. It is rendered on the server, works there with plain forms, and is then hydrated.
//!
//! It depends on the model alone, and reaches the operations through [`Backend`].

mod address;
mod application;
mod backend;
pub mod forms;
mod frame;
mod keys;
mod live;
mod load;
mod pages;
pub mod paths;
mod reply;
mod root;
mod visit;
pub mod widgets;

pub use address::Address;
pub use application::{AddedPage, Application, Outline, TourStop};
pub use backend::{Backend, NotFoundHook};
pub use load::load;
pub use root::shell;
pub use visit::{Notice, Visit};

#[cfg(feature = "hydrate")]
#[wasm_bindgen::prelude::wasm_bindgen]
pub fn hydrate() {
    use leptos::prelude::*;

    std::panic::set_hook(Box::new(|panic| leptos::logging::error!("{panic}")));
    let sent = document().body().and_then(|body| body.get_attribute("data-visit")).unwrap_or_default();
    let visit: Visit = reply::read(&sent).expect("the server sends a visit with every page");
    leptos::server_fn::client::set_server_url(visit.base.clone().leak());
    // The answer to a posted form is another address's page, and the router must see that address.
    if location().pathname().is_ok_and(|path| path.strip_prefix(&visit.base) == Some(paths::FORMS)) {
        let shown = keys::find("main").and_then(|main| main.get_attribute("data-address"));
        let _ = window().history().and_then(|history| {
            history.replace_state_with_url(&wasm_bindgen::JsValue::NULL, "", shown.as_deref())
        });
    }
    leptos::mount::hydrate_body(move || root::app(visit, None));
}
