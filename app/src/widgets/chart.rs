//! Lines over time, with axes, a legend that reads out their values, and operators' changes marked.

use std::sync::Arc;

use backroom_model::{Chart, ChartRange, Event};
use chrono::{DateTime, TimeDelta, Utc};
use leptos::ev::{KeyboardEvent, PointerEvent};
use leptos::prelude::*;

use super::{changing, plain, tabs};
use crate::address::Address;

/// A series of the chart by its name, then its label and the class that colours it.
pub(crate) type Line = (&'static str, &'static str, &'static str);

/// The range that the address asks for, the seconds between loads that suit it, and the links to the others.
pub(crate) fn chart_range() -> (Memo<ChartRange>, Signal<u32>, AnyView) {
    let address = Address::get();
    let range = Memo::new(move |_| address.text("range").parse().unwrap_or(ChartRange::FiveMinutes));
    let choices = changing(move || {
        let path = |range: ChartRange| address.with(&[("range", range.as_str())]);
        tabs(
            "Range",
            &path(range.get()),
            ChartRange::ALL.map(|range| (path(range), plain(range.as_str()))).into(),
        )
    });
    (range, Signal::derive(move || range.get().span_and_step().1.min(120) / 2), choices)
}

/// Plots that share `pointed` read out the same moment.
pub(crate) fn plot(
    title: &'static str,
    chart: &Arc<Chart>,
    lines: &[Line],
    unit: fn(f64) -> String,
    pointed: RwSignal<Option<usize>>,
) -> AnyView {
    let values = |line: &Line| {
        chart
            .series
            .iter()
            .find(|series| series.name == line.0)
            .map(|series| series.values.clone())
            .unwrap_or_default()
    };
    let all: Vec<Vec<Option<f64>>> = lines.iter().map(values).collect();
    let last = all[0].len().saturating_sub(1).max(1);
    let peak = all.iter().flatten().flatten().copied().fold(0.0, f64::max);
    let (top, time) = (round_up(peak), Axis { from: chart.from, step: chart.step, last });

    let paths = lines
        .iter()
        .zip(&all)
        .rev()
        .map(|(line, values)| view! { <path class=line.2 d=path(values, top) /> })
        .collect_view();
    let key = |(&(_, label, class), values): (&Line, Vec<Option<f64>>)| {
        let value = move || {
            pointed
                .get()
                .map_or_else(|| values.iter().rev().find_map(|value| *value), |index| *values.get(index)?)
        };
        view! { <li class=class>{label} " " <strong>{move || value().map_or_else(|| "–".to_owned(), unit)}</strong></li> }
    };
    let mark = |change: &Event| view! { <span class="mark" style:left=format!("{:.1}%", time.place(change.at).min(1.0) * 100.0)></span> };
    let point = move |event: PointerEvent| {
        let width = event_target::<web_sys::Element>(&event).client_width().max(1);
        pointed.set(Some(
            (event.offset_x() as f64 / f64::from(width) * last as f64).round().clamp(0.0, last as f64)
                as usize,
        ));
    };
    let step =
        move |event: KeyboardEvent| match (event.key().as_str(), pointed.get_untracked().unwrap_or(last)) {
            ("ArrowLeft", index) => pointed.set(Some(index.saturating_sub(1))),
            ("ArrowRight", index) => pointed.set(Some((index + 1).min(last))),
            _ => {}
        };
    let (marks, chart) = (chart.changes.iter().map(mark).collect_view(), chart.clone());
    let changes = move || {
        let index = pointed.get()?;
        // A pointer cannot be expected to find one period among seventy.
        let is_near = |change: &&Event| (time.place(change.at) * last as f64 - index as f64).abs() <= 1.0;
        let texts: Vec<String> = chart
            .changes
            .iter()
            .filter(is_near)
            .map(|change| format!("{}: {}", change.actor.as_deref().unwrap_or_default(), change.text))
            .collect();
        (!texts.is_empty()).then(|| view! { <span class="changes">{texts.join("\n")}</span> })
    };
    view! {
        <figure class="chart">
            <figcaption>{title} <span class="muted">{move || pointed.get().map_or_else(|| "latest".to_owned(), |index| time.label(index) + " UTC")}</span></figcaption>
            <ul class="legend">{lines.iter().zip(all.clone()).map(key).collect_view()}</ul>
            {y_axis(top, unit)}
            <div class="plot steady" tabindex="0" role="img" aria-label=format!("{title}: the highest is {}. The arrow keys read out each point.", unit(peak))
                on:pointermove=point on:pointerleave=move |_| pointed.set(None) on:blur=move |_| pointed.set(None) on:keydown=step>
                <svg aria-hidden="true" viewBox="0 0 1000 100" preserveAspectRatio="none">{paths}</svg>
                {marks}
                <span class="pointer" hidden=move || pointed.get().is_none() style:left=move || format!("{}%", pointed.get().unwrap_or(0) as f64 * 100.0 / last as f64)></span>
                {changes}
            </div>
            <div class="x-axis" aria-hidden="true">{[0, last / 2, last].map(|index| view! { <span>{time.label(index)}</span> })}</div>
        </figure>
    }
    .into_any()
}

pub(super) fn y_axis(top: f64, unit: fn(f64) -> String) -> AnyView {
    view! { <div class="y-axis" aria-hidden="true">{[top, top / 2.0, 0.0].map(|value| view! { <span>{unit(value)}</span> })}</div> }.into_any()
}

#[derive(Clone, Copy)]
struct Axis {
    from: DateTime<Utc>,
    step: u32,
    last: usize,
}

impl Axis {
    /// From 0 at the first point to 1 at the last.
    fn place(self, at: DateTime<Utc>) -> f64 {
        (at - self.from).as_seconds_f64() / f64::from(self.step) / self.last as f64
    }

    fn label(self, index: usize) -> String {
        let at = self.from + TimeDelta::seconds(i64::from(self.step) * index as i64);
        // As in 2030-01-31T09:00:00+00:00.
        let (whole, part) = (
            at.to_rfc3339(),
            match self.step {
                ..60 => 11..19,
                60..1000 => 11..16,
                _ => 5..16,
            },
        );
        whole.get(part).unwrap_or_default().replace('T', " ")
    }
}

/// The top of an axis, whose half is a round number too.
pub(super) fn round_up(peak: f64) -> f64 {
    let decade = 10_f64.powf(peak.log10().floor());
    [1.0, 2.0, 4.0, 6.0, 10.0]
        .into_iter()
        .map(|factor| factor * decade)
        .find(|top| *top >= peak && peak > 0.0)
        .unwrap_or(2.0)
}

/// Nothing is drawn across a gap, and a point between two gaps is a short dash.
fn path(values: &[Option<f64>], top: f64) -> String {
    let across = 1000.0 / values.len().saturating_sub(1).max(1) as f64;
    let stroke = |(index, value): (usize, &Option<f64>)| {
        let point = format!("{:.0} {:.1}", index as f64 * across, 100.0 - (*value)? / top * 100.0);
        Some(if index > 0 && values[index - 1].is_some() {
            format!("L{point}")
        } else if values.get(index + 1).is_some_and(Option::is_some) {
            format!("M{point}")
        } else {
            format!("M{point}m-7 0h14")
        })
    };
    values.iter().enumerate().filter_map(stroke).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn lines_break_at_gaps_under_a_round_top() {
        assert_eq!([0.0, 1.0, 37.0, 610.0].map(super::round_up), [2.0, 1.0, 40.0, 1000.0]);
        assert_eq!(
            super::path(&[Some(0.0), Some(2.0), None, None, Some(4.0)], 4.0),
            "M0 100.0L250 50.0M1000 0.0m-7 0h14"
        );
    }
}
