//! Job schedulers: their list and timeline, and the pages of one.

mod controls;
mod list;
mod rule_form;
mod runs;
mod schedule_form;
mod timeline;

use backroom_model::operations::GetJobScheduler;
use backroom_model::text::counted;
use backroom_model::{JobScheduler, JobSchedulerState, RunStatus};
use leptos::prelude::*;

pub(crate) use list::job_schedulers;
pub(crate) use rule_form::new_job_scheduler;
pub(crate) use timeline::schedule_timeline;

use super::Place;
use super::rules::shown;
use crate::load::load;
use crate::paths;
use crate::widgets::*;

fn trail() -> Vec<(String, String)> {
    vec![("Job schedulers".to_owned(), paths::JOB_SCHEDULERS.to_owned())]
}

pub(crate) fn job_scheduler(Place { name, tab, .. }: Place) -> Option<Vec<AnyView>> {
    let content = match tab.as_str() {
        "" => runs::runs(&name),
        "rule" => rule_form::edit_rule(&name),
        _ => return None,
    };
    let (header, pages) = (
        page_header(&name, trail(), Vec::new()),
        area_tabs(&paths::scheduler(&name), &tab, &[("", "Runs"), ("rule", "Rule")]),
    );
    Some(vec![header, load(move || GetJobScheduler { scheduler: name.clone() }, 1, summary), pages, content])
}

fn summary(scheduler: JobScheduler) -> AnyView {
    let (succeeded, failed) = scheduler.results.unwrap_or_default();
    let success = match (succeeded * 100).checked_div(succeeded + failed) {
        Some(percent) => format!("{percent}% of {}", counted(succeeded + failed, "run")),
        None => "No run has ended".to_owned(),
    };
    let [activity, runs_on, node_type, description] =
        ["activity", "runs_on", "node_type", "description"].map(|key| shown(&scheduler.rule[key]));
    let about = facts(vec![
        ("Next run", maybe_time(scheduler.next_run_at)),
        ("Success rate", plain(success)),
        ("Activity", plain(activity)),
        ("Runs on", plain(format!("{} {node_type} node", if runs_on == "all" { "Each" } else { "One" }))),
    ]);
    let lacking = (scheduler.state == JobSchedulerState::NoNode)
        .then(|| text("trouble", format!("No working {node_type} node has its activity.")));
    let parts = (!description.is_empty())
        .then(|| note(description))
        .into_iter()
        .chain([about])
        .chain(lacking)
        .collect();
    card(
        &scheduler.description,
        group("buttons spread", vec![state_of(&scheduler), controls::in_header(&scheduler)]),
        parts,
    )
}

fn state_of(scheduler: &JobScheduler) -> AnyView {
    match scheduler.state {
        JobSchedulerState::NoNode => badge(Tone::Bad, "No node"),
        JobSchedulerState::Disabled => badge(Tone::Waiting, "Disabled"),
        _ if !scheduler.running.is_empty() => badge(Tone::Good, "Running"),
        JobSchedulerState::Enabled => badge(Tone::Good, "Enabled"),
        JobSchedulerState::Ended => badge(Tone::Plain, "Ended"),
    }
}

fn tone_of(status: RunStatus) -> Tone {
    match status {
        RunStatus::Succeeded => Tone::Good,
        RunStatus::Failed | RunStatus::Lost => Tone::Bad,
        RunStatus::Skipped | RunStatus::Missed | RunStatus::Cancelled => Tone::Warn,
        RunStatus::Waiting | RunStatus::Running => Tone::Plain,
    }
}
