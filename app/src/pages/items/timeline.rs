//! What has happened to an item, and what will, newest first.

use backroom_model::{ItemDetails, ItemState};
use chrono::{DateTime, Utc};
use leptos::prelude::*;

use crate::widgets::*;

#[derive(Default)]
struct Moment<'a> {
    class: &'static str,
    title: String,
    at: DateTime<Utc>,
    node: Option<&'a str>,
    error: Option<&'a str>,
    log: &'a [String],
}

pub(super) fn timeline(details: &ItemDetails) -> AnyView {
    let moment = |title: &str, at: DateTime<Utc>| Moment { title: title.to_owned(), at, ..Moment::default() };
    let mut moments = Vec::new();
    if let Some(done) = &details.processed {
        moments.push(Moment {
            class: "good",
            node: Some(&done.node),
            log: &done.log,
            ..moment("Processed", done.processed_at)
        });
    }
    moments.extend(
        details
            .running
            .iter()
            .map(|running| Moment { node: Some(&running.node), ..moment("Started", running.started_at) }),
    );
    if let Some(item) = &details.item {
        moments.extend(item.removed_at.map(|at| moment("Removed", at)));
        moments.extend(item.broken_at.map(|at| Moment { class: "bad", ..moment("Broke", at) }));
        match item.state {
            ItemState::Scheduled => moments.push(moment("Due", item.run_at)),
            ItemState::Ready if item.run_at > item.queued_at => {
                moments.push(moment("Became ready", item.run_at))
            }
            _ => {}
        }
    }
    moments.extend(details.history.iter().map(|attempt| {
        let title = if attempt.number == 0 {
            "Came back later".to_owned()
        } else {
            format!("Attempt {} failed", attempt.number)
        };
        Moment {
            class: "warn",
            node: Some(&attempt.node),
            error: Some(&attempt.error),
            log: &attempt.log,
            ..moment(&title, attempt.failed_at)
        }
    }));
    moments.extend(details.item.iter().map(|item| moment("Queued", item.queued_at)));
    view! { <ol class="timeline">{moments.into_iter().map(show).collect_view()}</ol> }.into_any()
}

fn show(Moment { class, title, at, node, error, log }: Moment<'_>) -> AnyView {
    view! {
        <li class=class>
            <strong>{title}</strong>
            <span class="muted">{time(at)} {node.map(|node| format!(" on {node}"))}</span>
            {error.map(|error| view! { <p>{error.to_owned()}</p> })}
            {(!log.is_empty()).then(|| fold("Log", vec![lines(log)]))}
        </li>
    }
    .into_any()
}
