//! One attempt of a trace: a line that opens into its wait, its steps and its log on one time axis.

use backroom_model::text::{counted, cut, duration};
use backroom_model::{AttemptOutcome, RuleKind, TraceEvent, TraceStep};
use leptos::prelude::*;

use crate::paths;
use crate::widgets::*;

/// A wait of an hour must not leave a step of a millisecond with no width, so it gets at most this part.
const WIDEST_WAIT: f64 = 0.25;

pub(super) fn event(event: TraceEvent, kind: RuleKind, rule: &str) -> AnyView {
    let (noun, success, failure, waiting) = match kind {
        RuleKind::JobScheduler => ("run", "Succeeded", "Failed", Some("Wait since it was due")),
        // A listener's own failure is no arrival's.
        RuleKind::Listener => {
            (if event.item == 0 { "listener" } else { "arrival" }, "Taken", "Set aside", None)
        }
        _ => ("item", "Processed", "Broken", Some("Wait in line")),
    };
    let number = if event.item == 0 { String::new() } else { format!(" {}", event.item) };
    let took = event.steps.last().map_or(0.0, |last| last.start + last.seconds).max(1e-6);
    let wait = (event.waited / (event.waited + took)).min(WIDEST_WAIT);
    let bar = |class: &'static str, left: f64, width: f64| {
        view! { <span class=class style=format!("left:{:.1}%;width:{:.1}%", left * 100.0, width * 100.0)></span> }.into_any()
    };
    let place = |seconds: f64| wait + seconds / took * (1.0 - wait);
    let step_bar = |(index, step): (usize, &TraceStep)| {
        bar(["step", "step other"][index % 2], place(step.start), step.seconds / took * (1.0 - wait))
    };
    let line = |name: AnyView, bar: AnyView, length: String| {
        group("waterfall-line", vec![name, group("bars", vec![bar]), text("figure", length)])
    };

    let steps = event.steps.iter().enumerate().map(|(index, step)| {
        (step.start, line(text("", &step.name), step_bar((index, step)), duration(step.seconds)))
    });
    let log = event.log.iter().map(|(at, text)| {
        (*at, line(code(text), bar("log", place(*at), 0.0), format!("at {}", duration(*at))))
    });
    let mut lines: Vec<(f64, AnyView)> = steps.chain(log).collect();
    lines.sort_by(|a, b| a.0.total_cmp(&b.0));
    let shared = (event.shared_with > 0)
        .then(|| format!(" It shared these steps with {}.", counted(event.shared_with.into(), "other item")));
    let (tone, outcome) = match event.outcome {
        AttemptOutcome::Processed => (Tone::Good, success),
        AttemptOutcome::Retrying => (Tone::Warn, "Retrying"),
        AttemptOutcome::Later => (Tone::Waiting, "Later"),
        AttemptOutcome::Broken => (Tone::Bad, failure),
    };
    let bars =
        [bar("wait", 0.0, wait)].into_iter().chain(event.steps.iter().enumerate().map(step_bar)).collect();
    view! {
        <details class="event">
            <summary>
                {text("muted", event.started_at.to_rfc3339().get(11..19).unwrap_or_default())}
                <strong>{crate::visit::capital(noun) + &number}</strong>
                {text("muted", cut(event.key.as_deref().unwrap_or_default(), 40))}
                {text("muted", &event.node)}
                <span>{badge(tone, outcome)}</span>
                {group("bars", bars)}
                {text("figure", duration(took))}
            </summary>
            <div class="stack">
                {event.error.as_ref().map(|error| text("error-text", error))}
                <div>
                    {waiting.map(|name| line(text("", name), bar("wait", 0.0, wait), duration(event.waited)))}
                    {lines.into_iter().map(|(_, line)| line).collect_view()}
                </div>
                <p class="muted">
                    {link(&paths::work(kind, rule, event.item), format!("Open the {noun}"))}
                    {format!(". Attempt {}, at {}.{}", event.attempt, event.started_at, shared.unwrap_or_default())}
                </p>
            </div>
        </details>
    }
    .into_any()
}
