//! A page of items, each with the reason why it is where it is.

use backroom_model::{Item, ItemState, Permission, QueueProcessorState, text};
use leptos::prelude::*;

use super::mending::{RequeueButton, Selection, Toolbar};
use super::processor_row::LiveProcessor;
use crate::paths;
use crate::visit::Console;
use crate::widgets::Time;

#[component]
pub(super) fn ItemTable(processor: String, state: ItemState, items: Vec<Item>) -> AnyView {
    let can_mend = state == ItemState::Broken && Console::get().may(Permission::Operate);
    let selection = can_mend.then(|| Selection::new(items.iter().map(|item| item.id).collect()));
    let reason = if state == ItemState::Broken { "Error" } else { "Why it waits" };
    let live = LiveProcessor::named(&processor);
    let rows = items.into_iter().map(|item| row(&processor, live, item, selection)).collect_view();
    view! {
        {selection.map(|selection| view! { <Toolbar processor=processor.clone() selection /> })}
        <table class="items">
            <thead>
                <tr>
                    {selection.map(|selection| view! { <th class="choice">{selection.checkbox_for_page()}</th> })}
                    <th scope="col">"Item"</th>
                    <th scope="col">"Key"</th>
                    <th scope="col">{reason}</th>
                    <th scope="col">"Payload"</th>
                    <th scope="col" class="figure">{time_label(state)}</th>
                    {can_mend.then(|| view! { <th scope="col"><span class="unseen">"Actions"</span></th> })}
                </tr>
            </thead>
            <tbody>{rows}</tbody>
        </table>
    }
    .into_any()
}

fn time_label(state: ItemState) -> &'static str {
    match state {
        ItemState::Broken => "Broke",
        ItemState::Scheduled => "Due",
        ItemState::Ready | ItemState::Blocked => "Queued",
    }
}

fn row(processor: &str, live: LiveProcessor, item: Item, selection: Option<Selection>) -> AnyView {
    let id = item.id;
    let name = match item.state {
        ItemState::Broken => {
            view! { <a href=Console::get().url(&paths::broken_item(processor, id))>{id}</a> }.into_any()
        }
        _ => id.into_any(),
    };
    let at = item.broken_at.unwrap_or(if item.state == ItemState::Scheduled {
        item.run_at
    } else {
        item.queued_at
    });
    let payload = match &item.payload {
        Some(payload) => text::cut(payload.as_str(), 200),
        None => text::counted(item.size.into(), "byte"),
    };
    let requeue = selection
        .map(|_| view! { <td class="actions"><RequeueButton processor=processor.to_owned() id /></td> });
    let reason = reason(processor, live, &item);
    let option = |name: &str| {
        item.options
            .get(name)
            .map(|value| view! { <span class="line muted">{format!("{name}: {value}")}</span> })
    };
    let options = ["activity", "priority"].map(option);
    view! {
        <tr>
            {selection.map(|selection| view! { <td class="choice">{selection.checkbox(id)}</td> })}
            <th scope="row" class="id" data-label="Item">{name}</th>
            <td class="key" data-label="Key">{text::cut(item.key.as_deref().unwrap_or("–"), 60)} {options}</td>
            <td class="reason"><span class="clamp">{reason}</span></td>
            <td class="payload"><code class="clamp">{payload}</code></td>
            <td class="figure" data-label=time_label(item.state)><Time at /></td>
            {requeue}
        </tr>
    }
    .into_any()
}

fn reason(processor: &str, live: LiveProcessor, item: &Item) -> AnyView {
    let error = text::cut(item.error.as_deref().unwrap_or_default(), 300);
    match (item.state, item.blocked_by) {
        (ItemState::Broken, _) => error.into_any(),
        (ItemState::Blocked, Some(id)) => {
            let href = Console::get().url(&paths::broken_item(processor, id));
            view! { "Behind " <a href=href>{format!("item {id}")}</a> ", which failed." }.into_any()
        }
        (ItemState::Blocked, None) => "Behind earlier items of its key.".into_any(),
        (ItemState::Scheduled, _) if error.is_empty() => "Its time has not come.".into_any(),
        (ItemState::Scheduled, _) => {
            let next = item.attempts + 1;
            let most = live.part(move |processor| processor.rule.max_attempts.max(next));
            (move || format!("Attempt {next} of {} follows: {error}", most.get())).into_any()
        }
        (ItemState::Ready, _) => live
            .part(|processor| match processor.state {
                QueueProcessorState::Running => "Running, or in line for a thread.",
                QueueProcessorState::Disabled => "The processor is disabled.",
                QueueProcessorState::Stopped => "The processor is stopped.",
                QueueProcessorState::Paused => "The processor is paused by an outage.",
                QueueProcessorState::Dropped => "The processor is no longer declared.",
                QueueProcessorState::NoNode => "No node can run it.",
            })
            .into_any(),
    }
}
