//! Checkboxes that choose rows for the form with the id `selection`.

use leptos::ev::MouseEvent;
use leptos::prelude::*;

use crate::visit::Console;

#[derive(Clone, Copy)]
pub(crate) struct Selection {
    field: &'static str,
    shown: Signal<Vec<String>>,
    chosen: RwSignal<Vec<String>>,
    last_clicked: StoredValue<Option<String>>,
}

impl Selection {
    pub const FORM: &str = "selection";

    /// `shown` has each row's value, in order.
    pub fn new(field: &'static str, shown: Signal<Vec<String>>) -> Self {
        let (changes, chosen) = (Console::get().changes, RwSignal::new(Vec::new()));
        // An action uses the selection up, and its form has cleared the boxes.
        Effect::watch(move || changes.get(), move |_, _, _| chosen.set(Vec::new()), false);
        Self { field, shown, chosen, last_clicked: StoredValue::new(None) }
    }

    fn len(self) -> usize {
        self.chosen.read().iter().filter(|value| self.shown.read().contains(value)).count()
    }

    fn set(self, values: &[String], is_chosen: bool) {
        self.chosen.update(|chosen| {
            chosen.retain(|value| !values.contains(value));
            chosen.extend(values.iter().filter(|_| is_chosen).cloned());
        });
    }

    pub fn checkbox(self, value: String, name: String) -> AnyView {
        let own = StoredValue::new(value.clone());
        let click = move |event: MouseEvent| {
            let (shown, own) = (self.shown.get_untracked(), own.get_value());
            let place = |value: &String| shown.iter().position(|shown| shown == value);
            let Some(to) = place(&own) else { return };
            let from = self
                .last_clicked
                .get_value()
                .filter(|_| event.shift_key())
                .and_then(|last| place(&last))
                .unwrap_or(to);
            self.set(&shown[from.min(to)..=from.max(to)], event_target_checked(&event));
            self.last_clicked.set_value(Some(own));
        };
        view! {
            <input type="checkbox" form=Self::FORM name=self.field value=value aria-label=format!("Select {name}")
                prop:checked=move || self.chosen.read().contains(&own.read_value()) on:click=click />
        }
        .into_any()
    }

    /// The checkbox for all that are shown, and the buttons that act on those chosen. They go in the form.
    pub fn controls(self, buttons: Vec<AnyView>) -> AnyView {
        let is_hydrated = Console::get().is_hydrated;
        let count = Memo::new(move |_| self.len());
        view! {
            <label class="check choice">
                <input type="checkbox" aria-label="Select this page" disabled=move || !is_hydrated.get()
                    prop:checked=move || count.get() != 0 && count.get() == self.shown.read().len()
                    on:click=move |event| self.set(&self.shown.get_untracked(), event_target_checked(&event)) />
                <span class="muted">{move || if count.get() == 0 { "Select".to_owned() } else { format!("{} selected", count.get()) }}</span>
            </label>
            <fieldset class="buttons" aria-label="Selected" disabled=move || is_hydrated.get() && count.get() == 0>{buttons}</fieldset>
        }
        .into_any()
    }
}
