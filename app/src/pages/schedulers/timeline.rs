//! When all the schedulers run next, so that pile-ups show.

use backroom_model::operations::{GetScheduleTimeline, TimelineRange};
use backroom_model::text::{figure, thousands};
use backroom_model::{PileUp, ScheduleTimeline};
use chrono::TimeDelta;
use leptos::prelude::*;

use crate::address::Address;
use crate::load::load;
use crate::pages::Place;
use crate::paths;
use crate::widgets::*;

pub(crate) fn schedule_timeline(_: Place) -> Option<Vec<AnyView>> {
    let address = Address::get();
    let request = move || GetScheduleTimeline {
        range: address.text("range").parse().unwrap_or_default(),
        search: address.field("filter"),
    };
    let content = load(request, 60, move |timeline| {
        let path = |range: TimelineRange| address.with(&[("range", range.as_str())]);
        let ranges = [(TimelineRange::Day, "24 hours"), (TimelineRange::Week, "7 days")]
            .map(|(range, label)| (path(range), plain(label)));
        let ranges = tabs("Range", &path(address.text("range").parse().unwrap_or_default()), ranges.into());
        if timeline.rows.is_empty() {
            return card(
                "Coming runs",
                ranges,
                vec![empty(
                    "Nothing is due in this time",
                    "Each enabled scheduler with a run to come gets a line here.",
                    "",
                )],
            );
        }
        vec![card("Coming runs", ranges, vec![lanes(&timeline)]), pile_ups(timeline.pile_ups)].into_any()
    });
    Some(super::list::top(paths::SCHEDULE_TIMELINE).into_iter().chain([content]).collect())
}

fn lanes(timeline: &ScheduleTimeline) -> AnyView {
    let bar = |(index, count): (usize, &u64)| Bar {
        value: *count as f64,
        class: "",
        place: exact(timeline.from + TimeDelta::seconds(i64::from(timeline.step) * index as i64)),
        note: "",
    };
    let title = if timeline.step == 3600 {
        "Schedulers with a run in each hour"
    } else {
        "Schedulers with a run in each quarter of an hour"
    };
    let lane = |(name, periods): &(String, Vec<u32>)| {
        let marks: String = periods.iter().map(|period| format!("M{period} 0h.8v1h-.8z")).collect();
        let about = format!("It runs in {} of {} periods", periods.len(), timeline.counts.len());
        view! {
            {link(&paths::scheduler(name), name)}
            <svg role="img" aria-label=about viewBox=format!("0 0 {} 1", timeline.counts.len()) preserveAspectRatio="none"><path d=marks /></svg>
        }
        .into_any()
    };
    let cut = (timeline.rows.len() == 100)
        .then(|| note("The chart counts them all. These are the first hundred: the filter finds others."));
    let total = bars(title, timeline.counts.iter().enumerate().map(bar).collect(), figure);
    group("lanes", [total].into_iter().chain(timeline.rows.iter().map(lane)).chain(cut).collect())
}

fn pile_ups(pile_ups: Vec<PileUp>) -> AnyView {
    let row = |PileUp { at, count, names }: PileUp| {
        let others = (count > names.len() as u64)
            .then(|| plain(format!("and {} more", thousands(count - names.len() as u64))));
        let names = names.iter().map(|name| link(&paths::scheduler(name), name)).chain(others).collect();
        vec![plain(exact(at)), plain(thousands(count)), group("buttons", names)]
    };
    let content = match pile_ups.is_empty() {
        true => note("No two fall due at the same moment."),
        false => table(
            &[("Moment", "name"), ("Due together", "figure"), ("Schedulers", "wide")],
            pile_ups.into_iter().map(row).collect(),
        ),
    };
    card("Largest pile-ups", nothing(), vec![content])
}
