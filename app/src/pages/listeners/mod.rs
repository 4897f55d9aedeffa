//! Listeners: their list, and the pages of one.

mod arrivals;
mod controls;
mod list;
mod preview;
mod rule_form;
mod set_aside;

use backroom_model::operations::GetListener;
use backroom_model::text::{cut, thousands};
use backroom_model::{Listener, ListenerNode, ListenerNodeState, ListenerState};
use leptos::prelude::*;

pub(crate) use list::listeners;
pub(crate) use rule_form::new_listener;

use super::Place;
use super::rules::shown;
use crate::load::load;
use crate::paths;
use crate::visit::sentence;
use crate::widgets::*;

fn trail() -> Vec<(String, String)> {
    vec![("Listeners".to_owned(), paths::LISTENERS.to_owned())]
}

pub(crate) fn listener(Place { name, tab, id }: Place) -> Option<Vec<AnyView>> {
    let below = |title: String, content: Vec<AnyView>| {
        let trail = trail().into_iter().chain([(name.clone(), paths::listener(&name))]).collect();
        Some([page_header(title, trail, Vec::new())].into_iter().chain(content).collect())
    };
    let own = StoredValue::new(name.clone());
    let content = match (tab.as_str(), id) {
        ("arrivals", Some(id)) => return below(format!("Arrival {id}"), vec![arrivals::arrival(own, id)]),
        ("set-aside", Some(id)) => return below(format!("Set aside {id}"), vec![set_aside::one(own, id)]),
        ("", _) => vec![arrivals::chart(own), arrivals::list(own)].into_any(),
        ("set-aside", _) => set_aside::list(own),
        ("preview", _) => preview::preview(own),
        ("rule", _) => rule_form::edit_rule(own),
        _ => return None,
    };
    let request = move || GetListener { listener: own.get_value() };
    let pages = load(request, 0, move |listener| {
        let preview = Some(("preview", "Preview a file")).filter(|_| listener.rule["kind"] == "file");
        let pages: Vec<_> = [("", "Arrivals"), ("set-aside", "Set aside")]
            .into_iter()
            .chain(preview)
            .chain([("rule", "Rule")])
            .collect();
        area_tabs(&paths::listener(&listener.name), &tab, &pages)
    });
    Some(vec![page_header(&name, trail(), Vec::new()), load(request, 1, summary), pages, content])
}

fn summary(listener: Listener) -> AnyView {
    let [description, processor, node_type] =
        ["description", "queue_processor", "node_type"].map(|key| shown(&listener.rule[key]));
    let mut about = vec![
        ("Reads", plain(&listener.source)),
        match listener.rule["case_type"].as_str() {
            Some(kind) => ("Opens cases of", link(&paths::with(paths::CASES, &[("type", kind)]), kind)),
            None => ("Queues to", link(&paths::processor(&processor), &processor)),
        },
        ("Last arrival", maybe_time(listener.last_arrival_at)),
        ("Arrivals", plain(thousands(listener.arrivals))),
        ("Items", plain(thousands(listener.items))),
        ("Set aside", set_aside_count(&listener)),
    ];
    about.extend((listener.repeats > 0).then(|| ("Repeats dropped", plain(thousands(listener.repeats)))));
    let mut parts = Vec::from_iter((!description.is_empty()).then(|| note(description)));
    parts.push(facts(about));
    if let Some((error, at)) = listener.last_error.as_ref().zip(listener.last_error_at) {
        parts.push(group(
            "muted",
            vec![plain("Last error, "), time(at), plain(format!(": {}", cut(error, 500)))],
        ));
    }
    parts.push(match listener.nodes.is_empty() {
        true => text("trouble", format!("No working {node_type} node runs listeners.")),
        false => {
            let columns =
                [("Node", "name"), ("State", ""), ("What it is doing", "wide"), ("Last test", "wide")];
            table(
                &columns,
                listener.nodes.iter().map(|node| node_row(node, listener.test_asked_at.is_some())).collect(),
            )
        }
    });
    let title = format!("{} listener", kind_label(&shown(&listener.rule["kind"])));
    card(title, group("buttons spread", vec![state_of(&listener), controls::in_header(&listener)]), parts)
}

fn node_row(node: &ListenerNode, was_tested: bool) -> Vec<AnyView> {
    let (tone, doing) = match node.state {
        ListenerNodeState::Listening => (Tone::Good, "Nothing has arrived that it has not taken."),
        ListenerNodeState::Working => (Tone::Good, node.detail.as_str()),
        ListenerNodeState::Waiting => (Tone::Waiting, node.detail.as_str()),
        ListenerNodeState::Failing => (Tone::Bad, node.detail.as_str()),
        ListenerNodeState::Standby => (Tone::Plain, "Another node has it."),
        ListenerNodeState::Starting | ListenerNodeState::Off => (Tone::Plain, "–"),
    };
    let test = match &node.test {
        Some(test) if test.passed => {
            vec![badge(Tone::Good, "Passed"), text("line", sentence(&test.result))].into_any()
        }
        Some(test) => vec![badge(Tone::Bad, "Failed"), text("line", sentence(&test.result))].into_any(),
        None => plain(if was_tested { "No answer yet" } else { "–" }),
    };
    vec![plain(&node.node), badge(tone, node.state.as_str()), plain(doing), test]
}

fn kind_label(kind: &str) -> String {
    if matches!(kind, "jms" | "mq") { kind.to_uppercase() } else { crate::visit::capital(kind) }
}

fn set_aside_count(listener: &Listener) -> AnyView {
    link(&paths::set_aside(&listener.name), thousands(listener.set_aside))
}

fn state_of(listener: &Listener) -> AnyView {
    let tone = match listener.state {
        ListenerState::Running => Tone::Good,
        ListenerState::Failing | ListenerState::NoNode => Tone::Bad,
        ListenerState::Stopped | ListenerState::Disabled => Tone::Waiting,
    };
    badge(tone, &listener.state.as_str().replace('_', " "))
}
