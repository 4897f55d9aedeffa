//! The overview of the cluster, kept current by one event stream for the tab.

use std::time::Duration;

use backroom_model::operations::GetOverview;
use backroom_model::{Overview, QueueProcessor};
use chrono::{DateTime, Utc};
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use wasm_bindgen::closure::Closure;
use web_sys::{EventSource, MessageEvent};

use crate::visit::Console;
use crate::{backend, paths};

/// The server sends every second. After this many silent ones, the stream is opened afresh.
const PATIENCE: u32 = 4;

#[derive(Clone, Copy)]
pub(crate) struct Live {
    pub overview: RwSignal<Overview>,
    /// Counts events. Pages that keep other things current go by it, so they too rest in a hidden tab.
    pub ticks: RwSignal<u32>,
    /// Seconds since the last event.
    silence: RwSignal<u32>,
}

impl Live {
    pub fn provide(first: Overview) -> Self {
        let live =
            Self { overview: RwSignal::new(first), ticks: RwSignal::new(0), silence: RwSignal::new(0) };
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
        self.overview.read().queue_processors.as_of
    }

    pub fn processors<T>(self, read: impl FnOnce(&[QueueProcessor]) -> T) -> T {
        read(&self.overview.read().queue_processors.items)
    }

    pub fn total(self, count: impl Fn(&QueueProcessor) -> u64) -> u64 {
        self.processors(|all| all.iter().map(count).sum())
    }

    /// How many that this user started are still open.
    fn own_bulk_actions(self, console: Console) -> usize {
        let name = console.actor.get_value().map(|actor| actor.name);
        let overview = self.overview.read_untracked();
        let open = overview.bulk_actions.iter().filter(|action| action.is_open());
        open.filter(|action| action.started_by.strip_prefix("user:") == name.as_deref()).count()
    }

    async fn load(self) {
        if let Ok(overview) = backend::call(GetOverview {}).await {
            self.show(overview);
        }
    }

    /// An event that was under way during an action must not undo what the action showed.
    fn show(self, overview: Overview) {
        if overview.queue_processors.as_of >= untrack(|| self.as_of()) {
            self.overview.set(overview);
        }
    }

    /// Keeps a stream open while the tab is visible. It lasts as long as the page does.
    fn follow(self, console: Console) {
        let on_event = Closure::<dyn Fn(MessageEvent)>::new(move |event: MessageEvent| {
            match event.data().as_string().map(|text| crate::reply::read(&text)) {
                Some(Ok(Some(overview))) => {
                    self.silence.set(0);
                    let was_working = self.own_bulk_actions(console);
                    self.show(overview);
                    // The end of the user's own action shows at once, wherever the pointer was left.
                    if self.own_bulk_actions(console) < was_working {
                        console.changes.update(|count| *count += 1);
                    }
                    self.ticks.update(|ticks| *ticks += 1);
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
