//! A state, as a colour, an icon and a word.

use backroom_model::QueueProcessorState;
use leptos::prelude::*;

use super::Icon;

#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    Good,
    Waiting,
    Warn,
    Bad,
    Plain,
}

impl Tone {
    /// The class that colours a mark.
    pub fn class(self) -> &'static str {
        ["good", "warn", "warn", "bad", ""][self as usize]
    }
}

pub fn badge(tone: Tone, word: &str) -> AnyView {
    let (class, icon) = match tone {
        Tone::Good => ("badge good", icondata_lu::LuCircleCheck),
        Tone::Waiting => ("badge warn", icondata_lu::LuCirclePause),
        Tone::Warn => ("badge warn", icondata_lu::LuCircleAlert),
        Tone::Bad => ("badge bad", icondata_lu::LuTriangleAlert),
        Tone::Plain => ("badge", icondata_lu::LuCircleDot),
    };
    view! { <span class=class><Icon icon />{crate::visit::capital(word)}</span> }.into_any()
}

pub(crate) fn state_badge(state: QueueProcessorState) -> AnyView {
    let tone = match state {
        QueueProcessorState::Running => Tone::Good,
        QueueProcessorState::Disabled | QueueProcessorState::Stopped => Tone::Waiting,
        QueueProcessorState::NoNode | QueueProcessorState::Paused | QueueProcessorState::Dropped => Tone::Bad,
    };
    badge(tone, state.label())
}

/// An item's state, or `processed`.
pub(crate) fn item_badge(state: &str) -> AnyView {
    let tone = match state {
        "processed" => Tone::Good,
        "broken" => Tone::Bad,
        "removed" => Tone::Plain,
        _ => Tone::Waiting,
    };
    badge(tone, state)
}
