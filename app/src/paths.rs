//! The console's addresses, without the base path.

use backroom_model::{ItemState, RuleKind};

pub const OVERVIEW: &str = "/overview";
pub const QUEUE_PROCESSORS: &str = "/queue-processors";
pub(crate) const NEW_QUEUE_PROCESSOR: &str = "/new-queue-processor";
pub(crate) const BROKEN_ITEMS: &str = "/broken-items";
pub(crate) const BULK_ACTIONS: &str = "/bulk-actions";
pub(crate) const NEW_BULK_ACTION: &str = "/bulk-actions/new";
pub(crate) const JOB_SCHEDULERS: &str = "/job-schedulers";
pub(crate) const NEW_JOB_SCHEDULER: &str = "/new-job-scheduler";
pub(crate) const SCHEDULE_TIMELINE: &str = "/schedule-timeline";
pub(crate) const LISTENERS: &str = "/listeners";
pub(crate) const NEW_LISTENER: &str = "/new-listener";
pub(crate) const CASES: &str = "/cases";
pub(crate) const NEW_CASE: &str = "/new-case";
pub(crate) const WORK: &str = "/work";
pub(crate) const SERVICE_LEVELS: &str = "/service-levels";
pub(crate) const NODES: &str = "/nodes";
pub(crate) const TRACES: &str = "/traces";
pub(crate) const ALERTS: &str = "/alerts";
pub(crate) const ADMINISTRATION: &str = "/administration";
pub const SIGN_IN: &str = "/sign-in";
pub const SIGN_OUT: &str = "/sign-out";
pub const SETUP: &str = "/setup";
pub const EVENTS: &str = "/console/events";
pub const FORMS: &str = "/console/forms";
pub const CALL: &str = "/console/call";
/// Followed by the name of an operation that makes a file.
pub const DOWNLOADS: &str = "/console/downloads";

pub fn processor(name: &str) -> String {
    format!("{QUEUE_PROCESSORS}/{}", escape(name))
}

/// One of a processor's pages.
pub(crate) fn under(name: &str, page: &str) -> String {
    format!("{}/{page}", processor(name))
}

pub(crate) fn items(processor: &str, state: ItemState) -> String {
    under(processor, &format!("{}-items", state.as_str()))
}

pub(crate) fn item(processor: &str, id: i64) -> String {
    under(processor, &format!("items/{id}"))
}

pub(crate) fn cause(processor: &str, id: i64) -> String {
    format!("{}?cause={id}", items(processor, ItemState::Broken))
}

pub(crate) fn scheduler(name: &str) -> String {
    format!("{JOB_SCHEDULERS}/{}", escape(name))
}

pub(crate) fn listener(name: &str) -> String {
    format!("{LISTENERS}/{}", escape(name))
}

pub(crate) fn arrival(listener_name: &str, id: i64) -> String {
    format!("{}/arrivals/{id}", listener(listener_name))
}

pub(crate) fn set_aside(listener_name: &str) -> String {
    format!("{}/set-aside", listener(listener_name))
}

pub fn case(id: &str) -> String {
    format!("{CASES}/{}", escape(id))
}

/// The work of `user:NAME` or `workbasket:NAME`.
pub(crate) fn work_of(holder: &str) -> String {
    with(WORK, &[("holder", holder)])
}

pub(crate) fn rule(kind: RuleKind, name: &str) -> String {
    match kind {
        RuleKind::JobScheduler => scheduler(name),
        RuleKind::Listener => listener(name),
        _ => processor(name),
    }
}

/// One of a processor's items, of a scheduler's runs, or of a listener's arrivals.
pub(crate) fn work(kind: RuleKind, name: &str, id: i64) -> String {
    match kind {
        RuleKind::JobScheduler => format!("{}?run={id}", scheduler(name)),
        RuleKind::Listener if id == 0 => listener(name),
        RuleKind::Listener => arrival(name, id),
        _ => item(name, id),
    }
}

pub fn download(operation: &str, id: i64) -> String {
    format!("{DOWNLOADS}/{operation}?id={id}")
}

pub(crate) fn trace(id: impl std::fmt::Display) -> String {
    format!("{TRACES}/{id}")
}

pub fn setup(invitation: &str) -> String {
    format!("{SETUP}?token={}", escape(invitation))
}

/// Adds to a path's query. Fields with no value are left out.
pub fn with(path: &str, fields: &[(&str, &str)]) -> String {
    fields.iter().filter(|field| !field.1.is_empty()).fold(path.to_owned(), |path, (name, value)| {
        format!("{path}{}{}={}", if path.contains('?') { '&' } else { '?' }, escape(name), escape(value))
    })
}

/// The router escapes differently on the server and in the browser, and an address must not change.
pub fn escape(text: &str) -> String {
    let pair = serde_urlencoded::to_string([("", text)]).unwrap_or_default();
    pair.trim_start_matches('=').replace('+', "%20")
}
