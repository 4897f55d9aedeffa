//! Totals over all processors.

use backroom_model::text::{counted, rate, thousands};
use backroom_model::{ItemState, QueueProcessorState};
use leptos::prelude::*;

use crate::live::Live;
use crate::paths;
use crate::widgets::{Figure, tile};

pub(crate) fn processors_tile() -> AnyView {
    let live = Live::get();
    tile("Queue processors", paths::QUEUE_PROCESSORS, move || {
        let part = |state: QueueProcessorState| {
            let count = live.total(|processor| u64::from(processor.state == state));
            (count > 0).then(|| format!("{} {}", thousands(count), state.label().to_lowercase()))
        };
        let note = QueueProcessorState::ALL.into_iter().filter_map(part).collect::<Vec<_>>().join(", ");
        Figure { value: thousands(live.total(|_| 1)), note, is_bad: false }
    })
}

pub(crate) fn items_tile(label: &'static str, state: ItemState) -> AnyView {
    let live = Live::get();
    let path = match state {
        ItemState::Broken => paths::BROKEN_ITEMS.to_owned(),
        _ => format!("{}?filter=is:{}", paths::QUEUE_PROCESSORS, state.as_str()),
    };
    tile(label, &path, move || {
        let (total, is_estimate) = (
            live.total(|processor| processor.count(state)),
            live.total(|processor| processor.is_estimate(state).into()) > 0,
        );
        let note = match live.total(|processor| u64::from(processor.count(state) > 0)) {
            0 => "none".to_owned(),
            processors => format!("in {}", counted(processors, "processor")),
        };
        Figure {
            value: format!("{}{}", if is_estimate { "~" } else { "" }, thousands(total)),
            note,
            is_bad: state == ItemState::Broken && total > 0,
        }
    })
}

pub(crate) fn rate_tile() -> AnyView {
    let live = Live::get();
    tile("Rate", &format!("{}?filter=is:busy", paths::QUEUE_PROCESSORS), move || Figure {
        value: rate(live.processors(|all| all.iter().map(|processor| processor.rate).sum())),
        note: format!("{} processed in all", thousands(live.total(|processor| processor.processed))),
        is_bad: false,
    })
}
