//! Cases: their list, the page of one, the lists of work, and service levels.

mod details;
mod list;
mod service_levels;
mod steps;
mod work;

use backroom_model::{Clock, Standing};
use leptos::prelude::*;

pub(crate) use details::case;
pub(crate) use list::{cases, new_case};
pub(crate) use service_levels::service_levels;
pub(crate) use work::work;

use crate::paths;
use crate::widgets::*;

fn trail() -> Vec<(String, String)> {
    vec![("Cases".to_owned(), paths::CASES.to_owned())]
}

/// What the area's three pages start with.
fn top(here: &str, beside: Vec<AnyView>) -> [AnyView; 2] {
    let pages = [(paths::CASES, "Cases"), (paths::WORK, "Work"), (paths::SERVICE_LEVELS, "Service levels")];
    [
        page_header("Cases", Vec::new(), vec![group("buttons end", beside)]),
        tabs("Pages of this area", here, pages.map(|(path, label)| (path.to_owned(), plain(label))).into()),
    ]
}

fn case_link(id: &str) -> AnyView {
    link(&paths::case(id), id)
}

fn status_badge(status: &str, is_resolved: bool) -> AnyView {
    badge(if is_resolved { Tone::Good } else { Tone::Plain }, status)
}

fn standing_badge(standing: Standing) -> AnyView {
    badge([Tone::Good, Tone::Warn, Tone::Bad][standing as usize], &standing.as_str().replace('_', " "))
}

/// `user:ana` as `User ana`.
fn holder_label(holder: &str) -> String {
    crate::visit::capital(&holder.replacen(':', " ", 1))
}

fn clock_table(clocks: Vec<Clock>, names_case: bool) -> AnyView {
    let row = |clock: Clock| {
        let name = if names_case {
            vec![case_link(&clock.case), text("line muted", clock.subject)].into_any()
        } else {
            plain(clock.subject)
        };
        let times = [Some(clock.ready_at), clock.goal_at, clock.deadline_at, clock.next_at].map(maybe_time);
        [name, plain(clock.sla), standing_badge(clock.standing)].into_iter().chain(times).collect()
    };
    let columns = [
        ("What", "name"),
        ("Service level", ""),
        ("Standing", ""),
        ("Ready", "figure"),
        ("Goal", "figure"),
        ("Deadline", "figure"),
        ("Next milestone", "figure"),
    ];
    table(&columns, clocks.into_iter().map(row).collect())
}
