//! A scheduler's runs: how long they took, and each with its node, its errors and its log.

use backroom_model::operations::ListRuns;
use backroom_model::text::duration;
use backroom_model::{FailedAttempt, JobRun, RunStatus};
use leptos::prelude::*;

use super::{controls, tone_of};
use crate::address::Address;
use crate::load::load;
use crate::visit::{Console, capital};
use crate::widgets::*;

pub(super) fn runs(name: &str) -> AnyView {
    let (address, name) = (Address::get(), StoredValue::new(name.to_owned()));
    let request = move || ListRuns {
        scheduler: name.get_value(),
        id: address.text("run").parse().ok(),
        node: address.field("node"),
        status: address.text("status").parse().ok(),
        cursor: address.field("cursor"),
        limit: Some(50),
    };
    let list = load(request, 1, move |page| match page.items.is_empty() {
        true => {
            empty("No run to show", "Each due time gets a run here, even one that is skipped or missed.", "")
        }
        false => {
            let columns = [
                ("Run", "name"),
                ("Due", "figure"),
                ("Result", ""),
                ("Node", ""),
                ("Took", "figure"),
                ("Details", "wide"),
                ("Actions", "actions"),
            ];
            let chart = durations(&page.items);
            vec![
                chart,
                table(&columns, page.items.into_iter().map(|run| row(&name.get_value(), run)).collect()),
                pager("cursor", page.next),
            ]
            .into_any()
        }
    });
    let choices = changing(move || {
        let path = |status: &str| address.with(&[("status", status), ("cursor", ""), ("run", "")]);
        let statuses = [RunStatus::Failed, RunStatus::Skipped, RunStatus::Missed]
            .map(|status| (path(status.as_str()), plain(capital(status.as_str()))));
        let narrowed = address
            .field("node")
            .or_else(|| address.field("run"))
            .map(|_| link(&address.path.get(), "All runs"));
        group(
            "buttons",
            narrowed
                .into_iter()
                .chain([tabs(
                    "Result",
                    &path(&address.text("status")),
                    [(path(""), plain("All"))].into_iter().chain(statuses).collect(),
                )])
                .collect(),
        )
    });
    card("Runs", choices, vec![list])
}

fn durations(runs: &[JobRun]) -> AnyView {
    let bar = |run: &JobRun| {
        Some(Bar {
            value: run.seconds?,
            class: tone_of(run.status).class(),
            place: exact(run.due_at),
            note: run.status.as_str(),
        })
    };
    let all: Vec<Bar> = runs.iter().rev().filter_map(bar).collect();
    if all.len() < 2 { nothing() } else { bars("Durations", all, duration) }
}

fn row(scheduler: &str, run: JobRun) -> Vec<AnyView> {
    let (address, is_open) = (Address::get(), matches!(run.status, RunStatus::Waiting | RunStatus::Running));
    let mut details =
        Vec::from_iter(run.started_by.map(|actor| text("line muted", format!("Asked for by {actor}"))));
    match (run.status, run.starts_at) {
        (RunStatus::Waiting, None) => details.push(text("line", "It waits for an earlier run.")),
        (RunStatus::Waiting, Some(at)) if !run.history.is_empty() => {
            details.extend([plain("It is tried again "), time(at), plain(".")])
        }
        (RunStatus::Waiting, Some(_)) => details.push(text("line", "It waits for a node.")),
        _ => {}
    }
    details.extend(
        run.error.filter(|_| run.status != RunStatus::Running).map(|error| text("line", capital(&error))),
    );
    details.extend((!run.log.is_empty() && !is_open).then(|| fold("Log", vec![lines(&run.log)])));
    details.extend(
        (!run.history.is_empty())
            .then(|| fold("Earlier attempts", run.history.into_iter().flat_map(attempt).collect())),
    );
    let took = match (run.seconds, run.started_at.filter(|_| run.status == RunStatus::Running)) {
        (_, Some(at)) => vec![plain("began "), time(at)].into_any(),
        (seconds, None) => plain(seconds.map_or_else(|| "–".to_owned(), duration)),
    };
    vec![
        plain(run.id.to_string()),
        time(run.due_at),
        badge(tone_of(run.status), run.status.as_str()),
        run.node
            .map_or_else(|| plain("–"), |node| link(&address.with(&[("node", &node), ("cursor", "")]), node)),
        took,
        if details.is_empty() { plain("–") } else { details.into_any() },
        if is_open && Console::get().may_operate() {
            controls::cancel(scheduler, Some(run.id))
        } else {
            nothing()
        },
    ]
}

fn attempt(FailedAttempt { failed_at, node, error, log, .. }: FailedAttempt) -> [AnyView; 3] {
    [
        time(failed_at),
        text("line", format!("On {node}: {error}")),
        if log.is_empty() { nothing() } else { lines(&log) },
    ]
}
