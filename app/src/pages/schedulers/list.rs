//! The list of job schedulers.

use backroom_model::operations::ListJobSchedulers;
use backroom_model::text::{cut, duration};
use backroom_model::{JobScheduler, Permission, RecentRun, RunStatus};
use leptos::prelude::*;

use super::{controls, state_of, tone_of};
use crate::address::Address;
use crate::load::load;
use crate::pages::Place;
use crate::paths;
use crate::visit::Console;
use crate::widgets::*;

const FIRST_RULES: &str = "[activity.tidy]
sql = \"delete from carts where changed_at < backroom.due_at() - interval '30 days'\"

[job_scheduler.nightly]
activity = \"tidy\"
schedule = { frequency = \"daily\", local_time = \"02:30\", zone = \"Europe/Paris\" }";

/// What the list and the timeline both start with.
pub(super) fn top(here: &str) -> Vec<AnyView> {
    let mut beside = vec![search_box("Filter", "filter", "Filter", &["range"], true)];
    if Console::get().may(Permission::Administer) {
        beside.push(label(icondata_lu::LuPlus, "New scheduler").leads_to(paths::NEW_JOB_SCHEDULER));
    }
    let pages = [(paths::JOB_SCHEDULERS, "Schedulers"), (paths::SCHEDULE_TIMELINE, "Timeline")]
        .map(|(path, label)| (path.to_owned(), plain(label)));
    vec![
        page_header("Job schedulers", Vec::new(), vec![group("buttons end", beside)]),
        tabs("Pages of this area", here, pages.into()),
    ]
}

pub(crate) fn job_schedulers(_: Place) -> Option<Vec<AnyView>> {
    let address = Address::get();
    let request = move || ListJobSchedulers {
        search: address.field("filter"),
        cursor: address.field("cursor"),
        limit: Some(50),
    };
    let list = load(request, 1, move |page| match (page.items.is_empty(), address.field("filter")) {
        (true, Some(_)) => empty(
            "Nothing matches the filter",
            "It takes words, and is:failing, is:disabled or is:running.",
            "",
        ),
        (true, None) => empty(
            "No job scheduler yet",
            "It runs an activity on a schedule. Declare one in a rules file, and run backroom apply rules.toml.",
            FIRST_RULES,
        ),
        _ => {
            let columns = [
                ("Name", "name"),
                ("State", ""),
                ("Next run", "figure"),
                ("Last result", ""),
                ("Took", "figure"),
                ("Recent runs", ""),
                ("Actions", "actions"),
            ];
            group(
                "card rules",
                vec![table(&columns, page.items.into_iter().map(row).collect()), pager("cursor", page.next)],
            )
        }
    });
    Some(top(paths::JOB_SCHEDULERS).into_iter().chain([list]).collect())
}

fn row(scheduler: JobScheduler) -> Vec<AnyView> {
    let last = scheduler.last_result();
    let error = last.filter(|run| tone_of(run.status) == Tone::Bad).and_then(|run| run.error.as_deref());
    let name = vec![
        link(&paths::scheduler(&scheduler.name), &scheduler.name),
        text("line muted", &scheduler.description),
        error.map_or_else(nothing, |error| text("line muted trouble", cut(error, 120))),
    ];
    vec![
        name.into_any(),
        state_of(&scheduler),
        maybe_time(scheduler.next_run_at),
        last.map_or_else(|| plain("–"), |run| badge(tone_of(run.status), run.status.as_str())),
        plain(last.and_then(|run| run.seconds).map_or_else(|| "–".to_owned(), duration)),
        strip(&scheduler.recent),
        controls::in_row(&scheduler),
    ]
}

fn strip(recent: &[RecentRun]) -> AnyView {
    let count = |status: RunStatus| {
        Some(recent.iter().filter(|run| run.status == status).count())
            .filter(|count| *count > 0)
            .map(|count| format!("{count} {}", status.as_str()))
    };
    let counts: Vec<String> = RunStatus::ALL.into_iter().filter_map(count).collect();
    let mark = |run: &RecentRun| view! { <span class=tone_of(run.status).class() title=format!("{}: {}", exact(run.due_at), run.status.as_str())></span> };
    let name = if counts.is_empty() { "No run yet".to_owned() } else { counts.join(", ") };
    view! { <span class="strip" role="img" aria-label=name>{recent.iter().rev().map(mark).collect_view()}</span> }.into_any()
}
