//! What a rule's values give, as they are typed: its retry times, and its threads in the cluster.

use std::time::Duration;

use backroom_model::operations::ListNodes;
use backroom_model::text::counted;
use backroom_model::{NodeState, NodeStatus, Ordering, QueueProcessorRule, Span};
use leptos::prelude::*;
use serde_json::Value;

use crate::load::load;
use crate::visit::sentence;
use crate::widgets::*;

const RETRIES_SHOWN: u32 = 8;

/// The rule that a form holds, or what is wrong with it.
#[derive(Clone, Copy)]
pub(super) struct Draft(RwSignal<Result<QueueProcessorRule, String>>);

impl Draft {
    pub fn new(rule: &QueueProcessorRule) -> Self {
        Self(RwSignal::new(Ok(rule.clone())))
    }

    /// The form, and the preview that follows it.
    pub fn beside(self, form: AnyView) -> AnyView {
        let follow = move |event: web_sys::Event| {
            fields_of(event.target()).iter().for_each(|(_, fields)| self.0.set(read(fields)))
        };
        let threads = load(
            || ListNodes { cursor: None, limit: Some(1000) },
            5,
            move |page| {
                changing(move || {
                    self.0.get().map_or_else(
                        |_| nothing(),
                        |rule| view! { <p>{threads(&rule, &page.items)}</p> }.into_any(),
                    )
                })
            },
        );
        let retries =
            changing(move || self.0.get().map_or_else(|error| text("trouble", error), |rule| retries(&rule)));
        view! { <div class="with-aside" on:input=follow>{form} {card("Preview", nothing(), vec![threads, retries])}</div> }.into_any()
    }
}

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

fn retries(rule: &QueueProcessorRule) -> AnyView {
    let span = |length: Duration| Span(Duration::from_millis(length.as_millis() as u64)).to_string();
    let mut total = Duration::ZERO;
    let row = |attempt: u32| {
        let delay = rule.retry_delay(attempt, Duration::ZERO, 0.0)?;
        total += delay;
        Some(vec![plain((attempt + 1).to_string()), plain(span(delay)), plain(span(total))])
    };
    let rows: Vec<Vec<AnyView>> = (1..=RETRIES_SHOWN).map_while(row).collect();
    let jitter = if rule.jitter > 0.0 && !rows.is_empty() {
        format!(" Each delay may be up to {:.0}% shorter.", rule.jitter * 100.0)
    } else {
        String::new()
    };
    let end = note(format!("If attempt {} fails, the item is broken.{jitter}", rule.max_attempts));
    let times = if rows.is_empty() {
        nothing()
    } else {
        table(&[("Attempt", "name"), ("Delay", "figure"), ("In all", "figure")], rows)
    };
    vec![times, end].into_any()
}
