//! A bar for each of some things in a row, with axes and a read-out under the pointer.

use leptos::prelude::*;

use super::chart::{round_up, y_axis};

pub(crate) struct Bar {
    pub value: f64,
    pub class: &'static str,
    /// Its label on the axis, and anything more that its read-out says.
    pub place: String,
    pub note: &'static str,
}

pub(crate) fn bars(title: &'static str, bars: Vec<Bar>, unit: fn(f64) -> String) -> AnyView {
    let peak = bars.iter().map(|bar| bar.value).fold(0.0, f64::max);
    let top = round_up(peak);
    let bar = |Bar { value, class, place, note }: &Bar| {
        view! { <span class=*class style=format!("--height:{:.1}%", value / top * 100.0) data-read=format!("{place}: {} {note}", unit(*value))></span> }
    };
    let ends =
        [bars.first(), bars.last()].map(|bar| view! { <span>{bar.map(|bar| bar.place.clone())}</span> });
    view! {
        <figure class="chart of-bars">
            <figcaption>{title}</figcaption>
            {y_axis(top, unit)}
            <div class="plot" role="img" aria-label=format!("{title}: the highest is {}.", unit(peak))><div>{bars.iter().map(bar).collect_view()}</div></div>
            <div class="x-axis" aria-hidden="true">{ends}</div>
        </figure>
    }
    .into_any()
}
