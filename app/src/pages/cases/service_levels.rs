//! What is on time, at risk and late, and how service levels have been met.

use backroom_model::operations::{GetAttainment, ListClocks, ListServiceLevels};
use backroom_model::text::{age, figure, thousands};
use backroom_model::{ServiceLevel, Standing};
use leptos::prelude::*;

use super::clock_table;
use crate::address::Address;
use crate::load::load;
use crate::pages::Place;
use crate::paths;
use crate::visit::capital;
use crate::widgets::*;

const FIRST_RULES: &str = "[sla.prompt]
goal = { after = \"4h\", urgency = 10 }
deadline = { after = \"1d\", urgency = 20, notify = \"assignee\" }";

pub(crate) fn service_levels(_: Place) -> Option<Vec<AnyView>> {
    let levels = load(
        || ListServiceLevels { cursor: None, limit: Some(200) },
        2,
        |page| {
            if page.items.is_empty() {
                return empty(
                    "No service level yet",
                    "It gives work a goal and a deadline. Declare one, and name it as the sla of a case type, a stage, a flow or a step.",
                    FIRST_RULES,
                );
            }
            let columns = [
                ("Name", "name"),
                ("On time", "figure"),
                ("At risk", "figure"),
                ("Late", "figure"),
                ("Ended", "figure"),
                ("Met the goal", "figure"),
                ("Met the deadline", "figure"),
            ];
            group("card", vec![table(&columns, page.items.into_iter().map(row).collect())])
        },
    );
    Some(
        super::top(paths::SERVICE_LEVELS, Vec::new())
            .into_iter()
            .chain([levels, clocks(), attainment()])
            .collect(),
    )
}

fn row(level: ServiceLevel) -> Vec<AnyView> {
    let path =
        |standing: &str| paths::with(paths::SERVICE_LEVELS, &[("sla", &level.name), ("standing", standing)]);
    let running = Standing::ALL
        .into_iter()
        .zip([level.on_time, level.at_risk, level.late])
        .map(|(standing, count)| link(&path(standing.as_str()), thousands(count)));
    let ended = level.met_goal + level.met_deadline + level.missed;
    let share = |count: u64| {
        plain(
            (count * 100).checked_div(ended).map_or_else(|| "–".to_owned(), |percent| format!("{percent}%")),
        )
    };
    [link(&path(""), &level.name)]
        .into_iter()
        .chain(running)
        .chain([plain(thousands(ended)), share(level.met_goal), share(level.met_goal + level.met_deadline)])
        .collect()
}

fn clocks() -> AnyView {
    let address = Address::get();
    let standing = move || address.text("standing").parse().unwrap_or_default();
    let choices = changing(move || {
        let path = |standing: Standing| address.with(&[("standing", standing.as_str()), ("cursor", "")]);
        let all = Standing::ALL
            .map(|standing| (path(standing), plain(capital(&standing.as_str().replace('_', " ")))));
        let narrowed = address.field("sla").map_or_else(nothing, |sla| {
            link(&address.with(&[("sla", ""), ("cursor", "")]), format!("Only {sla}: show all"))
        });
        group("buttons", vec![narrowed, tabs("Standing", &path(standing()), all.into())])
    });
    let request = move || ListClocks {
        standing: standing(),
        sla: address.field("sla"),
        cursor: address.field("cursor"),
        limit: Some(20),
    };
    let list = load(request, 2, |page| match page.items.is_empty() {
        true => empty(
            "No clock to show",
            "Work is at risk once it has passed its goal, and late once it has passed its deadline.",
            "",
        ),
        false => vec![clock_table(page.items, true), pager("cursor", page.next)].into_any(),
    });
    card("Running clocks", choices, vec![list])
}

fn attainment() -> AnyView {
    let (address, (range, every, choices), pointed) = (Address::get(), chart_range(), RwSignal::new(None));
    let plots = load(
        move || GetAttainment { sla: address.field("sla"), range: range.get() },
        every,
        move |chart| {
            let chart = std::sync::Arc::new(chart);
            let share = plot(
                "Ended by the deadline",
                &chart,
                &[("percent_in_time", "Share", "first")],
                |percent| format!("{percent:.0}%"),
                pointed,
            );
            let lines = [
                ("met_goal", "By the goal", "first"),
                ("met_deadline", "By the deadline", "warn"),
                ("missed", "Missed", "bad"),
            ];
            let ended = plot("Work that ended", &chart, &lines, figure, pointed);
            vec![
                group("charts", vec![share, ended]),
                note(format!("Each point counts {}. Times are UTC.", age(chart.step.into()))),
            ]
            .into_any()
        },
    );
    card("Attainment", choices, vec![plots])
}
