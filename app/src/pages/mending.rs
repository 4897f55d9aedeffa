//! The controls that requeue and remove broken items: one, a selection, or all.

use std::collections::BTreeSet;

use backroom_model::ItemState;
use backroom_model::operations::{BrokenFilter, Operation, RemoveBrokenItems, RequeueBrokenItems};
use backroom_model::text::counted;
use leptos::ev::MouseEvent;
use leptos::prelude::*;

use super::processor_row::LiveProcessor;
use crate::live::Live;
use crate::visit::Console;
use crate::widgets::{Confirm, Field, Icon, OperationForm};

pub(super) const REQUEUE: &str = RequeueBrokenItems::ABOUT.name;
pub(super) const REMOVE: &str = RemoveBrokenItems::ABOUT.name;
pub(super) const REMOVAL: &str =
    "Removed items are gone for good, and the items blocked behind them will run.";

const SELECTION_FORM: &str = "selection";

#[derive(Clone, Copy)]
pub(super) struct Selection {
    shown: StoredValue<Vec<i64>>,
    chosen: RwSignal<BTreeSet<i64>>,
    last_clicked: StoredValue<Option<i64>>,
}

impl Selection {
    pub fn new(shown: Vec<i64>) -> Self {
        Self {
            shown: StoredValue::new(shown),
            chosen: RwSignal::default(),
            last_clicked: StoredValue::new(None),
        }
    }

    fn len(self) -> usize {
        self.chosen.with(BTreeSet::len)
    }

    /// Chooses, or gives up, every shown id in a range. Ids are shown in order.
    fn set(self, range: std::ops::RangeInclusive<i64>, is_chosen: bool) {
        self.chosen.update(|chosen| {
            chosen.retain(|id| !range.contains(id));
            chosen.extend(self.shown.read_value().iter().filter(|id| is_chosen && range.contains(id)));
        });
    }

    pub fn checkbox(self, id: i64) -> AnyView {
        let click = move |event: MouseEvent| {
            let from = self.last_clicked.get_value().filter(|_| event.shift_key()).unwrap_or(id);
            self.set(from.min(id)..=from.max(id), event_target_checked(&event));
            self.last_clicked.set_value(Some(id));
        };
        view! {
            <input type="checkbox" form=SELECTION_FORM name="ids[]" value=id aria-label=format!("Select item {id}")
                prop:checked=move || self.chosen.with(|chosen| chosen.contains(&id)) on:click=click />
        }
        .into_any()
    }

    pub fn checkbox_for_page(self) -> AnyView {
        let is_hydrated = Console::get().is_hydrated;
        view! {
            <input type="checkbox" aria-label="Select this page" disabled=move || !is_hydrated.get()
                prop:checked=move || self.len() == self.shown.with_value(Vec::len)
                on:click=move |event| self.set(i64::MIN..=i64::MAX, event_target_checked(&event)) />
        }
        .into_any()
    }
}

#[component]
pub(super) fn Toolbar(processor: String, selection: Selection) -> AnyView {
    let (console, live) = (Console::get(), Live::get());
    let is_empty = Signal::derive(move || console.is_hydrated.get() && selection.len() == 0);
    let remove_selected = Signal::derive(move || match selection.len() {
        0 => "Remove the selected items".to_owned(),
        count => format!("Remove {}", counted(count as u64, "item")),
    });
    let broken = LiveProcessor::named(&processor).part(|processor| processor.count_text(ItemState::Broken));
    let all = move |verb: &'static str| {
        Signal::derive(move || match broken.get().as_str() {
            "1" => format!("{verb} 1 item"),
            count => format!("{verb} all {count} items"),
        })
    };
    // "All" is those that were counted, and not one that breaks after the click.
    let filter = Signal::derive(move || {
        let filter = BrokenFilter { broken_before: Some(live.as_of()), ..Default::default() };
        serde_json::to_string(&filter).unwrap_or_default()
    });
    let processor = Signal::stored(processor);
    view! {
        <div class="toolbar">
            <OperationForm operation=REQUEUE id=SELECTION_FORM class="buttons">
                <Field name="processor" value=processor />
                <Field name="ids[]" value="" />
                <button disabled=is_empty><Icon icon=icondata_lu::LuRotateCcw />"Requeue selected"</button>
                <Confirm id="remove-selected" operation=REMOVE label="Remove selected" icon=icondata_lu::LuTrash2
                    action=remove_selected consequence=REMOVAL is_destructive=true disabled=is_empty />
                <span class="muted">{move || (selection.len() > 0).then(|| format!("{} selected", selection.len()))}</span>
            </OperationForm>
            <OperationForm operation=REQUEUE class="buttons">
                <Field name="processor" value=processor />
                <Field name="filter:json" value=filter />
                <Confirm id="requeue-all" operation=REQUEUE label="Requeue all" icon=icondata_lu::LuRotateCcw
                    action=all("Requeue") consequence="Each gets fresh attempts, and keeps its history and its place in its key." />
                <Confirm id="remove-all" operation=REMOVE label="Remove all" icon=icondata_lu::LuTrash2
                    action=all("Remove") consequence=REMOVAL is_destructive=true />
            </OperationForm>
        </div>
    }
    .into_any()
}

#[component]
pub(super) fn RequeueButton(processor: String, id: i64) -> AnyView {
    view! {
        <OperationForm operation=REQUEUE>
            <Field name="processor" value=processor />
            <Field name="ids[]" value=id.to_string() />
            <button aria-label=format!("Requeue item {id}")><Icon icon=icondata_lu::LuRotateCcw />"Requeue"</button>
        </OperationForm>
    }
    .into_any()
}
