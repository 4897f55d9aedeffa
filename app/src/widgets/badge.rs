//! A processor's state, as a colour, an icon and a word.

use backroom_model::QueueProcessorState;
use leptos::prelude::*;

use super::Icon;

#[component]
pub(crate) fn StateBadge(state: QueueProcessorState) -> AnyView {
    let (class, icon) = match state {
        QueueProcessorState::Running => ("badge good", icondata_lu::LuCircleCheck),
        QueueProcessorState::Disabled | QueueProcessorState::Stopped => {
            ("badge warn", icondata_lu::LuCirclePause)
        }
        QueueProcessorState::NoNode | QueueProcessorState::Paused | QueueProcessorState::Dropped => {
            ("badge bad", icondata_lu::LuTriangleAlert)
        }
    };
    view! { <span class=class><Icon icon />{state.label()}</span> }.into_any()
}
