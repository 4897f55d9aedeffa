//! The form of a scheduler's rule: for a new one, and for overriding one that is declared.

use backroom_model::operations::*;
use backroom_model::{JobScheduler, JobSchedulerRule, Permission, Retries};
use leptos::prelude::*;
use serde_json::Value;

use super::schedule_form::{next_runs, schedule_fields};
use crate::load::load;
use crate::pages::Place;
use crate::pages::rules::*;
use crate::visit::Console;
use crate::widgets::*;
use crate::{forms, paths};

const KIND: Kind = Kind {
    name_field: "scheduler",
    list: paths::JOB_SCHEDULERS,
    operations: [
        CreateJobScheduler::ABOUT.name,
        OverrideJobScheduler::ABOUT.name,
        ResetJobScheduler::ABOUT.name,
        DropJobScheduler::ABOUT.name,
    ],
    dropping: "It runs no more, and leaves the list. A run that has started goes on.",
};

const SECTIONS: [Section; 3] = [
    (
        "Running",
        &[
            ("parameters", ":json", "The activity's payload, as JSON", &[]),
            NODE_TYPE,
            ("runs_on", "", "One of those nodes, or each", &["one", "all"]),
            ("overlap", "", "If the last run has not ended", &["skip", "wait", "alongside"]),
            ("missed", "", "Runs that were due with no node up", &["once", "skip", "each"]),
            ("max_backlog", ":value", "Runs that may wait or go on beside the first", &[]),
            ("timeout", ":optional", "For an attempt, if limited", &[]),
        ],
    ),
    ("Failing", &[MAX_ATTEMPTS, INITIAL_DELAY, DELAY_FACTOR, MAX_DELAY, JITTER]),
    ("About", &[DESCRIPTION, GROUP, ("history_runs", ":value", "Runs to remember", &[])]),
];

pub(super) fn edit_rule(name: &str) -> AnyView {
    let name = name.to_owned();
    load(move || GetJobScheduler { scheduler: name.clone() }, 0, editor)
}

fn editor(JobScheduler { name, rule, overrides, rule_set, .. }: JobScheduler) -> AnyView {
    let keys = [schedule_fields("values", &rule["schedule"])]
        .into_iter()
        .chain(sections("values", &SECTIONS, &rule, Some(&overrides)))
        .collect();
    let form = KIND.editor(&name, rule_set, true, keys);
    vec![KIND.overrides(&name, overrides), previewed(form, "values", rule)].into_any()
}

pub(crate) fn new_job_scheduler(_: Place) -> Option<Vec<AnyView>> {
    let mut rule = forms::as_value(&JobSchedulerRule::default());
    rule["schedule"] = serde_json::json!({ "frequency": "daily", "local_time": "09:00" });
    let keys = [schedule_fields("rule", &rule["schedule"])]
        .into_iter()
        .chain(sections("rule", &SECTIONS, &rule, None))
        .collect();
    let form = match Console::get().may(Permission::Administer) {
        true => previewed(KIND.creator(keys), "rule", rule),
        false => note("Only an administrator may create a job scheduler."),
    };
    Some(vec![page_header("New job scheduler", super::trail(), Vec::new()), form])
}

/// `place` is where the form's request has the rule's keys.
fn previewed(form: AnyView, place: &'static str, rule: Value) -> AnyView {
    let draft = RwSignal::new(rule);
    let follow = move |mut fields: Vec<(String, String)>| {
        // Half-typed parameters must not hide the rest.
        fields.retain(|(name, _)| !name.starts_with("_was.") && !name.ends_with(":json"));
        let request = forms::requests(&fields)
            .ok()
            .and_then(|requests| serde_json::from_str::<Value>(requests.first()?).ok());
        request.into_iter().for_each(|mut request| draft.set(request[place].take()));
    };
    let retries = changing(move || {
        crate::reply::read::<Retries>(&draft.read().to_string())
            .map_or_else(|_| nothing(), |retries| retry_times(retries, "the run has failed"))
    });
    with_preview(
        form,
        vec![next_runs(Signal::derive(move || draft.read()["schedule"].to_string())), retries],
        Callback::new(follow),
    )
}
