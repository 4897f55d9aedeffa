//! The list of listeners.

use backroom_model::operations::ListListeners;
use backroom_model::text::{cut, thousands};
use backroom_model::{Listener, ListenerNodeState, Permission};
use leptos::prelude::*;

use super::{controls, kind_label, set_aside_count, state_of};
use crate::address::Address;
use crate::load::load;
use crate::pages::Place;
use crate::pages::rules::shown;
use crate::paths;
use crate::visit::Console;
use crate::widgets::*;

const FIRST_RULES: &str = "[listener.order-drop]
kind = \"file\"
directory = \"inbox\"
pattern = \"*.csv\"
queue_processor = \"orders\"";

pub(crate) fn listeners(_: Place) -> Option<Vec<AnyView>> {
    let (address, mut beside) = (Address::get(), vec![search_box("Filter", "filter", "Filter", &[], true)]);
    if Console::get().may(Permission::Administer) {
        beside.push(label(icondata_lu::LuPlus, "New listener").leads_to(paths::NEW_LISTENER));
    }
    let request = move || ListListeners {
        search: address.field("filter"),
        cursor: address.field("cursor"),
        limit: Some(50),
    };
    let list = load(request, 1, move |page| match (page.items.is_empty(), address.field("filter")) {
        (true, Some(_)) => {
            empty("Nothing matches the filter", "It takes words of a name, a kind or a state.", "")
        }
        (true, None) => empty(
            "No listener yet",
            "It turns files, mail or broker messages into items. Declare one in a rules file, and run backroom serve --rules rules.toml.",
            FIRST_RULES,
        ),
        _ => {
            let columns = [
                ("Name", "name"),
                ("Kind", ""),
                ("State", ""),
                ("Last arrival", "figure"),
                ("Items", "figure"),
                ("Set aside", "figure"),
                ("Actions", "actions"),
            ];
            group(
                "card rules",
                vec![table(&columns, page.items.into_iter().map(row).collect()), pager("cursor", page.next)],
            )
        }
    });
    Some(vec![page_header("Listeners", Vec::new(), vec![group("buttons end", beside)]), list])
}

fn row(listener: Listener) -> Vec<AnyView> {
    let in_state = |state| listener.nodes.iter().find(|node| node.state == state);
    let why = match (in_state(ListenerNodeState::Failing), in_state(ListenerNodeState::Waiting)) {
        (Some(node), _) => text("line muted trouble", cut(&node.detail, 160)),
        (_, Some(node)) => text("line muted", cut(&node.detail, 160)),
        _ => nothing(),
    };
    vec![
        vec![
            link(&paths::listener(&listener.name), &listener.name),
            text("line muted", &listener.source),
            why,
        ]
        .into_any(),
        plain(kind_label(&shown(&listener.rule["kind"]))),
        state_of(&listener),
        maybe_time(listener.last_arrival_at),
        link(&paths::listener(&listener.name), thousands(listener.items)),
        set_aside_count(&listener),
        controls::in_row(&listener),
    ]
}
