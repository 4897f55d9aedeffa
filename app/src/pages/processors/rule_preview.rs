//! What a rule's values give, as they are typed: its retry times, and its threads in the cluster.

use backroom_model::operations::ListNodes;
use backroom_model::text::counted;
use backroom_model::{NodeState, NodeStatus, Ordering, QueueProcessorRule};
use leptos::prelude::*;
use serde_json::Value;

use crate::load::load;
use crate::pages::rules::{retry_times, with_preview};
use crate::visit::sentence;
use crate::widgets::*;

/// The form, and the preview that follows it.
pub(super) fn previewed(form: AnyView, rule: QueueProcessorRule) -> AnyView {
    let draft = RwSignal::new(Ok(rule));
    let threads = load(
        || ListNodes { cursor: None, limit: Some(1000) },
        5,
        move |page| {
            changing(move || {
                draft
                    .get()
                    .map_or_else(|_| nothing(), |rule| group("", vec![plain(threads(&rule, &page.items))]))
            })
        },
    );
    let retries = changing(move || {
        draft.get().map_or_else(
            |error| text("trouble", error),
            |rule| retry_times(rule.retries(), "the item is broken"),
        )
    });
    with_preview(
        form,
        vec![threads, retries],
        Callback::new(move |fields: Vec<(String, String)>| draft.set(read(&fields))),
    )
}

/// The rule that a form holds, or what is wrong with it.
fn read(fields: &crate::forms::Fields) -> Result<QueueProcessorRule, String> {
    let mut members = Vec::new();
    for (name, text) in fields.iter().filter(|field| !field.0.starts_with('_')) {
        let Some((_, key)) = name.split_once('.') else { continue };
        let (key, reading) = key.split_once(':').unwrap_or((key, ""));
        let value = crate::forms::read(reading, text).map_err(|error| error.message)?;
        members.push(format!("{}: {}", Value::from(key), value.as_str()));
        // One at a time, so that an error can name its key.
        serde_json::from_str::<QueueProcessorRule>(&format!("{{{}}}", members[members.len() - 1])).map_err(
            |cause| {
                format!(
                    "{key}: {}",
                    sentence(cause.to_string().split(" at line ").next().unwrap_or_default())
                )
            },
        )?;
    }
    serde_json::from_str(&format!("{{{}}}", members.join(","))).map_err(|cause| cause.to_string())
}

fn threads(rule: &QueueProcessorRule, nodes: &[NodeStatus]) -> String {
    let nodes = nodes
        .iter()
        .filter(|node| node.state == NodeState::Working && node.node_types.contains(&rule.node_type))
        .count() as u32;
    if nodes == 0 {
        return format!("No {} node is working, so it would have no threads.", rule.node_type);
    }
    let limits = [
        (Some(rule.threads * nodes), ""),
        (rule.max_concurrency.map(|most| most.get().into()), ", held to max_concurrency"),
        (
            (rule.ordering == Ordering::Partition).then_some(rule.partitions),
            ", held to one for each partition",
        ),
    ];
    let (threads, cause) = limits
        .into_iter()
        .filter_map(|(most, cause)| Some((most?, cause)))
        .min_by_key(|limit| limit.0)
        .unwrap_or_default();
    format!(
        "{} in the cluster: {} on each of {}{cause}.",
        counted(threads.into(), "thread"),
        rule.threads,
        counted(nodes.into(), "node")
    )
}
