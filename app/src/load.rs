//! A part of a page that shows an operation's reply, and keeps it current.

use std::sync::Arc;

use backroom_model::Result;
use backroom_model::operations::Operation;
use leptos::html::Div;
use leptos::prelude::*;

use crate::backend;
use crate::live::Live;
use crate::visit::Console;
use crate::widgets::Problem;

/// Rows must not move under the pointer, a selection, an open menu or the keyboard. Nor may a part
/// above them push them down.
const IN_USE: &str = ":has(:is(tbody, .steady):hover, :is(tbody, .steady) :focus-visible, .choice :checked, \
    :is(.menu, .editor, .event, td .fold)[open], :popover-open, :is(input, select, textarea):not([type=checkbox]):focus, \
    ~ * tbody:hover, ~ * .choice :checked)";

/// It loads again when the request changes, after each action, and `every` so many seconds unless that is 0.
pub fn load<O: Operation>(
    request: impl Fn() -> O + Send + Sync + 'static,
    every: impl Into<Signal<u32>>,
    show: impl Fn(O::Reply) -> AnyView + Send + Sync + 'static,
) -> AnyView {
    load_json::<O>(move || serde_json::to_string(&request()).unwrap_or_default(), every, show)
}

/// For a request that is JSON already.
pub(crate) fn load_json<O: Operation>(
    request: impl Fn() -> String + Send + Sync + 'static,
    every: impl Into<Signal<u32>>,
    show: impl Fn(O::Reply) -> AnyView + Send + Sync + 'static,
) -> AnyView {
    let show = move |reply: &str| crate::reply::read(reply).map(&show);
    load_named(O::ABOUT.name, Box::new(request), every.into(), Arc::new(show))
}

type Show = Arc<dyn Fn(&str) -> Result<AnyView> + Send + Sync>;

/// Replies stay text in here, so that the wasm has one copy of this.
fn load_named(
    operation: &'static str,
    request: Box<dyn Fn() -> String + Send + Sync>,
    every: Signal<u32>,
    show: Show,
) -> AnyView {
    let request = Memo::new(move |_| request());
    let (console, live, area) = (Console::get(), Live::get(), NodeRef::<Div>::new());
    let call = move |request: String| async move {
        backend::call_named(operation.to_owned(), request)
            .await
            .map(|answer| answer.reply.as_str().to_owned())
    };
    let first =
        Resource::new(move || (request.get(), console.changes.get()), move |(request, _)| call(request));
    let (newer, is_loading) = (RwSignal::new(None::<Result<String>>), StoredValue::new(false));
    let shown = StoredValue::new(Ok(String::new()));
    let is_in_use =
        move || area.try_get_untracked().flatten().is_none_or(|area| area.matches(IN_USE).unwrap_or(false));
    let refresh = move || {
        let asked = (request.get_untracked(), console.changes.get_untracked());
        is_loading.set_value(true);
        leptos::task::spawn_local(async move {
            let reply = call(asked.0.clone()).await;
            is_loading.try_set_value(false);
            let is_current =
                request.try_get_untracked() == Some(asked.0) && console.changes.get_untracked() == asked.1;
            // A lost connection has its own mark, and what is shown is better than nothing.
            if is_current
                && reply.is_ok()
                && !is_in_use()
                && shown.with_value(|shown| without_time(shown) != without_time(&reply))
            {
                newer.set(Some(reply));
            }
        });
    };
    Effect::new(move |last: Option<u32>| {
        let (now, every) = (live.ticks.get(), every.get_untracked());
        match last {
            Some(last) if every == 0 || now - last < every || is_loading.get_value() || is_in_use() => {
                return last;
            }
            Some(_) => refresh(),
            None => {}
        }
        now
    });
    let content = move || {
        let show = show.clone();
        Suspend::new(async move {
            let first = first.await;
            newer.try_update(|newer| *newer = None);
            move || {
                let reply = newer.get().unwrap_or_else(|| first.clone());
                shown.set_value(reply.clone());
                let content = reply.and_then(|reply| untrack(|| show(&reply)));
                content.unwrap_or_else(|error| view! { <Problem error /> }.into_any())
            }
        })
    };
    view! { <div class="loaded" node_ref=area><Transition>{content}</Transition></div> }.into_any()
}

/// A page's `as_of` differs each time, and is last but for its count of what was searched.
fn without_time(reply: &Result<String>) -> Option<&str> {
    let reply = reply.as_deref().ok()?;
    // One that is further from the end is in a payload.
    Some(reply.rsplit_once(",\"as_of\":").filter(|parts| parts.1.len() < 64).map_or(reply, |parts| parts.0))
}
