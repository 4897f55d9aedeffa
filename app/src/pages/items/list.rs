//! The items in one state, of one processor or of all, with a search that goes on until its page is full.

use backroom_model::operations::FindItems;
use backroom_model::text::{counted, thousands};
use backroom_model::{Item, ItemState, Page, QueueProcessorRule};
use leptos::prelude::*;

use super::causes::causes;
use super::progress::Progress;
use super::scope::Scope;
use super::table::item_table;
use crate::address::Address;
use crate::live::Live;
use crate::load::load;
use crate::pages::{Place, afresh};
use crate::widgets::*;
use crate::{backend, paths};

const PAGE: usize = 50;

pub(crate) fn broken_items(_: Place) -> Option<Vec<AnyView>> {
    let past = label(icondata_lu::LuHistory, "Bulk actions").leads_to(paths::BULK_ACTIONS);
    Some(vec![
        page_header("Broken items", Vec::new(), vec![group("buttons end", vec![past])]),
        list(None, ItemState::Broken),
    ])
}

pub(crate) fn list(processor: Option<String>, state: ItemState) -> AnyView {
    let (address, progress) = (Address::get(), Progress::Recent.list(processor.clone()));
    let scope = Memo::new(move |_| Scope::at(address, processor.clone(), state));
    let request = move || request(scope.get(), address.field("cursor"), PAGE);
    // Searching again and again would cost too much, and ready items turn over too fast to follow.
    let every = Signal::derive(move || {
        if scope.read().search.is_some() {
            0
        } else if state == ItemState::Ready {
            3
        } else {
            1
        }
    });
    let items = load(request, every, move |page| searching(scope.get(), page));
    let search = search_box(
        "Search",
        "search",
        "An id, a key, error text, or customer.country = \"DE\"",
        &["cause"],
        false,
    );
    let causes = if state == ItemState::Broken { afresh(scope, causes) } else { nothing() };
    vec![progress, causes, card("Items", search, vec![items])].into_any()
}

fn request(
    Scope { processor, state, search, cause }: Scope,
    cursor: Option<String>,
    limit: usize,
) -> FindItems {
    FindItems { processor, state, search, cause, cursor, limit: Some(limit as u32) }
}

fn is_unfinished(page: &Page<Item>) -> bool {
    page.items.len() < PAGE && page.next.is_some()
}

/// Shows what has been found, and asks for more for as long as it is on the page.
fn searching(scope: Scope, first: Page<Item>) -> AnyView {
    let (page, is_stopped, scope) = (RwSignal::new(first), RwSignal::new(false), StoredValue::new(scope));
    let search_on = move || async move {
        while let Some(so_far) =
            page.try_get_untracked().filter(|page| is_unfinished(page) && !is_stopped.get_untracked())
        {
            match backend::call(request(scope.get_value(), so_far.next, PAGE - so_far.items.len())).await {
                Ok(more) => drop(page.try_update(|page| {
                    page.items.extend(more.items);
                    (page.next, page.searched) =
                        (more.next, Some(page.searched.unwrap_or(0) + more.searched.unwrap_or(0)));
                })),
                Err(_) => drop(is_stopped.try_set(true)),
            }
        }
    };
    Effect::new(move || leptos::task::spawn_local(search_on()));
    let found = Memo::new(move |_| (page.read().items.clone(), is_unfinished(&page.read())));
    let content = changing(move || match found.get() {
        (items, false) if items.is_empty() => untrack(|| none(&scope.get_value())),
        (items, _) if items.is_empty() => nothing(),
        (items, _) => untrack(|| item_table(&scope.get_value(), items)),
    });
    let foot = changing(move || match is_unfinished(&page.read()) {
        true => progress(&scope.get_value(), &page.read(), is_stopped),
        false => pager("cursor", page.read().next.clone()),
    });
    vec![content, foot].into_any()
}

fn progress(scope: &Scope, page: &Page<Item>, is_stopped: RwSignal<bool>) -> AnyView {
    let is_in_scope = |name: &String| scope.processor.as_ref().is_none_or(|only| only == name);
    let total = Live::get()
        .total(|processor| if is_in_scope(&processor.name) { processor.count(scope.state) } else { 0 });
    let searched = page.searched.unwrap_or(0);
    let words = format!(
        "Found {} in {} of about {}.",
        page.items.len(),
        thousands(searched),
        counted(total.max(searched), "item")
    );
    let control = match crate::visit::Console::get().is_hydrated.get() && !is_stopped.get() {
        true => {
            view! { <button type="button" on:click=move |_| is_stopped.set(true)>"Stop searching"</button> }
                .into_any()
        }
        false => link(
            &Address::get().with(&[("cursor", page.next.as_deref().unwrap_or_default())]),
            "Search further",
        ),
    };
    view! { <div class="pager" role="status"><progress aria-label="Searched" max=total.max(1) value=searched></progress> {words} {control}</div> }.into_any()
}

fn none(scope: &Scope) -> AnyView {
    let name = scope.processor.as_deref().unwrap_or_default();
    let activity = if name == QueueProcessorRule::STANDARD { ", activity => 'NAME'" } else { "" };
    let enqueue = |options: &str| {
        format!("select backroom.enqueue('{}', '{{}}'{activity}{options});", name.replace('\'', "''"))
    };
    match scope.state {
        _ if Address::get().field("cursor").is_some() => {
            empty("No more items", "The rest are on earlier pages.", "")
        }
        _ if scope.search.is_some() => {
            let lesson = "A search takes words, and id:812, key:customer-42, error:\"timed out\", is:retrying or total > 100. An item must meet them all.";
            empty("Nothing in this state matches", lesson, "")
        }
        _ if scope.cause.is_some() => {
            empty("No item has this cause now", "They have been requeued or removed.", "")
        }
        ItemState::Ready => empty("Nothing is waiting", "Queue an item from SQL:", &enqueue("")),
        ItemState::Scheduled => empty(
            "Nothing is scheduled",
            "Items wait here for a retry, or for the time that they were given:",
            &enqueue(", run_at => now() + '1h'"),
        ),
        ItemState::Blocked => empty(
            "Nothing is blocked",
            "Items wait here while an earlier item of their key is retrying or broken.",
            "",
        ),
        ItemState::Broken => empty(
            "Nothing is broken",
            "An item comes here when its last attempt has failed, and stays until you requeue or remove it.",
            "",
        ),
        ItemState::Removed => {
            empty("Nothing was removed", "A removed item is kept here for a day, and can be restored.", "")
        }
    }
}
