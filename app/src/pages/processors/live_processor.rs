//! A processor that follows the event stream.

use backroom_model::QueueProcessor;
use leptos::prelude::*;

use crate::live::Live;
use crate::widgets::{changing, nothing, state_badge};

#[derive(Clone, Copy)]
pub(crate) struct LiveProcessor(Memo<Option<QueueProcessor>>);

impl LiveProcessor {
    pub fn named(name: &str) -> Self {
        let (live, name) = (Live::get(), name.to_owned());
        Self(Memo::new(move |_| {
            live.processors(|all| all.iter().find(|processor| processor.name == name).cloned())
        }))
    }

    /// For one that the stream leaves out.
    pub fn fixed(processor: QueueProcessor) -> Self {
        Self(Memo::new(move |_| Some(processor.clone())))
    }

    pub fn get(self) -> Option<QueueProcessor> {
        self.0.get()
    }

    /// One part of it, which tells its readers only when that part changes.
    pub fn part<T>(self, part: impl Fn(&QueueProcessor) -> T + Send + Sync + 'static) -> Memo<T>
    where
        T: Default + PartialEq + Send + Sync + 'static,
    {
        self.boxed_part(Box::new(part))
    }

    /// The wasm has one of these for each type, and not for each closure.
    fn boxed_part<T>(self, part: Box<dyn Fn(&QueueProcessor) -> T + Send + Sync>) -> Memo<T>
    where
        T: Default + PartialEq + Send + Sync + 'static,
    {
        Memo::new(move |_| self.0.with(|processor| processor.as_ref().map(&part).unwrap_or_default()))
    }

    pub fn badge(self) -> AnyView {
        let state = self.part(|processor| Some(processor.state));
        changing(move || state.get().map_or_else(nothing, state_badge))
    }
}
