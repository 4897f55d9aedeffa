//! A page of items, each with the reason why it is where it is, and what can be done to them.

use backroom_model::operations::{Operation, RequeueBrokenItems};
use backroom_model::text::{counted, cut};
use backroom_model::{Item, ItemState, QueueProcessor, QueueProcessorState};
use leptos::prelude::*;

use super::scope::{Scope, label_of, name_of};
use crate::pages::processors::LiveProcessor;
use crate::paths;
use crate::visit::Console;
use crate::widgets::*;

pub(super) fn item_table(scope: &Scope, items: Vec<Item>) -> AnyView {
    let may_operate = Console::get().may_operate();
    let ids: Vec<String> = items.iter().map(|item| item.id.to_string()).collect();
    let selection = may_operate.then(|| Selection::new("id", Signal::stored(ids)));
    let (reason, time_label) = match scope.state {
        ItemState::Broken => ("Error", "Broke"),
        ItemState::Removed => ("Last error", "Removed"),
        ItemState::Scheduled => ("Why it waits", "Due"),
        ItemState::Ready | ItemState::Blocked => ("Why it waits", "Queued"),
    };
    let mut columns = Vec::from_iter(selection.map(|_| ("Select", "choice")));
    columns.extend([
        ("Item", "name"),
        ("Key", "key"),
        (reason, "wide"),
        ("Payload", "wide payload"),
        (time_label, "figure"),
    ]);
    columns.extend((may_operate && scope.state == ItemState::Broken).then_some(("Actions", "actions")));
    let processor = LiveProcessor::named(scope.processor.as_deref().unwrap_or_default());
    let rows = items.into_iter().map(|item| row(item, scope, processor, selection)).collect();
    vec![toolbar(scope, selection), table(&columns, rows)].into_any()
}

fn toolbar(scope: &Scope, selection: Option<Selection>) -> AnyView {
    let which = if scope.search.is_some() || scope.cause.is_some() { "all that match" } else { "all" };
    let mut for_all = scope.verbs().into_iter().map(|verb| {
        let label = label_of(verb);
        let text =
            format!("{} {which}", label.text.replace("Change payloads", "Change").replace("Run now", "Run"));
        Label { text, ..label }.leads_to(&scope.path_to(verb))
    });
    let (first, others): (_, Vec<AnyView>) = (for_all.next(), for_all.collect());
    let for_all = first
        .into_iter()
        .chain((!others.is_empty()).then(|| menu(format!("More for {which}"), others)))
        .collect();
    let selected = selection.map(|selection| {
        let buttons = scope.verbs().into_iter().map(|verb| label_of(verb).about("selected").submit(("action", name_of(verb)))).collect();
        let fields = Scope { search: None, cause: None, ..scope.clone() }.fields().into_iter().chain([("selected", "true".to_owned())]).collect();
        view! { <QueryForm path=paths::NEW_BULK_ACTION id=Selection::FORM class="buttons">{hidden(fields)} {selection.controls(buttons)}</QueryForm> }.into_any()
    });
    group("toolbar", selected.into_iter().chain([group("buttons end", for_all)]).collect())
}

fn row(item: Item, scope: &Scope, processor: LiveProcessor, selection: Option<Selection>) -> Vec<AnyView> {
    let (id, name) = (item.id.to_string(), format!("item {}", item.id));
    let at = item.removed_at.or(item.broken_at).unwrap_or(if item.state == ItemState::Scheduled {
        item.run_at
    } else {
        item.queued_at
    });
    let payload = item
        .payload
        .as_ref()
        .map_or_else(|| counted(item.size.into(), "byte"), |payload| cut(payload.as_str(), 200));
    let option =
        |name: &str| item.options.get(name).map(|value| text("line muted", format!("{name}: {value}")));
    let key = [plain(cut(item.key.as_deref().unwrap_or("–"), 60))]
        .into_iter()
        .chain(["activity", "priority"].into_iter().filter_map(option));
    let owner = if scope.processor.is_none() { text("line muted", &item.processor) } else { nothing() };
    let mut cells = Vec::from_iter(selection.map(|selection| selection.checkbox(id.clone(), name.clone())));
    cells.extend([
        vec![link(&paths::item(&item.processor, item.id), &id), owner].into_any(),
        key.collect::<Vec<_>>().into_any(),
        group("clamp", vec![reason(processor, &item)]),
        group("clamp", vec![code(payload)]),
        time(at),
    ]);
    cells.extend((selection.is_some() && item.state == ItemState::Broken).then(|| {
        requeue(label_of(Some(backroom_model::BulkVerb::Requeue)).about(name), &item.processor, item.id, None)
    }));
    cells
}

/// Requeues one item at once, and goes to the path `then`.
pub(super) fn requeue(label: Label, processor: &str, id: i64, then: Option<String>) -> AnyView {
    let fields = vec![
        ("processor", processor.to_owned()),
        ("ids:json", format!("[{id}]")),
        ("_then", then.unwrap_or_default()),
    ];
    label.runs(RequeueBrokenItems::ABOUT.name, fields)
}

pub(super) fn reason(processor: LiveProcessor, item: &Item) -> AnyView {
    let error = cut(item.error.as_deref().unwrap_or_default(), 300);
    match (item.state, item.blocked_by) {
        (ItemState::Broken | ItemState::Removed, _) => {
            plain(if error.is_empty() { "–".to_owned() } else { error })
        }
        (ItemState::Blocked, Some(id)) => vec![
            plain("Behind "),
            link(&paths::item(&item.processor, id), format!("item {id}")),
            plain(", which failed."),
        ]
        .into_any(),
        (ItemState::Blocked, None) => plain("Behind earlier items of its key."),
        (ItemState::Scheduled, _) if error.is_empty() => plain("Its time has not come."),
        (ItemState::Scheduled, _) => {
            let next = item.attempts + 1;
            processor
                .part(move |processor| {
                    format!("Attempt {next} of {} follows: {error}", processor.rule.max_attempts.max(next))
                })
                .into_any()
        }
        (ItemState::Ready, _) => processor.part(why_ready).into_any(),
    }
}

fn why_ready(processor: &QueueProcessor) -> String {
    match (processor.state, processor.rule.rate_limit) {
        (QueueProcessorState::Running, Some(rate)) => {
            format!("Running, or in line under the rate limit of {}.", String::from(rate))
        }
        (QueueProcessorState::Running, None) => "Running, or in line for a thread.".to_owned(),
        (QueueProcessorState::Paused, _) => "The processor is paused by an outage.".to_owned(),
        (QueueProcessorState::Dropped, _) => "The processor is no longer declared.".to_owned(),
        (QueueProcessorState::NoNode, _) => format!("No {} node can run it.", processor.rule.node_type),
        (state, _) => format!("The processor is {}.", state.label().to_lowercase()),
    }
}
