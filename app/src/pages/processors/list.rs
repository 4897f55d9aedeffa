//! The list of queue processors: totals, and a live row for each.

use backroom_model::operations::{Operation, StartTrace};
use backroom_model::{ItemState, Permission, QueueProcessor};
use leptos::prelude::*;

use super::row::row;
use super::{controls, items_tile, processors_tile, rate_tile};
use crate::address::Address;
use crate::live::Live;
use crate::pages::Place;
use crate::paths;
use crate::visit::Console;
use crate::widgets::*;

const PAGE: usize = 100;
const FIRST_RULES: &str = "[activity.record-order]
sql = \"insert into orders (data) values ($1)\"

[queue_processor.orders]
activity = \"record-order\"";

/// Each column's heading, its name in the address, and what it sorts by, largest first.
type Column = (&'static str, &'static str, fn(&QueueProcessor) -> f64);

const COLUMNS: [Column; 9] = [
    ("Name", "", |_| 0.0),
    ("State", "state", |processor| (processor.state as u8).into()),
    ("Threads", "threads", |processor| processor.busy_threads.into()),
    ("Ready", "ready", |processor| processor.ready as f64),
    ("Oldest", "oldest", |processor| processor.oldest_ready_seconds.unwrap_or(0.0)),
    ("Scheduled", "scheduled", |processor| processor.scheduled as f64),
    ("Blocked", "blocked", |processor| processor.blocked as f64),
    ("Broken", "broken", |processor| processor.broken as f64),
    ("Last 5 min", "rate", |processor| processor.rate),
];

pub(crate) fn queue_processors(_: Place) -> Option<Vec<AnyView>> {
    let live = Live::get();
    let mut beside = vec![search_box("Filter", "filter", "Filter", &["sort"], true)];
    if Console::get().may(Permission::Administer) {
        beside.push(label(icondata_lu::LuPlus, "New processor").leads_to(paths::NEW_QUEUE_PROCESSOR));
    }
    let has_none = Memo::new(move |_| live.total(|_| 1) <= 1);
    let lesson = "Declare one in a rules file, and run backroom apply rules.toml. It appears here at once.";
    Some(vec![
        page_header("Queue processors", Vec::new(), vec![group("buttons end", beside)]),
        group(
            "tiles",
            vec![
                processors_tile(),
                items_tile("Broken items", ItemState::Broken),
                items_tile("Ready items", ItemState::Ready),
                rate_tile(),
            ],
        ),
        listing(),
        changing(move || {
            if has_none.get() {
                empty("No queue processors of your own yet", lesson, FIRST_RULES)
            } else {
                nothing()
            }
        }),
    ])
}

fn listing() -> AnyView {
    let (live, address) = (Live::get(), Address::get());
    // The rows and their order are settled when the address or the set of processors changes, so none jumps.
    let total = Memo::new(move |_| live.total(|_| 1));
    let matching = Memo::new(move |_| {
        // Reading it, unlike tracking it, makes it follow the figures.
        total.get();
        let (filter, sort) = (address.text("filter").to_lowercase(), address.text("sort"));
        let (_, _, size) = COLUMNS.into_iter().find(|column| column.1 == sort).unwrap_or(COLUMNS[0]);
        let mut matching: Vec<(f64, String)> = untrack(|| {
            live.processors(|all| {
                all.iter()
                    .filter(|processor| matches(processor, &filter))
                    .map(|processor| (size(processor), processor.name.clone()))
                    .collect()
            })
        });
        matching.sort_by(|a, b| b.0.total_cmp(&a.0));
        matching.into_iter().map(|(_, name)| name).collect::<Vec<_>>()
    });
    let from = move || address.text("from").parse().unwrap_or(0_usize).min(1000);
    let names = Memo::new(move |_| matching.get().into_iter().skip(from()).take(PAGE).collect::<Vec<_>>());
    let selection = Console::get().may_operate().then(|| Selection::new("processor:each", names.into()));
    let foot = changing(move || {
        let is_cut = live.overview.read_untracked().queue_processors.next.is_some();
        let lesson =
            "It takes words, and is:broken, is:ready, is:scheduled, is:blocked, is:busy or is:overridden.";
        vec![
            if names.read().is_empty() { empty("Nothing matches the filter", lesson, "") } else { nothing() },
            pager("from", (from() + PAGE < matching.read().len()).then(|| (from() + PAGE).to_string())),
            if is_cut {
                group(
                    "pager",
                    vec![note("These are the first 1,000. The API and the command line list them all.")],
                )
            } else {
                nothing()
            },
        ]
        .into_any()
    });
    view! {
        <div class="card">
            {selection.map(toolbar)}
            <table class="processors" class:selectable=selection.is_some()>
                <thead>
                    <tr>
                        {selection.map(|_| view! { <th scope="col"><span class="unseen">"Select"</span></th> })}
                        {COLUMNS.map(heading)}
                        <th scope="col"><span class="unseen">"Actions"</span></th>
                    </tr>
                </thead>
                <tbody><For each=move || names.get() key=String::clone children=move |name| row(name, selection) /></tbody>
            </table>
            {foot}
        </div>
    }
    .into_any()
}

fn heading((label, name, _): Column) -> AnyView {
    let (console, address) = (Console::get(), Address::get());
    let order = move || {
        (address.text("sort") == name).then_some(if name.is_empty() { "ascending" } else { "descending" })
    };
    view! {
        <th scope="col" class:figure=!matches!(name, "" | "state") aria-sort=order>
            <a href=move || console.url(&address.with(&[("sort", name), ("from", "")]))>{label}</a>
        </th>
    }
    .into_any()
}

fn toolbar(selection: Selection) -> AnyView {
    let switches = controls::switches()
        .map(|(label, operation)| label.about("selected").submit(("_operation", operation)));
    let trace = label(icondata_lu::LuActivity, "Trace").about("selected").submit(("_then", paths::TRACES));
    view! {
        <OperationForm operation=StartTrace::ABOUT.name id=Selection::FORM class="toolbar">
            {hidden(vec![("processor:each", String::new())])}
            {selection.controls(switches.into_iter().chain([trace]).collect())}
        </OperationForm>
    }
    .into_any()
}

/// Whether a processor meets every word of a filter that is in lower case.
fn matches(processor: &QueueProcessor, filter: &str) -> bool {
    let rule = &processor.rule;
    let texts = [
        Some(&*processor.name),
        rule.description.as_deref(),
        rule.group.as_deref(),
        Some(processor.state.label()),
    ];
    filter.split_whitespace().all(|word| match word.strip_prefix("is:") {
        Some("busy") => processor.rate > 0.0 || processor.busy_threads > 0,
        Some("overridden") => !processor.overrides.is_empty(),
        Some(state) => state.parse().is_ok_and(|state| processor.count(state) > 0),
        None => texts.iter().flatten().any(|text| text.to_lowercase().contains(word)),
    })
}
