//! Bulk actions as they go on, and what can be done about each.

use backroom_model::operations::{
    CancelBulkAction, ListBulkActions, Operation, ResumeBulkAction, UndoBulkAction,
};
use backroom_model::{BulkAction, BulkStatus};
use leptos::prelude::*;

use crate::address::Address;
use crate::live::Live;
use crate::load::load;
use crate::pages::Place;
use crate::paths;
use crate::visit::Console;
use crate::widgets::*;

pub(crate) enum Progress {
    Open,
    /// Those that are open, and the last to end if it was large or can be undone.
    Recent,
}

impl Progress {
    /// Those that touch one processor, or all.
    pub fn list(self, processor: Option<String>) -> AnyView {
        let (console, live) = (Console::get(), Live::get());
        let actions = Memo::new(move |before: Option<&Vec<BulkAction>>| {
            let overview = live.overview.read();
            let actions = overview.bulk_actions.iter().filter(|action| {
                processor.is_none() || action.processor.is_none() || action.processor == processor
            });
            let (mut shown, ended): (Vec<BulkAction>, Vec<BulkAction>) =
                actions.cloned().partition(BulkAction::is_open);
            let last = ended.into_iter().next().filter(|last| {
                matches!(self, Self::Recent) && (last.can_undo || last.total > 1000 || last.rate.is_some())
            });
            shown.extend(last);
            before
                .filter(|before| before.len() != shown.len() && must_hold_still(console))
                .cloned()
                .unwrap_or(shown)
        });
        view! { <div class="stack">{move || actions.get().into_iter().map(progress).collect_view()}</div> }
            .into_any()
    }
}

pub(crate) fn bulk_actions(_: Place) -> Option<Vec<AnyView>> {
    let address = Address::get();
    let list = load(
        move || ListBulkActions { cursor: address.field("cursor"), limit: Some(30) },
        1,
        |page| match page.items.is_empty() {
            true => empty(
                "No bulk action yet",
                "Requeue, change or remove items from any list of them. Each action is listed here for a month.",
                "",
            ),
            false => group(
                "stack",
                page.items.into_iter().map(progress).chain([pager("cursor", page.next)]).collect(),
            ),
        },
    );
    Some(vec![
        page_header(
            "Bulk actions",
            vec![("Broken items".to_owned(), paths::BROKEN_ITEMS.to_owned())],
            Vec::new(),
        ),
        list,
    ])
}

fn progress(action: BulkAction) -> AnyView {
    let (id, about) = (("id:json", action.id.to_string()), format!("bulk action {}", action.id));
    let button = |icon, text: &str, operation: &'static str, more: Option<(&'static str, String)>| {
        label(icon, text).about(&about).runs(operation, [id.clone()].into_iter().chain(more).collect())
    };
    let mut buttons = Vec::new();
    if action.status == BulkStatus::Paused {
        buttons.push(button(icondata_lu::LuPlay, "Resume", ResumeBulkAction::ABOUT.name, None));
        let regardless = Some(("ignore_failures:json", "true".to_owned()));
        buttons.extend(action.rate.map(|_| {
            button(icondata_lu::LuFastForward, "Resume regardless", ResumeBulkAction::ABOUT.name, regardless)
        }));
    }
    buttons.extend(
        action.is_open().then(|| button(icondata_lu::LuSquare, "Cancel", CancelBulkAction::ABOUT.name, None)),
    );
    buttons.extend(
        action.can_undo.then(|| button(icondata_lu::LuUndo2, "Undo", UndoBulkAction::ABOUT.name, None)),
    );
    buttons.retain(|_| Console::get().may_operate());

    let place = action
        .processor
        .as_ref()
        .map_or_else(|| plain("all processors"), |name| link(&paths::items(name, action.state), name));
    let pace = action.rate.map(|rate| format!(" at {}", String::from(rate))).unwrap_or_default();
    let bar = action
        .is_open()
        .then(|| view! { <progress aria-label=about.clone() max="100" value=action.percent()></progress> });
    let details = view! { {bar} {format!("By {}, on {} items of ", action.started_by, action.state.as_str())} {place} {format!("{pace}, ")} {time(action.started_at)} };
    let tone = match action.status {
        BulkStatus::Paused => Tone::Warn,
        BulkStatus::Finished => Tone::Good,
        BulkStatus::Running | BulkStatus::Cancelled => Tone::Plain,
    };
    callout(tone, action.describe(), details.into_any(), buttons)
}
