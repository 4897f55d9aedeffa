//! Small pieces of text and the boxes around them.

use leptos::prelude::*;

use crate::visit::Console;

pub fn text(class: &'static str, text: impl Into<String>) -> AnyView {
    view! { <span class=class>{text.into()}</span> }.into_any()
}

pub fn plain(words: impl Into<String>) -> AnyView {
    words.into().into_any()
}

pub fn code(text: impl Into<String>) -> AnyView {
    view! { <code>{text.into()}</code> }.into_any()
}

pub fn note(text: impl Into<String>) -> AnyView {
    view! { <p class="muted">{text.into()}</p> }.into_any()
}

pub fn link(path: &str, label: impl Into<String>) -> AnyView {
    view! { <a href=Console::get().url(path) rel=Console::get().rel(path)>{label.into()}</a> }.into_any()
}

pub fn group(class: &'static str, parts: Vec<AnyView>) -> AnyView {
    view! { <div class=class>{parts}</div> }.into_any()
}

pub fn fold(summary: impl Into<String>, parts: Vec<AnyView>) -> AnyView {
    view! { <details class="fold"><summary>{summary.into()}</summary>{parts}</details> }.into_any()
}

/// A fold with a form in it. The part that it is in holds still while it is open.
pub fn editor(summary: &'static str, form: AnyView) -> AnyView {
    view! { <details class="fold editor"><summary>{summary}</summary>{form}</details> }.into_any()
}

pub(crate) fn read_only(fields: Vec<AnyView>) -> AnyView {
    view! { <fieldset class="stack" disabled>{fields}</fieldset> }.into_any()
}

pub(crate) fn lines(lines: &[String]) -> AnyView {
    view! { <pre>{lines.join("\n")}</pre> }.into_any()
}

pub fn nothing() -> AnyView {
    ().into_any()
}

/// A part that is built again whenever what it reads changes.
pub(crate) fn changing(build: impl Fn() -> AnyView + Send + Sync + 'static) -> AnyView {
    (Box::new(build) as Box<dyn Fn() -> AnyView + Send + Sync>).into_any()
}

pub fn facts(facts: Vec<(&'static str, AnyView)>) -> AnyView {
    let fact =
        |(label, value): (&'static str, AnyView)| view! { <div><dt>{label}</dt><dd>{value}</dd></div> };
    view! { <dl class="facts">{facts.into_iter().map(fact).collect_view()}</dl> }.into_any()
}

/// A table, a toolbar or a list among its parts runs from edge to edge.
pub fn card(title: impl Into<String>, beside_title: AnyView, parts: Vec<AnyView>) -> AnyView {
    let title = title.into();
    view! {
        <section class="card titled" aria-label=title.clone()>
            <div class="card-head"><h2>{title.clone()}</h2>{beside_title}</div>
            {parts}
        </section>
    }
    .into_any()
}

/// Whether a change of height would move something under the pointer, the keyboard or a selection.
/// The user's own action shows at once all the same.
pub(crate) fn must_hold_still(console: Console) -> bool {
    console.is_hydrated.get_untracked()
        && console.notice.read_untracked().is_none()
        && crate::keys::find(":is(.steady, tbody):hover, .steady :focus-visible, .choice :checked").is_some()
}

/// Follows `value`, except while the page must hold still.
pub(crate) fn steady<T: Clone + PartialEq + Send + Sync + 'static>(
    value: impl Fn() -> T + Send + Sync + 'static,
) -> Memo<T> {
    let console = Console::get();
    Memo::new(move |shown: Option<&T>| {
        let value = value();
        shown.filter(|_| must_hold_still(console)).cloned().unwrap_or(value)
    })
}

/// Decides only whether a control is shown. The server decides whether it works.
pub fn may_operate() -> bool {
    Console::get().may_operate()
}

/// Keeps a page that has no script current.
pub fn reload_after(seconds: u32) -> AnyView {
    view! { <leptos_meta::Meta http_equiv="refresh" content=seconds.to_string() /> }.into_any()
}
