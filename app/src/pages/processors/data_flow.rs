//! A processor's data flow: its stages, what holds it back, its run, charts, nodes and partitions.

use std::sync::Arc;

use backroom_model::operations::{GetChart, GetDataFlow, Operation, StartQueueProcessor, StopQueueProcessor};
use backroom_model::text::{age, cut, duration, figure, rate, thousands};
use backroom_model::{Chart, CrowdedKey, DataFlow, Event, ItemState, Lag, Limit, RuleKind, Share};
use leptos::prelude::*;

use super::LiveProcessor;
use super::stages::stages;
use crate::live::Live;
use crate::load::load;
use crate::pages::alerts::alert_callout;
use crate::paths;
use crate::visit::Console;
use crate::widgets::*;

pub(super) fn data_flow(name: &str, processor: LiveProcessor) -> AnyView {
    let name = StoredValue::new(name.to_owned());
    // The charts stand between the two halves of one reply, by their order in the style sheet.
    let flow = load(
        move || GetDataFlow { processor: name.get_value() },
        2,
        move |flow| {
            let name = name.get_value();
            let run = group("columns", vec![run(processor, &flow), events(&flow.events)]);
            let lag = flow.lag.as_ref().map_or_else(nothing, |lag| behind(&name, lag));
            vec![
                lag,
                stages(&name, processor, &flow),
                group("stack later", vec![run, by_node(&name, processor, &flow), by_partition(&name, &flow)]),
            ]
            .into_any()
        },
    );
    vec![warnings(name), flow, charts(name)].into_any()
}

fn warnings(name: StoredValue<String>) -> AnyView {
    let live = Live::get();
    let alerts = steady(move || {
        live.overview
            .read()
            .alerts
            .iter()
            .filter(|alert| {
                alert.kind.rule_kind() == Some(RuleKind::QueueProcessor)
                    && alert.rule == Some(name.get_value())
            })
            .cloned()
            .collect::<Vec<_>>()
    });
    view! { <div class="stack steady">{move || alerts.get().into_iter().map(alert_callout).collect_view()}</div> }.into_any()
}

fn behind(name: &str, lag: &Lag) -> AnyView {
    let message = match lag.catch_up_seconds {
        Some(seconds) => format!("It is behind, and will catch up in about {}.", age(seconds)),
        None => "It is behind, and is not catching up.".to_owned(),
    };
    let cure = match lag.limit {
        Limit::NoNode => Some(label(icondata_lu::LuServer, "See the nodes").leads_to(paths::NODES)),
        Limit::Halted | Limit::OneKey | Limit::Database => None,
        _ => Console::get()
            .may_operate()
            .then(|| label(icondata_lu::LuPencil, "Edit the rule").leads_to(&paths::under(name, "rule"))),
    };
    callout(Tone::Warn, message, plain(&lag.advice), cure.into_iter().collect())
}

fn run(processor: LiveProcessor, flow: &DataFlow) -> AnyView {
    let live = Live::get();
    let mut about = vec![("Status", processor.badge())];
    if let Some(run) = flow.run.clone() {
        let lasted =
            move || age((run.ended_at.unwrap_or_else(|| live.as_of()) - run.started_at).as_seconds_f64());
        about.extend([
            ("Started", time(run.started_at)),
            ("Duration", changing(move || plain(lasted()))),
            ("Records processed", plain(thousands(run.processed))),
            ("Average processing time", plain(run.average_seconds.map_or_else(|| "–".to_owned(), duration))),
        ]);
    }
    let warnings = processor.part(|processor| {
        let idle = (processor.idle_threads > 0)
            .then(|| format!("{} of its threads have no partition to run.", processor.idle_threads));
        let stopped = (!processor.stopped_on.is_empty())
            .then(|| format!("It is stopped on {}.", processor.stopped_on.join(", ")));
        idle.into_iter().chain(stopped).collect::<Vec<_>>().join(" ")
    });
    card("Run", nothing(), vec![facts(about), view! { <p class="overridden">{warnings}</p> }.into_any()])
}

fn events(events: &[Event]) -> AnyView {
    let event = |event: &Event| view! { <li>{time(event.at)} <span>{event.text.clone()} " " {event.actor.as_ref().map(|actor| text("muted", actor))}</span></li> };
    let list =
        view! { <ol class="events steady" tabindex="0">{events.iter().map(event).collect_view()}</ol> };
    card(
        "Life-cycle events",
        nothing(),
        vec![if events.is_empty() { note("It has not run yet.") } else { list.into_any() }],
    )
}

