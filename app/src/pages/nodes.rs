//! The cluster's nodes: their health, what they are running, and draining them.

use backroom_model::operations::{DrainNode, ListNodes, Operation, ResumeNode};
use backroom_model::text::{age, duration};
use backroom_model::{LoopHealth, NodeState, NodeStatus, RuleKind, RunningItem};
use leptos::prelude::*;

use super::Place;
use crate::address::Address;
use crate::load::load;
use crate::paths;
use crate::visit::{Console, capital};
use crate::widgets::*;

pub(crate) fn nodes(_: Place) -> Option<Vec<AnyView>> {
    let address = Address::get();
    let list = load(
        move || ListNodes { cursor: address.field("cursor"), limit: Some(50) },
        2,
        |page| match page.items.is_empty() {
            true => empty("No node is running", "A node is one running process:", "backroom serve"),
            false => {
                group("stack", page.items.into_iter().map(node).chain([pager("cursor", page.next)]).collect())
            }
        },
    );
    Some(vec![page_header("Nodes", Vec::new(), Vec::new()), list])
}

fn node(node: NodeStatus) -> AnyView {
    let is_failing = node.loops.iter().any(|health| health.failing_seconds.is_some());
    let (tone, word) = match node.state {
        NodeState::Working if is_failing => (Tone::Warn, "Working, with trouble"),
        NodeState::Working => (Tone::Good, "Working"),
        NodeState::Draining => (Tone::Waiting, "Draining"),
        NodeState::Drained => (Tone::Waiting, "Drained, and safe to stop"),
        NodeState::Lost => (Tone::Bad, "Lost"),
    };
    let fields = vec![("name", node.name.clone())];
    let switch = match node.state {
        _ if !Console::get().may_operate() => nothing(),
        NodeState::Lost => nothing(),
        NodeState::Working => {
            label(icondata_lu::LuPause, "Drain").about(&node.name).runs(DrainNode::ABOUT.name, fields)
        }
        _ => label(icondata_lu::LuPlay, "Resume").about(&node.name).runs(ResumeNode::ABOUT.name, fields),
    };
    let mut about = vec![("Types", plain(node.node_types.join(", ")))];
    if node.state == NodeState::Lost {
        about.push(("Lost", time(node.since)));
    } else {
        about.extend([
            ("Version", plain(node.version)),
            ("Joined", time(node.since)),
            ("Threads in use", plain(format!("{} of {}", node.busy_threads, node.threads))),
            ("Last report", node.reported_at.map_or_else(|| plain("None yet"), time)),
        ]);
    }
    let mut parts = vec![facts(about), group("buttons", node.loops.iter().map(loop_badge).collect())];
    parts.extend(node.loops.iter().filter_map(loop_trouble));
    for (kind, running) in [(RuleKind::QueueProcessor, node.running), (RuleKind::JobScheduler, node.runs)] {
        parts.extend((!running.is_empty()).then(|| running_table(kind, running)));
    }
    card(node.name, group("buttons spread", vec![badge(tone, word), switch]), parts)
}

fn loop_badge(health: &LoopHealth) -> AnyView {
    match health.failing_seconds {
        Some(_) => badge(Tone::Bad, &format!("{}: failing", health.name)),
        None => badge(Tone::Good, &health.name),
    }
}

fn loop_trouble(health: &LoopHealth) -> Option<AnyView> {
    let (name, error) = (capital(&health.name), health.last_error.as_deref()?);
    Some(match (health.failing_seconds, health.last_gap) {
        (Some(seconds), _) => {
            text("trouble", format!("{name} has been failing for {}: {error}", age(seconds)))
        }
        (None, gap) => {
            note(format!("{name} had a gap of {}, {} ago: {error}", duration(gap?.0), age(gap?.1)))
        }
    })
}

fn running_table(kind: RuleKind, running: Vec<RunningItem>) -> AnyView {
    let row = |RunningItem { processor, id, key, started_at, .. }: RunningItem| {
        vec![
            link(&paths::work(kind, &processor, id), id.to_string()),
            link(&paths::rule(kind, &processor), &processor),
            plain(key.unwrap_or_else(|| "–".to_owned())),
            time(started_at),
        ]
    };
    let (work, rule) =
        if kind == RuleKind::JobScheduler { ("Run", "Scheduler") } else { ("Running item", "Processor") };
    table(
        &[(work, "name"), (rule, ""), ("Key", ""), ("Started", "figure")],
        running.into_iter().map(row).collect(),
    )
}
