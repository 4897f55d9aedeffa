//! The first page: what needs a person now, then a tile for each area.

use backroom_model::operations::ListCauses;
use backroom_model::text::{counted, thousands};
use backroom_model::{ItemState, Overview};
use leptos::prelude::*;

use super::Place;
use super::alerts::alert_callout;
use super::items::{Progress, cause_table};
use super::processors::{items_tile, processors_tile, rate_tile};
use crate::live::Live;
use crate::load::load;
use crate::paths;
use crate::visit::Console;
use crate::widgets::*;

const MOST_ALERTS: usize = 6;

pub(crate) fn overview(_: Place) -> Option<Vec<AnyView>> {
    let live = Live::get();
    let count =
        move |value: u64, note: String, is_bad: bool| Figure { value: thousands(value), note, is_bad };
    let nodes = move || {
        let (nodes, busy) =
            (live.overview.read().nodes, live.total(|processor| processor.busy_threads.into()));
        count(nodes, format!("{} in use", counted(busy, "thread")), nodes == 0)
    };
    let alerts = move || {
        count(live.overview.read().open_alerts, "open".to_owned(), live.overview.read().open_alerts > 0)
    };
    let tiles = vec![
        processors_tile(),
        items_tile("Broken items", ItemState::Broken),
        items_tile("Ready items", ItemState::Ready),
        rate_tile(),
        tile("Job schedulers", paths::JOB_SCHEDULERS, move || {
            let overview = live.overview.read();
            count(
                overview.job_schedulers,
                format!("{} failing", thousands(overview.failing_schedulers)),
                overview.failing_schedulers > 0,
            )
        }),
        tile("Listeners", paths::LISTENERS, move || {
            let Overview { listeners, troubled_listeners: troubled, .. } = *live.overview.read();
            count(listeners, format!("{} in trouble", thousands(troubled)), troubled > 0)
        }),
        tile("Open cases", &paths::with(paths::CASES, &[("state", "open")]), move || {
            let Overview { open_cases, late_clocks, .. } = *live.overview.read();
            count(open_cases, format!("{} past", counted(late_clocks, "deadline")), late_clocks > 0)
        }),
        tile("Nodes", paths::NODES, nodes),
        tile("Alerts", paths::ALERTS, alerts),
        tile("Traces", paths::TRACES, move || {
            count(live.overview.read().running_traces, "running".to_owned(), false)
        }),
    ];
    let causes = load(
        || ListCauses { limit: Some(5), ..Default::default() },
        2,
        |page| match page.items.is_empty() {
            true => nothing(),
            false => card(
                "Largest causes of broken items",
                link(paths::BROKEN_ITEMS, "All broken items"),
                vec![cause_table(page.items, true)],
            ),
        },
    );
    Some(vec![
        page_header("Overview", Vec::new(), Vec::new()),
        trouble(),
        Progress::Open.list(None),
        group("tiles", tiles),
        tour(),
        causes,
    ])
}

fn tour() -> AnyView {
    let stops = Console::get().applications.get_value().into_iter().flat_map(|area| area.tour);
    let stops: Vec<AnyView> = stops
        .map(|stop| view! { <div>{link(&stop.path, stop.title)} {note(stop.text)}</div> }.into_any())
        .collect();
    if stops.is_empty() { nothing() } else { card("Things to try", nothing(), vec![group("fields", stops)]) }
}

fn trouble() -> AnyView {
    let live = Live::get();
    let trouble = steady(move || {
        let overview = live.overview.read();
        (
            overview.alerts.iter().take(MOST_ALERTS).cloned().collect::<Vec<_>>(),
            overview.open_alerts,
            live.total(|processor| processor.broken),
            overview.late_clocks,
        )
    });
    let content = changing(move || {
        let (alerts, open, broken, late) = trouble.get();
        let mut parts: Vec<AnyView> = alerts.into_iter().map(alert_callout).collect();
        if open > MOST_ALERTS as u64 {
            parts.push(link(paths::ALERTS, format!("All {}", counted(open, "open alert"))));
        } else if open == 0 && broken > 0 {
            let mend = label(icondata_lu::LuWrench, "Mend them").leads_to(paths::BROKEN_ITEMS);
            parts.push(callout(
                Tone::Warn,
                format!("{} broken.", counted(broken, "item")),
                plain("They stay until someone requeues or removes them."),
                vec![mend],
            ));
        } else if open == 0 && late == 0 {
            parts.push(callout(
                Tone::Good,
                "Nothing needs a person.".to_owned(),
                plain("No alert is open, and no item is broken."),
                Vec::new(),
            ));
        }
        if late > 0 {
            let see = label(icondata_lu::LuBriefcase, "See what is late").leads_to(paths::SERVICE_LEVELS);
            parts.push(callout(
                Tone::Warn,
                format!("{} passed.", counted(late, "deadline")),
                plain("The work is still open."),
                vec![see],
            ));
        }
        parts.into_any()
    });
    view! { <section class="stack steady" aria-label="Needs a person">{content}</section> }.into_any()
}
