//! The console's addresses, without the base path.

use backroom_model::ItemState;

pub const QUEUE_PROCESSORS: &str = "/queue-processors";
pub const SIGN_IN: &str = "/sign-in";
pub const SIGN_OUT: &str = "/sign-out";
pub const SETUP: &str = "/setup";
pub const EVENTS: &str = "/console/events";
pub const FORMS: &str = "/console/forms";
pub const CALL: &str = "/console/call";

pub(crate) fn items(processor: &str, state: ItemState) -> String {
    format!("{QUEUE_PROCESSORS}/{}/{}-items", escape(processor), state.as_str())
}

pub(crate) fn broken_item(processor: &str, id: i64) -> String {
    format!("{}/{id}", items(processor, ItemState::Broken))
}

pub fn setup(invitation: &str) -> String {
    format!("{SETUP}?token={}", escape(invitation))
}

/// The router escapes differently on the server and in the browser, and an address must not change.
pub fn escape(text: &str) -> String {
    let pair = serde_urlencoded::to_string([("", text)]).unwrap_or_default();
    pair.trim_start_matches('=').replace('+', "%20")
}
