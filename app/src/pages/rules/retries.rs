//! The retry times that a rule's values give.

use std::time::Duration;

use backroom_model::{Retries, Span};
use leptos::prelude::*;

use crate::widgets::*;

const RETRIES_SHOWN: u32 = 8;

/// `end` is what becomes of it when its last attempt fails.
pub(crate) fn retry_times(retries: Retries, end: &str) -> AnyView {
    let span = |length: Duration| Span(Duration::from_millis(length.as_millis() as u64)).to_string();
    let mut total = Duration::ZERO;
    let row = |attempt: u32| {
        let delay = retries.delay(attempt, Duration::ZERO, 0.0)?;
        total += delay;
        Some(vec![plain((attempt + 1).to_string()), plain(span(delay)), plain(span(total))])
    };
    let rows: Vec<Vec<AnyView>> = (1..=RETRIES_SHOWN).map_while(row).collect();
    let jitter = (retries.jitter > 0.0 && !rows.is_empty())
        .then(|| format!(" Each delay may be up to {:.0}% shorter.", retries.jitter * 100.0));
    let end =
        note(format!("If attempt {} fails, {end}.{}", retries.max_attempts, jitter.unwrap_or_default()));
    let times = if rows.is_empty() {
        nothing()
    } else {
        table(&[("Attempt", "name"), ("Delay", "figure"), ("In all", "figure")], rows)
    };
    vec![times, end].into_any()
}
