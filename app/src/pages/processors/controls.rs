//! The buttons that switch and trace a processor, for those who may.

use backroom_model::QueueProcessorState;
use backroom_model::operations::*;
use leptos::prelude::*;

use super::LiveProcessor;
use crate::paths;
use crate::visit::Console;
use crate::widgets::*;

pub(super) fn switches() -> [(Label, &'static str); 4] {
    [
        (label(icondata_lu::LuPlay, "Enable"), EnableQueueProcessor::ABOUT.name),
        (label(icondata_lu::LuPause, "Disable"), DisableQueueProcessor::ABOUT.name),
        (label(icondata_lu::LuPlay, "Start"), StartQueueProcessor::ABOUT.name),
        (label(icondata_lu::LuSquare, "Stop"), StopQueueProcessor::ABOUT.name),
    ]
}

/// The switch that is most likely wanted, and the other that applies.
fn for_state(name: &str, processor: LiveProcessor) -> [AnyView; 2] {
    let state = processor.part(|processor| Some(processor.state));
    [0, 1].map(|choice| {
        let name = name.to_owned();
        changing(move || {
            let [enable, disable, start, stop] = switches();
            let both = match state.get() {
                None | Some(QueueProcessorState::Dropped) => [None, None],
                Some(QueueProcessorState::Disabled) => [Some(enable), None],
                Some(QueueProcessorState::Stopped) => [Some(start), Some(disable)],
                Some(_) => [Some(disable), Some(stop)],
            };
            let run = |(label, operation): (Label, &'static str)| {
                label.class("switch").about(&name).runs(operation, vec![("processor", name.clone())])
            };
            both[choice].clone().map_or_else(nothing, run)
        })
    })
}

fn trace(name: &str) -> AnyView {
    label(icondata_lu::LuActivity, "Trace")
        .about(name)
        .runs(StartTrace::ABOUT.name, vec![("name", name.to_owned()), ("_then", paths::trace("{id}"))])
}

fn queue(name: &str) -> AnyView {
    label(icondata_lu::LuPlus, "Queue an item").leads_to(&paths::under(name, "new-item"))
}

pub(super) fn in_header(name: &str, processor: LiveProcessor) -> AnyView {
    if !Console::get().may_operate() {
        return nothing();
    }
    let (is_there, name) =
        (processor.part(|processor| processor.state != QueueProcessorState::Dropped), name.to_owned());
    changing(move || match is_there.get() {
        true => untrack(|| {
            group(
                "buttons end",
                [queue(&name), trace(&name)]
                    .into_iter()
                    .chain(for_state(&name, processor).into_iter().rev())
                    .collect(),
            )
        }),
        false => nothing(),
    })
}

pub(super) fn in_row(name: &str, processor: LiveProcessor) -> AnyView {
    if !Console::get().may_operate() {
        return nothing();
    }
    let [first, second] = for_state(name, processor);
    let flow = label(icondata_lu::LuWorkflow, "View data flow").leads_to(&paths::processor(name));
    let edit = label(icondata_lu::LuPencil, "Edit").leads_to(&paths::under(name, "rule"));
    group(
        "buttons",
        vec![first, menu(format!("More for {name}"), vec![flow, trace(name), second, edit, queue(name)])],
    )
}
