//! Queueing one item by hand.

use backroom_model::operations::{Enqueue, Operation};
use backroom_model::{QueueProcessorRule, When};
use leptos::prelude::*;

use super::LiveProcessor;
use crate::paths;
use crate::visit::Console;
use crate::widgets::*;

pub(super) fn queue_item(name: &str, processor: LiveProcessor) -> AnyView {
    if !Console::get().may_operate() {
        return note("Your role may not queue items.");
    }
    let is_delayed = processor.get().is_some_and(|processor| processor.rule.when == When::Delayed);
    let time = field("Run at", "items.0.run_at:optional").example("2030-01-31T09:00:00Z");
    let mut options = vec![
        field("Key", "items.0.key:optional")
            .hint("Items with the same key run one at a time, in order.")
            .input(),
        if is_delayed { time.required() } else { time.hint("Leave it empty to run it now.") }.input(),
        field("Priority", "items.0.priority").value("normal").choice(&["high", "normal", "low"]),
    ];
    if name == QueueProcessorRule::STANDARD {
        options.insert(
            0,
            field("Activity", "items.0.activity").hint("One with allow_by_name = true.").required().input(),
        );
    }
    let fields = hidden(vec![("processor", name.to_owned()), ("_then", paths::under(name, "items/{id}"))]);
    let form = view! {
        <OperationForm operation=Enqueue::ABOUT.name class="stack">
            {fields}
            {field("Payload", "items.0.payload:json").value("{}").required().text_area()}
            {group("fields", options)}
            {group("buttons", vec![label(icondata_lu::LuPlus, "Queue it").class("primary").button(), note("It runs as any other item does, with real effects.")])}
        </OperationForm>
    };
    card("Queue an item", nothing(), vec![form.into_any()])
}
