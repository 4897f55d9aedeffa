//! One queue processor's live row.

use backroom_model::text::{age, rate};
use backroom_model::{ItemState, QueueProcessor, QueueProcessorState};
use leptos::prelude::*;

use super::{LiveProcessor, controls};
use crate::paths;
use crate::visit::{Console, capital};
use crate::widgets::*;

/// What is wrong, if anything.
pub(super) fn trouble(processor: &QueueProcessor) -> Option<String> {
    match processor.state {
        QueueProcessorState::NoNode => {
            Some(format!("No live {} node can run its activity. Items are kept.", processor.rule.node_type))
        }
        QueueProcessorState::Paused => Some(format!(
            "It is probing for its activity, and uses no attempts: {}",
            processor.outage.as_deref().unwrap_or("it cannot be reached")
        )),
        QueueProcessorState::Dropped => {
            Some("Its rule was dropped. Declare it again to run its items, or remove them.".to_owned())
        }
        _ => processor.last_error.clone(),
    }
}

pub(super) fn row(name: String, selection: Option<Selection>) -> AnyView {
    let (console, processor) = (Console::get(), LiveProcessor::named(&name));
    let count = |state: ItemState| {
        let is_zero = processor.part(move |processor| processor.count(state) == 0);
        view! {
            <td class="figure" data-label=capital(state.as_str())>
                <a class=format!("count {}", state.as_str()) class:zero=is_zero href=console.url(&paths::items(&name, state))>
                    {processor.part(move |processor| processor.count_text(state))}
                </a>
            </td>
        }
    };
    let [ready, scheduled, blocked, broken] = ItemState::UNFINISHED.map(count);
    let trouble = processor.part(trouble);
    let overridden = processor.part(|processor| {
        let keys: Vec<&str> =
            processor.overrides.iter().map(|change| &*change.key).filter(|key| *key != "enabled").collect();
        (!keys.is_empty()).then(|| format!("Overridden: {}", keys.join(", ")))
    });
    view! {
        <tr>
            {selection.map(|selection| view! { <td class="choice">{selection.checkbox(name.clone(), name.clone())}</td> })}
            <th scope="row" class="subject">
                {link(&paths::processor(&name), &name)}
                <span class="notes">
                    <span class="muted">{processor.part(|processor| processor.rule.description.clone())}</span>
                    <span class="overridden">{overridden}</span>
                    <span class="trouble" title=trouble>{trouble}</span>
                </span>
            </th>
            <td data-label="State">{processor.badge()}</td>
            <td class="figure" data-label="Threads">{processor.part(QueueProcessor::threads_text)}</td>
            {ready}
            <td class="figure" data-label="Oldest">
                {processor.part(|processor| processor.oldest_ready_seconds.map_or_else(|| "–".to_owned(), age))}
            </td>
            {scheduled}
            {blocked}
            {broken}
            <td class="figure" data-label="Last 5 min">
                <span class="rate">
                    {sparkline(processor.part(|processor| processor.recent.clone()).into(), "processed in ten seconds")}
                    <span>{processor.part(|processor| rate(processor.rate))}</span>
                </span>
            </td>
            <td class="actions">{controls::in_row(&name, processor)}</td>
        </tr>
    }
    .into_any()
}
