//! A processor's items, with a tab for each state.

use backroom_model::operations::ListItems;
use backroom_model::text::counted;
use backroom_model::{Item, ItemState, Page, QueueProcessor, QueueProcessorState, When};
use leptos::html::Section;
use leptos::prelude::*;
use leptos_router::hooks::use_query_map;

use super::item_table::ItemTable;
use super::processor_row::{LiveProcessor, trouble};
use crate::live::Live;
use crate::visit::Console;
use crate::widgets::{Empty, PageHeader, Problem};
use crate::{backend, paths};

pub(crate) fn items(state: ItemState) -> AnyView {
    super::for_address(move |name, _| page(name, state))
}

fn page(name: String, state: ItemState) -> AnyView {
    let (console, query, processor) = (Console::get(), use_query_map(), LiveProcessor::named(&name));
    let cursor = Memo::new(move |_| query.with(|query| query.get("cursor")));
    let request = ListItems { processor: name.clone(), state, cursor: None, limit: Some(50) };
    let listed = Resource::new(
        move || (cursor.get(), console.changes.get()),
        move |(cursor, _)| backend::call(ListItems { cursor, ..request.clone() }),
    );
    let list = NodeRef::<Section>::new();
    reload_while_untouched(list, processor, state, move || listed.refetch());

    let exists = processor.part(|_| true);
    let (title, tabs) = (name.clone(), tabs(&name, processor, state));
    let content = move || {
        let name = name.clone();
        Suspend::new(async move {
            match listed.await {
                Ok(page) => content(name, state, page, cursor.get_untracked().is_some()),
                Err(error) => view! { <Problem error /> }.into_any(),
            }
        })
    };
    let halted = processor.part(|processor| {
        trouble(processor).filter(|_| {
            matches!(
                processor.state,
                QueueProcessorState::NoNode | QueueProcessorState::Paused | QueueProcessorState::Dropped
            )
        })
    });
    view! {
        <PageHeader title trail=vec![("Queue processors".to_owned(), paths::QUEUE_PROCESSORS.to_owned())]>
            {processor.badge()} {move || exists.get().then(|| untrack(|| processor.switch()))}
        </PageHeader>
        <p class="lead muted">{processor.part(describe)} <span class="line trouble">{halted}</span></p>
        <div hidden=move || !exists.get()>{tabs}</div>
        <section class="card" aria-label="Items" node_ref=list>
            <Transition>{content}</Transition>
        </section>
    }
    .into_any()
}

/// Follows the live figures, except while rows would move under the pointer or a selection.
fn reload_while_untouched(
    list: NodeRef<Section>,
    processor: LiveProcessor,
    state: ItemState,
    reload: impl Fn() + 'static,
) {
    let live = Live::get();
    let figures = processor.part(move |processor| match processor.count(state) {
        count if count == 0 || state == ItemState::Broken => (count, 0, processor.last_error.clone()),
        count => (count, processor.processed, None),
    });
    Effect::new(move |shown: Option<_>| {
        live.page.track();
        let in_use = ":has(table):is(:hover, :focus-within, :has(:checked, :popover-open))";
        let is_in_use = list.get_untracked().is_some_and(|list| list.matches(in_use).unwrap_or(false));
        let now = figures.get();
        match shown {
            Some(shown) if is_in_use || shown == now => return shown,
            Some(_) => reload(),
            None => {}
        }
        now
    });
}

fn describe(processor: &QueueProcessor) -> String {
    let rule = &processor.rule;
    let description = rule
        .description
        .as_ref()
        .map(|text| format!("{} ", crate::visit::sentence(text)))
        .unwrap_or_default();
    let when = if rule.when == When::Delayed { " at each item's time" } else { "" };
    let (threads, attempts) =
        (counted(rule.threads.into(), "thread"), counted(rule.max_attempts.into(), "attempt"));
    let activity =
        if rule.activity.is_empty() { "Works".to_owned() } else { format!("Runs \"{}\"", rule.activity) };
    format!("{description}{activity}{when} with {threads} a node and {attempts} an item.")
}

fn tabs(name: &str, processor: LiveProcessor, current: ItemState) -> AnyView {
    let console = Console::get();
    let tab = |state: ItemState| {
        let is_bad = processor.part(move |processor| state == ItemState::Broken && processor.broken > 0);
        view! {
            <a href=console.url(&paths::items(name, state)) aria-current=(state == current).then_some("page")>
                {state.as_str()} " "
                <span class="pill" class:neutral=move || !is_bad.get()>{processor.part(move |processor| processor.count_text(state))}</span>
            </a>
        }
    };
    view! { <nav class="tabs" aria-label="States">{ItemState::ALL.map(tab)}</nav> }.into_any()
}

fn content(name: String, state: ItemState, page: Page<Item>, is_later_page: bool) -> AnyView {
    let first = Console::get().url(&paths::items(&name, state));
    let next = page.next.map(|cursor| format!("{first}?cursor={}", paths::escape(&cursor)));
    let pager = (is_later_page || next.is_some()).then(|| {
        view! {
            <nav class="pager" aria-label="Pages">
                {is_later_page.then(|| view! { <a href=first>"First page"</a> })}
                {next.map(|next| view! { <a href=next>"Next page"</a> })}
            </nav>
        }
    });
    let body = match (page.items.is_empty(), is_later_page) {
        (false, _) => view! { <ItemTable processor=name state items=page.items /> }.into_any(),
        (true, false) => empty(&name, state),
        (true, true) => {
            view! { <Empty title="No more items"><p>"The rest are on earlier pages."</p></Empty> }.into_any()
        }
    };
    view! { {body} {pager} }.into_any()
}

fn empty(name: &str, state: ItemState) -> AnyView {
    let activity =
        if name == backroom_model::QueueProcessorRule::STANDARD { ", activity => 'NAME'" } else { "" };
    let enqueue = |options: &str| {
        Some(format!("select backroom.enqueue('{}', '{{}}'{activity}{options});", name.replace('\'', "''")))
    };
    let (title, lesson, example) = match state {
        ItemState::Ready => ("Nothing is waiting", "Queue an item from SQL:", enqueue("")),
        ItemState::Scheduled => (
            "Nothing is scheduled",
            "Items wait here for a retry, or for the time that they were given:",
            enqueue(", run_at => now() + '1h'"),
        ),
        ItemState::Blocked => (
            "Nothing is blocked",
            "Items wait here while an earlier item of their key is retrying or broken.",
            None,
        ),
        ItemState::Broken => (
            "Nothing is broken",
            "An item comes here when its last attempt has failed, and stays until you requeue or remove it.",
            None,
        ),
    };
    view! { <Empty title><p>{lesson}</p> {example.map(|sql| view! { <pre>{sql}</pre> })}</Empty> }.into_any()
}
