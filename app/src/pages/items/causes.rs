//! Broken items grouped by cause, with what can be done to each group.

use backroom_model::operations::ListCauses;
use backroom_model::text::{counted, cut, thousands};
use backroom_model::{Cause, ItemState};
use leptos::prelude::*;

use super::scope::{Scope, label_of};
use super::table::requeue;
use crate::address::Address;
use crate::load::load;
use crate::paths;
use crate::visit::Console;
use crate::widgets::*;

/// All the causes of a list, or the one that it is narrowed to.
pub(super) fn causes(scope: Scope) -> AnyView {
    if scope.search.is_some() && scope.cause.is_none() {
        return nothing();
    }
    let (address, Scope { processor, cause: id, .. }) = (Address::get(), scope.clone());
    let request = move || ListCauses {
        processor: processor.clone(),
        id,
        cursor: address.field("causes"),
        limit: Some(10),
    };
    load(request, 1, move |page| match (page.items.is_empty(), scope.cause) {
        (true, None) => pager("causes", None),
        (true, Some(_)) => link(&scope.list_path(), "All causes"),
        (false, None) => card(
            "Causes",
            note("# stands for what differs: ids, numbers and times."),
            vec![cause_table(page.items, scope.processor.is_none()), pager("causes", page.next)],
        ),
        (false, Some(_)) => {
            let example = page.items[0]
                .example_error
                .as_ref()
                .map_or_else(nothing, |error| text("error-text", format!("For example: {error}")));
            card(
                "Cause",
                link(&scope.list_path(), "All causes"),
                vec![example, cause_table(page.items, false)],
            )
        }
    })
}

pub(crate) fn cause_table(causes: Vec<Cause>, names_processors: bool) -> AnyView {
    let row = |cause: Cause| {
        let (path, actions) = (paths::cause(&cause.processor, cause.id), actions(&cause));
        let owner = if names_processors { text("line muted", &cause.processor) } else { nothing() };
        let pattern =
            if cause.pattern.trim().is_empty() { "No message".to_owned() } else { cut(&cause.pattern, 400) };
        vec![
            vec![link(&path, pattern), owner].into_any(),
            group("count broken", vec![link(&path, thousands(cause.count))]),
            time(cause.first_seen_at),
            time(cause.last_seen_at),
            sparkline(Signal::stored(cause.trend), "broke in five minutes, over the last two hours"),
            actions,
        ]
    };
    let columns = [
        ("Cause", "name"),
        ("Items", "figure"),
        ("First seen", "figure"),
        ("Last seen", "figure"),
        ("Last 2 h", "figure"),
        ("Actions", "actions"),
    ];
    group("causes", vec![table(&columns, causes.into_iter().map(row).collect())])
}

fn actions(cause: &Cause) -> AnyView {
    let scope = Scope {
        processor: Some(cause.processor.clone()),
        state: ItemState::Broken,
        search: None,
        cause: Some(cause.id),
    };
    let about = format!("{}: {}", counted(cause.count, "item"), cut(&cause.pattern, 40));
    let mut links =
        scope.verbs().into_iter().map(|verb| label_of(verb).about(&about).leads_to(&scope.path_to(verb)));
    let try_one = cause.example.filter(|_| Console::get().may_operate()).map(|id| {
        let then = format!("{}?cause={}", paths::item(&cause.processor, id), cause.id);
        requeue(
            label(icondata_lu::LuFlaskConical, "Try one first").about(format!("of {about}")),
            &cause.processor,
            id,
            Some(then),
        )
    });
    let (first, others): (_, Vec<AnyView>) = (links.next(), links.collect());
    group(
        "buttons",
        try_one
            .into_iter()
            .chain(first)
            .chain((!others.is_empty()).then(|| menu(format!("More for {about}"), others)))
            .collect(),
    )
}
