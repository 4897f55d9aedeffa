//! Queue processors: their list, and the pages of one.

mod controls;
mod data_flow;
mod list;
mod live_processor;
mod queue_item;
mod row;
mod rule_form;
mod rule_preview;
mod stages;
mod tiles;

use backroom_model::operations::GetQueueProcessor;
use backroom_model::text::counted;
use backroom_model::{ItemState, QueueProcessor, QueueProcessorState, When};
use leptos::prelude::*;

pub(crate) use list::queue_processors;
pub(super) use live_processor::LiveProcessor;
pub(crate) use rule_form::new_queue_processor;
pub(super) use tiles::{items_tile, processors_tile, rate_tile};

use super::{Place, afresh, items};
use crate::load::load;
use crate::paths;
use crate::visit::{capital, sentence};
use crate::widgets::*;

pub(super) fn trail() -> Vec<(String, String)> {
    vec![("Queue processors".to_owned(), paths::QUEUE_PROCESSORS.to_owned())]
}

pub(crate) fn queue_processor(Place { name, tab, .. }: Place) -> Option<Vec<AnyView>> {
    let state = tab.strip_suffix("-items").and_then(|state| state.parse::<ItemState>().ok());
    let content: fn(&str, LiveProcessor) -> AnyView = match tab.as_str() {
        "" => data_flow::data_flow,
        "processed-items" => |name, _| items::processed(name),
        "rule" => rule_form::edit_rule,
        "new-item" => queue_item::queue_item,
        _ => state.map(|_| |_: &str, _| nothing())?,
    };
    let here = if tab.is_empty() { paths::processor(&name) } else { paths::under(&name, &tab) };
    let (processor, title) = (LiveProcessor::named(&name), name.clone());
    let body = move |processor: LiveProcessor, name: &str| {
        let content =
            state.map_or_else(|| content(name, processor), |state| items::list(Some(name.to_owned()), state));
        view! {
            <p class="lead muted">{processor.part(describe)}</p>
            {changing(move || halted(processor))}
            {tab_bar(name, processor, &here)}
            {content}
        }
        .into_any()
    };
    let body = std::sync::Arc::new(body);
    // It is not among those that are live if it is unknown, or is not one of the first thousand.
    let body = afresh(processor.part(|_| true), move |is_live| {
        let (body, name) = (body.clone(), name.clone());
        if is_live {
            return body(processor, &name);
        }
        load(
            move || GetQueueProcessor { processor: name.clone() },
            0,
            move |found| body(LiveProcessor::fixed(found.clone()), &found.name),
        )
    });
    Some(vec![
        page_header(&title, trail(), vec![processor.badge(), controls::in_header(&title, processor)]),
        body,
    ])
}

fn halted(processor: LiveProcessor) -> AnyView {
    let is_halted = |state| {
        matches!(
            state,
            QueueProcessorState::NoNode | QueueProcessorState::Paused | QueueProcessorState::Dropped
        )
    };
    let trouble =
        processor.part(move |processor| row::trouble(processor).filter(|_| is_halted(processor.state)));
    trouble.get().map_or_else(nothing, |trouble| callout(Tone::Bad, trouble, nothing(), Vec::new()))
}

fn describe(processor: &QueueProcessor) -> String {
    let rule = &processor.rule;
    let description =
        rule.description.as_ref().map(|text| format!("{} ", sentence(text))).unwrap_or_default();
    let when = if rule.when == When::Delayed { " at each item's time" } else { "" };
    let (threads, attempts) =
        (counted(rule.threads.into(), "thread"), counted(rule.max_attempts.into(), "attempt"));
    let activity =
        if rule.activity.is_empty() { "Works".to_owned() } else { format!("Runs \"{}\"", rule.activity) };
    format!("{description}{activity}{when} with {threads} a node and {attempts} an item.")
}

fn tab_bar(name: &str, processor: LiveProcessor, here: &str) -> AnyView {
    let counted = |state: ItemState| {
        let is_bad = processor.part(move |processor| state == ItemState::Broken && processor.broken > 0);
        let count = processor.part(move |processor| processor.count_text(state));
        let label = view! { {capital(state.as_str())} " " <span class="pill" class:neutral=move || !is_bad.get()>{count}</span> };
        (paths::items(name, state), label.into_any())
    };
    let mut all = vec![(paths::processor(name), plain("Data flow"))];
    all.extend(ItemState::UNFINISHED.map(counted));
    all.extend(
        [("processed-items", "Processed"), ("removed-items", "Removed"), ("rule", "Rule")]
            .map(|(page, label)| (paths::under(name, page), plain(label))),
    );
    tabs("Pages of this processor", here, all)
}
