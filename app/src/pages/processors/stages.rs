//! The picture of a data flow's stages, with their counts and the rates between them.

use backroom_model::text::{age, counted, rate, thousands};
use backroom_model::{DataFlow, ItemState, QueueProcessor};
use leptos::prelude::*;

use super::LiveProcessor;
use crate::paths;
use crate::widgets::*;

pub(super) fn stages(name: &str, processor: LiveProcessor, flow: &DataFlow) -> AnyView {
    let retrying = flow.retrying;
    let stage = |class: &'static str,
                 label: &'static str,
                 path: String,
                 figure: fn(&QueueProcessor, u64) -> (String, String)| {
        let figure =
            move || processor.get().map(|processor| figure(&processor, retrying)).unwrap_or_default();
        let figure = move || {
            let (value, note) = figure();
            Figure { is_bad: class == "broken" && value != "0", value, note }
        };
        group(class, vec![tile(label, &path, figure)])
    };
    let arrow = |class: &'static str, what: &'static str, each_second: f64| {
        view! { <div class=format!("arrow {class}") class:flowing={each_second > 0.0}><span><strong>{rate(each_second)}</strong> " " {what}</span></div> }.into_any()
    };
    let list = |state: ItemState| paths::items(name, state);
    let parts = vec![
        arrow("in", "in", flow.queued_rate),
        stage("queued", "Queued", list(ItemState::Ready), |processor, _| {
            let note = processor
                .oldest_ready_seconds
                .map_or_else(|| "none waiting".to_owned(), |seconds| format!("oldest {}", age(seconds)));
            (thousands(processor.ready.saturating_sub(processor.busy_threads.into())), note)
        }),
        arrow("starts", "start", flow.processed_rate + flow.failed_rate),
        stage("running", "Running", paths::NODES.to_owned(), |processor, _| {
            (
                thousands(processor.busy_threads.into()),
                format!("of {}", counted(processor.threads.into(), "thread")),
            )
        }),
        arrow("out", "out", flow.processed_rate),
        stage("processed", "Processed", paths::under(name, "processed-items"), |processor, _| {
            (thousands(processor.processed), "in all".to_owned())
        }),
        view! { <div class="arrow due"><span>"when due"</span></div> }.into_any(),
        stage("scheduled", "Scheduled", list(ItemState::Scheduled), |processor, retrying| {
            (thousands(processor.scheduled.saturating_sub(retrying)), "for their time".to_owned())
        }),
        stage("blocked", "Blocked", list(ItemState::Blocked), |processor, _| {
            (processor.count_text(ItemState::Blocked), "behind their key".to_owned())
        }),
        arrow("fails", "fail", flow.failed_rate),
        stage(
            "retrying",
            "Retrying",
            list(ItemState::Scheduled) + "?search=is:retrying",
            |processor, retrying| {
                (
                    thousands(retrying.min(processor.scheduled)),
                    format!("up to {}", counted(processor.rule.max_attempts.into(), "attempt")),
                )
            },
        ),
        arrow("breaks", "break", flow.broken_rate),
        stage("broken", "Broken", list(ItemState::Broken), |processor, _| {
            (thousands(processor.broken), "until mended".to_owned())
        }),
    ];
    view! { <section class="card stages" aria-label="Stages">{parts}</section> }.into_any()
}
