//! A time relative to the database's clock, with the exact time on hover or focus.

use backroom_model::text::age;
use chrono::{DateTime, SecondsFormat, Utc};
use leptos::prelude::*;

use crate::live::Live;

pub fn time(at: DateTime<Utc>) -> AnyView {
    let live = Live::get();

    view! {
        <time tabindex="0" data-exact=exact(at) datetime=at.to_rfc3339_opts(SecondsFormat::Secs, true)>
            {move || relative((at - live.as_of()).as_seconds_f64())}
        </time>
    }
    .into_any()
}

pub(crate) fn maybe_time(at: Option<DateTime<Utc>>) -> AnyView {
    at.map_or_else(|| super::plain("–"), time)
}

pub(crate) fn exact(at: DateTime<Utc>) -> String {
    at.to_rfc3339_opts(SecondsFormat::Secs, true).replace('T', " ").replace('Z', " UTC")
}

fn relative(seconds_ahead: f64) -> String {
    match seconds_ahead {
        ..=-2.0 => format!("{} ago", age(-seconds_ahead)),
        2.0.. => format!("in {}", age(seconds_ahead)),
        _ => "now".to_owned(),
    }
}
