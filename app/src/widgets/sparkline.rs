//! A small chart of recent counts.

use leptos::prelude::*;

const WIDTH: f64 = 90.0;
const HEIGHT: f64 = 24.0;

/// `periods` holds a count for each, oldest first. `what` says what is counted, and in how long.
pub(crate) fn sparkline(periods: Signal<Vec<u64>>, what: &'static str) -> AnyView {
    let line = Memo::new(move |_| periods.with(|periods| points(periods)));
    let label = move || {
        format!("At most {} {what}", periods.with(|periods| periods.iter().copied().max().unwrap_or(0)))
    };
    view! {
        <span class="sparkline" role="img" aria-label=label title=label>
            <svg viewBox=format!("0 0 {WIDTH} {HEIGHT}")>
                <polygon points=move || format!("0,{HEIGHT} {} {WIDTH},{HEIGHT}", line.get()) />
                <polyline points=line />
            </svg>
        </span>
    }
    .into_any()
}

fn points(values: &[u64]) -> String {
    let peak = values.iter().copied().max().unwrap_or(0).max(1) as f64;
    let step = WIDTH / values.len().saturating_sub(1).max(1) as f64;
    let point = |(index, value): (usize, &u64)| {
        format!("{:.1},{:.1}", index as f64 * step, HEIGHT - 1.0 - *value as f64 / peak * (HEIGHT - 3.0))
    };
    values.iter().enumerate().map(point).collect::<Vec<_>>().join(" ")
}
