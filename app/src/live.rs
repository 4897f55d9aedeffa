//! The figures of all queue processors, kept current by one event stream for the tab.

use std::time::Duration;

use backroom_model::operations::ListQueueProcessors;
use backroom_model::{Page, QueueProcessor};
use chrono::{DateTime, Utc};
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use wasm_bindgen::closure::Closure;
use web_sys::{EventSource, MessageEvent};

use crate::visit::Console;
use crate::{backend, paths};

pub const ALL_PROCESSORS: ListQueueProcessors = ListQueueProcessors { cursor: None, limit: Some(1000) };

/// The server sends every second. After this many silent ones, the stream is opened afresh.
const PATIENCE: u32 = 4;

#[derive(Clone, Copy)]
pub(crate) struct Live {
    pub page: RwSignal<Page<QueueProcessor>>,
    /// Seconds since the last event.
    silence: RwSignal<u32>,
}

impl Live {
    pub fn provide(first: Page<QueueProcessor>) -> Self {
        let live = Self { page: RwSignal::new(first), silence: RwSignal::new(0) };
        provide_context(live);
        let console = Console::get();
        Effect::new(move || live.follow(console));
        Effect::watch(
            move || console.changes.get(),
            move |_, _, _| leptos::task::spawn_local(live.load()),
            false,
        );
        live
    }

    pub fn get() -> Self {
        expect_context()
    }

    pub fn is_connected(self) -> bool {
        self.silence.get() < PATIENCE
    }

    pub fn as_of(self) -> DateTime<Utc> {
        self.page.with(|page| page.as_of)
    }

    pub fn processor(self, name: &str) -> Option<QueueProcessor> {
        self.page.with(|page| page.items.iter().find(|processor| processor.name == name).cloned())
    }

    pub fn total(self, count: impl Fn(&QueueProcessor) -> u64) -> u64 {
        self.page.with(|page| page.items.iter().map(count).sum())
    }

    async fn load(self) {
        if let Ok(page) = backend::call(ALL_PROCESSORS).await {
            self.show(page);
        }
    }

    /// An event that was under way during an action must not undo what the action showed.
    fn show(self, page: Page<QueueProcessor>) {
        self.page.maybe_update(|shown| (page.as_of >= shown.as_of).then(|| *shown = page).is_some());
    }

    /// Keeps a stream open while the tab is visible. It lasts as long as the page does.
    fn follow(self, console: Console) {
        let on_event = Closure::<dyn Fn(MessageEvent)>::new(move |event: MessageEvent| {
            match event.data().as_string().map(|text| serde_json::from_str(&text)) {
                Some(Ok(Some(page))) => {
                    self.silence.set(0);
                    self.show(page);
                }
                // The session has ended, and the server will ask for a sign-in.
                Some(Ok(None)) => drop(location().reload()),
                _ => {}
            }
        });
        let source = StoredValue::new_local(None::<EventSource>);
        let tend = move || {
            let is_visible = !document().hidden();
            let silence = self.silence.get_untracked();
            if !is_visible || silence % PATIENCE == PATIENCE - 1 {
                source.write_value().take().inspect(EventSource::close);
            }
            if is_visible && source.read_value().is_none() {
                let opened = EventSource::new(&console.url(paths::EVENTS)).ok();
                opened
                    .iter()
                    .for_each(|opened| opened.set_onmessage(Some(on_event.as_ref().unchecked_ref())));
                source.set_value(opened);
            }
            self.silence.set(silence + u32::from(is_visible));
        };
        tend();
        set_interval(tend, Duration::from_secs(1));
    }
}