/// The backlog, the rate and the keys that crowd it.
fn load_of(name: &str, share: &Share, is_sampled: bool) -> [AnyView; 3] {
    let about =
        |count: u64| format!("{}{}", if is_sampled && count > 0 { "~" } else { "" }, thousands(count));
    let key = |CrowdedKey { key, items, is_blocked }: &CrowdedKey| {
        let state = if *is_blocked { ItemState::Blocked } else { ItemState::Ready };
        let path = paths::with(
            &paths::items(name, state),
            &[("search", &format!("key:{}", serde_json::Value::from(key.as_str())))],
        );
        link(
            &path,
            format!("{} ({}{})", cut(key, 30), about(*items), if *is_blocked { " blocked" } else { "" }),
        )
    };
    let keys = if share.keys.is_empty() {
        text("muted", "–")
    } else {
        group("buttons", share.keys.iter().map(key).collect())
    };
    [plain(about(share.backlog)), plain(rate(share.rate)), keys]
}

fn by_node(name: &str, processor: LiveProcessor, flow: &DataFlow) -> AnyView {
    let switch = |node: &str, label: Label, operation: &'static str| match Console::get().may_operate() {
        true => label
            .about(format!("on {node}"))
            .runs(operation, vec![("processor", name.to_owned()), ("node", node.to_owned())]),
        false => nothing(),
    };
    let row = |share: &Share, threads: String, switch: AnyView| {
        let first = [
            link(paths::NODES, share.node.clone().unwrap_or_default()),
            plain(threads),
            plain(share.partitions.len().to_string()),
        ];
        first.into_iter().chain(load_of(name, share, flow.is_sampled)).chain([switch]).collect()
    };
    let stopped_on = processor.get().map(|processor| processor.stopped_on).unwrap_or_default();
    let working =
        flow.nodes.iter().filter(|share| share.node.iter().all(|node| !stopped_on.contains(node))).map(
            |share| {
                let stop = switch(
                    share.node.as_deref().unwrap_or_default(),
                    label(icondata_lu::LuSquare, "Stop"),
                    StopQueueProcessor::ABOUT.name,
                );
                row(share, format!("{}/{}", share.busy_threads, share.threads), stop)
            },
        );
    let stopped = stopped_on.iter().map(|node| {
        let start = switch(node, label(icondata_lu::LuPlay, "Start"), StartQueueProcessor::ABOUT.name);
        row(&Share { node: Some(node.clone()), ..Share::default() }, "Stopped".to_owned(), start)
    });
    let rows: Vec<Vec<AnyView>> = working.chain(stopped).collect();
    let columns = [
        ("Node", "name"),
        ("Threads", "figure"),
        ("Partitions", "figure"),
        ("Backlog", "figure"),
        ("Rate", "figure"),
        ("Crowding keys", "wide"),
        ("Actions", "actions"),
    ];
    card(
        "By node",
        nothing(),
        vec![if rows.is_empty() { note("No node has it now.") } else { table(&columns, rows) }],
    )
}

fn by_partition(name: &str, flow: &DataFlow) -> AnyView {
    let row = |(number, share): (usize, &Share)| {
        let first = [plain(number.to_string()), plain(share.node.as_deref().unwrap_or("None"))];
        first.into_iter().chain(load_of(name, share, flow.is_sampled)).collect()
    };
    let columns = [
        ("Partition", "name"),
        ("Owner", ""),
        ("Backlog", "figure"),
        ("Rate", "figure"),
        ("Crowding keys", "wide"),
    ];
    let sampled = if flow.is_sampled { note("Estimated from the oldest 5,000 items.") } else { nothing() };
    card(
        "By partition",
        sampled,
        vec![group("dense", vec![table(&columns, flow.partitions.iter().enumerate().map(row).collect())])],
    )
}

fn charts(name: StoredValue<String>) -> AnyView {
    let ((range, every, choices), pointed) = (chart_range(), RwSignal::new(None));
    let plots = load(
        move || GetChart { processor: name.get_value(), range: range.get() },
        every,
        move |chart: Chart| {
            let chart = Arc::new(chart);
            let percentiles = |[p50, p95, p99]: [&'static str; 3]| {
                [(p50, "p50", "first"), (p95, "p95", "second"), (p99, "p99", "third")]
            };
            let plots = vec![
                plot(
                    "In and out",
                    &chart,
                    &[("queued", "In", "second"), ("processed", "Out", "first")],
                    rate,
                    pointed,
                ),
                plot("Backlog", &chart, &[("backlog", "Ready and blocked items", "first")], figure, pointed),
                plot("Age of the oldest item", &chart, &[("oldest", "Oldest", "first")], duration, pointed),
                plot(
                    "Failures",
                    &chart,
                    &[("failed", "Failed attempts", "warn"), ("broke", "Items broken", "bad")],
                    rate,
                    pointed,
                ),
                plot(
                    "Waiting time",
                    &chart,
                    &percentiles(["wait_p50", "wait_p95", "wait_p99"]),
                    duration,
                    pointed,
                ),
                plot(
                    "Running time",
                    &chart,
                    &percentiles(["run_p50", "run_p95", "run_p99"]),
                    duration,
                    pointed,
                ),
            ];
            vec![
                group("charts", plots),
                note("Times are UTC. A flag marks an operator's change: point at it to read it."),
            ]
            .into_any()
        },
    );
    card("Charts", choices, vec![plots])
}
