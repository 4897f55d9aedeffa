//! The buttons that steer a listener, for those who may.

use backroom_model::operations::*;
use backroom_model::{Listener, ListenerState, RuleKind};
use leptos::prelude::*;

use crate::paths;
use crate::visit::Console;
use crate::widgets::*;

/// Its main switch comes first.
fn buttons(listener: &Listener) -> Vec<AnyView> {
    let name = &listener.name;
    let on = |icon, text: &str, operation: &'static str| {
        label(icon, text).about(name).runs(operation, vec![("listener", name.clone())])
    };
    let mut buttons = match listener.state {
        ListenerState::Disabled => vec![on(icondata_lu::LuPlay, "Enable", EnableListener::ABOUT.name)],
        ListenerState::Stopped => vec![on(icondata_lu::LuPlay, "Start", StartListener::ABOUT.name)],
        _ => vec![
            on(icondata_lu::LuSquare, "Stop", StopListener::ABOUT.name),
            on(icondata_lu::LuRotateCcw, "Restart", RestartListener::ABOUT.name),
        ],
    };
    let tested = vec![("listener", name.clone()), ("_then", paths::listener(name))];
    buttons.push(
        label(icondata_lu::LuZap, "Test connection").about(name).runs(TestListener::ABOUT.name, tested),
    );
    buttons.push(trace_button(RuleKind::Listener, name));
    buttons.extend(
        (listener.state != ListenerState::Disabled)
            .then(|| on(icondata_lu::LuPause, "Disable", DisableListener::ABOUT.name)),
    );
    buttons
}

pub(super) fn in_header(listener: &Listener) -> AnyView {
    if Console::get().may_operate() { group("buttons", buttons(listener)) } else { nothing() }
}

pub(super) fn in_row(listener: &Listener) -> AnyView {
    if !Console::get().may_operate() {
        return nothing();
    }
    let (mut others, name) = (buttons(listener), &listener.name);
    let switch = others.remove(0);
    others.push(label(icondata_lu::LuPencil, "Edit").leads_to(&format!("{}/rule", paths::listener(name))));
    group("buttons", vec![switch, menu(format!("More for {name}"), others)])
}
