//! What a case is waiting for and why, and what a person can do about each of those steps.

use backroom_model::operations::*;
use backroom_model::{Case, OpenStep, StepKind};
use leptos::prelude::*;

use super::details::as_shown;
use super::holder_label;
use crate::paths;
use crate::visit::{Console, sentence};
use crate::widgets::*;

pub(super) fn waiting_for(case: &Case) -> AnyView {
    let parts = match (case.resolved_at, &case.stage) {
        (Some(_), _) => return nothing(),
        (_, None) => vec![note("It waits for a node to start it.")],
        _ => case.steps.iter().map(|step| open_step(case, step)).collect(),
    };
    card("Waiting for", nothing(), vec![group("stack steady", parts)])
}

fn open_step(case: &Case, step: &OpenStep) -> AnyView {
    let item = case.items.iter().find(|item| Some(item.id) == step.item_id);
    let is_stuck = step.kind == StepKind::Background
        && item.is_some_and(|item| matches!(item.state.as_str(), "broken" | "removed"));
    let detail = step.detail.as_deref().unwrap_or_default();
    let mut why = match (step.kind, &step.holder, item) {
        (_, Some(holder), _) => vec![
            plain(format!("An {} for ", step.kind.as_str())),
            link(&paths::work_of(holder), holder_label(holder)),
        ],
        (StepKind::Broken, ..) => {
            vec![plain(format!("{} It goes on once the data is mended", sentence(detail)))]
        }
        (StepKind::Background, _, Some(item)) => {
            let rest = if is_stuck { ". Mend that, and the case goes on" } else { "" };
            vec![
                link(&paths::item(&item.processor, item.id), format!("Item {}", item.id)),
                plain(format!(" of {} is {}{rest}", item.processor, item.state)),
            ]
        }
        _ if step.due_at.is_some() => vec![plain("A wait")],
        _ => vec![plain(format!("A wait until {detail}"))],
    };
    if let Some(at) = step.due_at.filter(|_| !step.is_ready || step.holder.is_none()) {
        why.extend([plain(if step.kind == StepKind::Wait { ", which ends " } else { ", ready " }), time(at)]);
    }
    why.extend([plain(". Opened "), time(step.opened_at), plain(".")]);
    let may_operate = Console::get().may_operate();
    why.extend((may_operate && step.holder.is_some()).then(|| reassignment(step)));
    let tone = if is_stuck || step.kind == StepKind::Broken { Tone::Bad } else { Tone::Plain };
    callout(
        tone,
        step.name.clone(),
        why.into_any(),
        if may_operate { vec![actions(as_shown(case), step, is_stuck, true)] } else { Vec::new() },
    )
}

/// `fields` name the case.
pub(super) fn actions(
    mut fields: Vec<(&'static str, String)>,
    step: &OpenStep,
    is_stuck: bool,
    takes_note: bool,
) -> AnyView {
    let about = if takes_note { step.name.clone() } else { step.case.clone() };
    let button =
        |icon, text: &str, operation| label(icon, text).about(&about).submit(("_operation", operation));
    let mut parts = match step.kind {
        StepKind::Assignment => vec![button(icondata_lu::LuCheck, "Complete", AdvanceCase::ABOUT.name)],
        StepKind::Approval => vec![
            button(icondata_lu::LuCheck, "Approve", ApproveCase::ABOUT.name),
            button(icondata_lu::LuBan, "Reject", RejectCase::ABOUT.name),
        ],
        StepKind::Wait if step.may_cancel => {
            vec![button(icondata_lu::LuPlay, "Cancel the wait", AdvanceCase::ABOUT.name)]
        }
        StepKind::Background if is_stuck => {
            vec![button(icondata_lu::LuPlay, "Pass over", AdvanceCase::ABOUT.name)]
        }
        _ => return nothing(),
    };
    if takes_note {
        // In a one-line field, Enter would press the first button, and so approve.
        parts.insert(0, editor("Add a note", field("Note", "note:optional").bare().text_area()));
    }
    fields.push(("step_id:json", step.id.to_string()));
    parts.push(hidden(fields));
    operation_form(AdvanceCase::ABOUT.name, "buttons", parts)
}

pub(super) fn reassignment(step: &OpenStep) -> AnyView {
    let fields = hidden(vec![("id", step.case.clone()), ("step_id:json", step.id.to_string())]);
    let inputs = vec![
        field("User", "user:optional").input(),
        field("Or workbasket", "workbasket:optional").input(),
        fields,
    ];
    editor(
        "Reassign",
        simple_form(ReassignCase::ABOUT.name, inputs, label(icondata_lu::LuArrowRight, "Reassign")),
    )
}
