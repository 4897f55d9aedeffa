//! Traces: starting one, the list of them, and the events of one as they arrive.

mod waterfall;

use backroom_model::operations::*;
use backroom_model::text::{counted, thousands};
use backroom_model::{AttemptOutcome, RuleKind, Trace, TraceEnd};
use leptos::prelude::*;

use super::Place;
use crate::address::Address;
use crate::load::load;
use crate::paths;
use crate::visit::{Console, capital};
use crate::widgets::*;

pub(crate) fn traces(_: Place) -> Option<Vec<AnyView>> {
    let address = Address::get();
    let list = load(
        move || ListTraces { cursor: address.field("cursor"), limit: Some(50) },
        2,
        |page| {
            let row = |trace: Trace| {
                let name = link(&paths::trace(trace.id), format!("Trace {}", trace.id));
                vec![
                    name,
                    plain(&trace.name),
                    plain(of(&trace)),
                    state(&trace),
                    plain(thousands(trace.events)),
                    plain(&trace.started_by),
                    time(trace.started_at),
                ]
            };
            let columns = [
                ("Trace", "name"),
                ("Rule", ""),
                ("Of", ""),
                ("State", ""),
                ("Events", "figure"),
                ("By", ""),
                ("Started", "figure"),
            ];
            match page.items.is_empty() {
                true => empty(
                    "No trace yet",
                    "A trace shows each attempt on every node, step by step. It is kept for seven days.",
                    "backroom trace start orders --failures-only",
                ),
                false => vec![
                    table(&columns, page.items.into_iter().map(row).collect()),
                    pager("cursor", page.next),
                ]
                .into_any(),
            }
        },
    );
    let start = if Console::get().may_operate() { start_form() } else { nothing() };
    Some(vec![page_header("Trace", Vec::new(), Vec::new()), start, card("Traces", nothing(), vec![list])])
}

fn start_form() -> AnyView {
    let inputs = vec![
        rule_choice(field("Rule", "name"), Vec::new(), true),
        field("Key", "key:optional").hint("For one key of a processor, or one file name").input(),
        field("Duration", "duration").value("10m").hint("It also stops at 10,000 events").required().input(),
    ];
    let form = view! {
        <OperationForm operation=StartTrace::ABOUT.name class="stack">
            {hidden(vec![("_then", paths::trace("{id}"))])}
            {group("fields", inputs)}
            {group("buttons", vec![label(icondata_lu::LuActivity, "Start").class("primary").button(), field("Failures only", "failures_only:json").checkbox()])}
        </OperationForm>
    };
    card("Start a trace", nothing(), vec![form.into_any()])
}

fn of(trace: &Trace) -> String {
    let key = trace.key.as_ref().map(|key| format!(" of the key \"{key}\"")).unwrap_or_default();
    format!("{}{key}", if trace.failures_only { "Failures" } else { "All attempts" })
}

fn state(trace: &Trace) -> AnyView {
    match trace.ended_by {
        None => badge(Tone::Good, "Running"),
        Some(TraceEnd::Time) => badge(Tone::Plain, "Ended"),
        Some(TraceEnd::Size) => badge(Tone::Plain, "Full"),
        Some(TraceEnd::Operator) => badge(Tone::Plain, "Stopped"),
    }
}

pub(crate) fn trace(Place { id, .. }: Place) -> Option<Vec<AnyView>> {
    let (id, address) = (id?, Address::get());
    let request = move || ListTraceEvents {
        id,
        search: address.field("search"),
        outcome: address.text("outcome").parse().ok(),
        cursor: address.field("cursor"),
        limit: Some(50),
    };
    let is_paused = Memo::new(move |_| address.field("paused").is_some());
    let every = Signal::derive(move || u32::from(!is_paused.get()));
    // An event names its item or its run, and the trace their rule.
    let events = move |kind: RuleKind, rule: String| {
        load(request, every, move |page| match page.items.is_empty() {
            true => empty(
                "No event to show",
                "Each attempt that matches appears here a second or two after it ends.",
                "",
            ),
            false => vec![
                group(
                    "waterfalls steady",
                    page.items.into_iter().map(|event| waterfall::event(event, kind, &rule)).collect(),
                ),
                pager("cursor", page.next),
            ]
            .into_any(),
        })
    };
    let events = load(move || GetTrace { id }, 0, move |trace| events(trace.kind, trace.name));
    let toolbar = changing(move || {
        let path = |outcome: &str| address.with(&[("outcome", outcome), ("cursor", "")]);
        let outcomes = [(path(""), plain("All"))].into_iter().chain(
            AttemptOutcome::ALL.map(|outcome| (path(outcome.as_str()), plain(capital(outcome.as_str())))),
        );
        let pause = match is_paused.get() {
            true => label(icondata_lu::LuPlay, "Follow").leads_to(&address.with(&[("paused", "")])),
            false => label(icondata_lu::LuPause, "Pause").leads_to(&address.with(&[("paused", "true")])),
        };
        group(
            "toolbar",
            vec![
                tabs("Outcome", &path(&address.text("outcome")), outcomes.collect()),
                group("buttons end", vec![pause]),
            ],
        )
    });
    Some(vec![
        page_header(format!("Trace {id}"), vec![("Trace".to_owned(), paths::TRACES.to_owned())], Vec::new()),
        load(move || GetTrace { id }, 1, summary),
        card(
            "Events",
            search_box("Filter", "search", "An item, a key, a node, or text", &["outcome", "paused"], false),
            vec![toolbar, events],
        ),
    ])
}

fn summary(trace: Trace) -> AnyView {
    let is_running = trace.ended_by.is_none();
    let download = label(icondata_lu::LuDownload, "Download")
        .downloads(&paths::download(ExportTrace::ABOUT.name, trace.id));
    let stop = (is_running && Console::get().may_operate()).then(|| {
        label(icondata_lu::LuSquare, "Stop")
            .runs(StopTrace::ABOUT.name, vec![("id:json", trace.id.to_string())])
    });
    let about = facts(vec![
        ("Rule", link(&paths::rule(trace.kind, &trace.name), &trace.name)),
        ("Started", time(trace.started_at)),
        (if is_running { "Ends" } else { "Ended" }, time(trace.ends_at)),
        ("By", plain(&trace.started_by)),
        ("Events", plain(thousands(trace.events))),
    ]);
    let left_out = (trace.left_out > 0).then(|| {
        let limits = "Each node keeps 250 successes and 250 failures a second, and a trace 10,000 events or 20 MB. Narrow it to a key or to failures.";
        callout(Tone::Warn, format!("It left out {}.", counted(trace.left_out, "attempt")), plain(limits), Vec::new())
    });
    let beside = group(
        "buttons spread",
        vec![state(&trace), group("buttons", [download].into_iter().chain(stop).collect())],
    );
    card(of(&trace), beside, [about].into_iter().chain(left_out).collect())
}
