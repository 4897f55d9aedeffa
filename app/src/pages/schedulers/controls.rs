//! The buttons that steer a scheduler, for those who may.

use backroom_model::operations::*;
use backroom_model::{JobScheduler, JobSchedulerState, RuleKind};
use leptos::prelude::*;

use crate::paths;
use crate::visit::Console;
use crate::widgets::*;

/// Run now, its switch, and trace.
fn buttons(scheduler: &JobScheduler) -> [AnyView; 3] {
    let name = &scheduler.name;
    let on = |icon, text: &str, operation: &'static str| {
        label(icon, text).class("switch").about(name).runs(operation, vec![("scheduler", name.clone())])
    };
    [
        on(icondata_lu::LuZap, "Run now", RunJobScheduler::ABOUT.name),
        match scheduler.state {
            JobSchedulerState::Disabled => on(icondata_lu::LuPlay, "Enable", EnableJobScheduler::ABOUT.name),
            _ => on(icondata_lu::LuPause, "Disable", DisableJobScheduler::ABOUT.name),
        },
        trace_button(RuleKind::JobScheduler, name),
    ]
}

/// Cancels one run, or all that are waiting or going on.
pub(super) fn cancel(name: &str, id: Option<i64>) -> AnyView {
    let (about, id) = id.map_or_else(
        || (format!("the runs of {name}"), "null".to_owned()),
        |id| (format!("run {id}"), id.to_string()),
    );
    label(icondata_lu::LuBan, "Cancel")
        .about(about)
        .runs(CancelRuns::ABOUT.name, vec![("scheduler", name.to_owned()), ("id:json", id)])
}

pub(super) fn in_header(scheduler: &JobScheduler) -> AnyView {
    if !Console::get().may_operate() {
        return nothing();
    }
    let [run, switch, trace] = buttons(scheduler);
    group("buttons", vec![run, trace, switch])
}

pub(super) fn in_row(scheduler: &JobScheduler) -> AnyView {
    if !Console::get().may_operate() {
        return nothing();
    }
    let ([run, switch, trace], name) = (buttons(scheduler), &scheduler.name);
    let cancel = if scheduler.running.is_empty() { nothing() } else { cancel(name, None) };
    let edit = label(icondata_lu::LuPencil, "Edit").leads_to(&format!("{}/rule", paths::scheduler(name)));
    group("buttons", vec![run, menu(format!("More for {name}"), vec![switch, trace, edit, cancel])])
}
