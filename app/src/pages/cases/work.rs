//! Worklists and workbaskets, by urgency.

use backroom_model::OpenStep;
use backroom_model::operations::{ListNotices, ListWork, ListWorklists, Operation, TakeNextWork};
use backroom_model::text::thousands;
use leptos::prelude::*;

use super::{case_link, holder_label, standing_badge, steps};
use crate::address::Address;
use crate::load::load;
use crate::pages::Place;
use crate::paths;
use crate::visit::Console;
use crate::widgets::*;

pub(crate) fn work(_: Place) -> Option<Vec<AnyView>> {
    let (address, console) = (Address::get(), Console::get());
    let own = StoredValue::new(
        console.actor.get_value().map(|actor| actor.to_string().to_lowercase()).unwrap_or_default(),
    );
    let holder =
        move || address.field("holder").map_or_else(|| own.get_value(), |holder| holder.to_lowercase());
    let next = changing(move || {
        let workbasket = holder().strip_prefix("workbasket:").map(|name| ("workbaskets.0", name.to_owned()));
        let fields = workbasket.into_iter().chain([("_then", format!("{}/{{id}}", paths::CASES))]).collect();
        if console.may_operate() {
            label(icondata_lu::LuZap, "Get next work").class("primary").runs(TakeNextWork::ABOUT.name, fields)
        } else {
            nothing()
        }
    });
    let lists = load(
        || ListWorklists { cursor: None, limit: Some(50) },
        2,
        move |page| {
            changing(move || {
                let own = own.get_value();
                let tab = |holder: &str, label: String, count: u64| {
                    (paths::work_of(holder), plain(format!("{label} · {}", thousands(count))))
                };
                let mine = tab(
                    &own,
                    "Mine".to_owned(),
                    page.items.iter().find(|list| list.holder == own).map_or(0, |list| list.count),
                );
                let others = page
                    .items
                    .iter()
                    .filter(|list| list.holder != own)
                    .map(|list| tab(&list.holder, holder_label(&list.holder), list.count));
                group(
                    "toolbar",
                    vec![tabs(
                        "Lists",
                        &paths::work_of(&holder()),
                        [mine].into_iter().chain(others).collect(),
                    )],
                )
            })
        },
    );
    let request =
        move || ListWork { holder: Some(holder()), cursor: address.field("cursor"), limit: Some(50) };
    let list = load(request, 1, |page| {
        if page.items.is_empty() {
            return empty(
                "No work here",
                "Assignments and approvals wait in a user's worklist or in a shared workbasket, the most urgent first.",
                "",
            );
        }
        let columns = [
            ("Case", "name"),
            ("Work", "wide"),
            ("Urgency", "figure"),
            ("Standing", ""),
            ("Deadline", "figure"),
            ("Actions", "actions"),
        ];
        group(
            "card",
            vec![table(&columns, page.items.into_iter().map(row).collect()), pager("cursor", page.next)],
        )
    });
    let request =
        move || ListNotices { holder: Some(holder()), cursor: address.field("notices"), limit: Some(10) };
    let notices = load(request, 2, |page| {
        let rows: Vec<_> = page
            .items
            .into_iter()
            .map(|notice| vec![case_link(&notice.case), plain(notice.text), time(notice.at)])
            .collect();
        let columns = [("Case", "name"), ("Notice", "wide"), ("When", "figure")];
        if rows.is_empty() {
            nothing()
        } else {
            card("Notices", nothing(), vec![table(&columns, rows), pager("notices", page.next)])
        }
    });
    Some(super::top(paths::WORK, vec![next]).into_iter().chain([lists, list, notices]).collect())
}

fn row(step: OpenStep) -> Vec<AnyView> {
    let may_operate = Console::get().may_operate();
    let standing = match (step.due_at.filter(|_| !step.is_ready), step.standing) {
        (Some(at), _) => vec![badge(Tone::Waiting, "Not ready"), plain(" until "), time(at)].into_any(),
        (None, standing) => standing.map_or_else(|| plain("–"), standing_badge),
    };
    vec![
        case_link(&step.case),
        vec![plain(&step.name), if may_operate { steps::reassignment(&step) } else { nothing() }].into_any(),
        plain(step.urgency.to_string()),
        standing,
        maybe_time(step.deadline_at),
        if may_operate {
            steps::actions(vec![("id", step.case.clone())], &step, false, false)
        } else {
            nothing()
        },
    ]
}
