//! What has arrived at a listener: over time, as a list, and one arrival with its items.

use backroom_model::operations::{GetListenerChart, ListArrivalItems, ListArrivals};
use backroom_model::text::{counted, cut, figure, thousands};
use backroom_model::{Arrival, ArrivalItem, ArrivalState, QueueProcessorRule};
use leptos::prelude::*;

use crate::address::Address;
use crate::load::load;
use crate::paths;
use crate::visit::sentence;
use crate::widgets::*;

pub(super) fn chart(name: StoredValue<String>) -> AnyView {
    let ((range, every, choices), pointed) = (chart_range(), RwSignal::new(None));
    let plots = load(
        move || GetListenerChart { listener: name.get_value(), range: range.get() },
        every,
        move |chart| {
            let chart = std::sync::Arc::new(chart);
            let taken = plot(
                "Arrivals",
                &chart,
                &[("arrivals", "Arrivals", "second"), ("set_aside", "Set aside", "bad")],
                figure,
                pointed,
            );
            let queued = plot("Items", &chart, &[("items", "Queued", "first")], figure, pointed);
            let step = backroom_model::text::age(chart.step.into());
            vec![
                group("charts", vec![taken, queued]),
                note(format!("Each point counts {step}. Times are UTC.")),
            ]
            .into_any()
        },
    );
    card("Charts", choices, vec![plots])
}

pub(super) fn list(name: StoredValue<String>) -> AnyView {
    let address = Address::get();
    let request = move || ListArrivals {
        listener: name.get_value(),
        id: None,
        cursor: address.field("cursor"),
        limit: Some(25),
    };
    let list = load(request, 1, move |page| {
        if page.items.is_empty() {
            return empty(
                "Nothing has arrived",
                "Each file, mail or message appears here, with the items that it became.",
                "",
            );
        }
        let row = |arrival: Arrival| {
            let path = paths::arrival(&name.get_value(), arrival.id);
            let detail =
                arrival.detail.as_ref().map_or_else(nothing, |detail| text("line muted", cut(detail, 160)));
            let items = match arrival.processor.as_ref().zip(arrival.item_id) {
                Some((processor, id)) => link(&paths::item(processor, id), format!("Item {id}")),
                None => link(&path, thousands(arrival.items)),
            };
            let title = vec![link(&path, cut(&arrival.title, 120)), detail].into_any();
            vec![title, time(arrival.at), state_of(&arrival), items, set_aside_count(name, &arrival)]
        };
        let columns = [
            ("Arrival", "name"),
            ("Arrived", "figure"),
            ("State", ""),
            ("Items", "figure"),
            ("Set aside", "figure"),
        ];
        vec![table(&columns, page.items.into_iter().map(row).collect()), pager("cursor", page.next)]
            .into_any()
    });
    card("Arrivals", nothing(), vec![list])
}

fn state_of(arrival: &Arrival) -> AnyView {
    let tone = match arrival.state {
        ArrivalState::Taken => Tone::Good,
        ArrivalState::SetAside => Tone::Bad,
        ArrivalState::Reading | ArrivalState::Removed => Tone::Plain,
    };
    badge(tone, &arrival.state.as_str().replace('_', " "))
}

fn set_aside_count(name: StoredValue<String>, arrival: &Arrival) -> AnyView {
    link(
        &paths::with(&paths::set_aside(&name.get_value()), &[("arrival", &arrival.id.to_string())]),
        thousands(arrival.set_aside),
    )
}

pub(super) fn arrival(name: StoredValue<String>, id: i64) -> AnyView {
    let request = move || ListArrivals { listener: name.get_value(), id: Some(id), ..Default::default() };
    load(request, 1, move |mut page| {
        let Some(arrival) = page.items.pop() else {
            return empty(
                "No such arrival",
                "An arrival is remembered for as long as the rule's history_age says.",
                "",
            );
        };
        let mut about = vec![
            ("Arrived", time(arrival.at)),
            ("Node", plain(&arrival.node)),
            ("Size", plain(counted(arrival.size, "byte"))),
            ("Items", plain(thousands(arrival.items))),
            ("Set aside", set_aside_count(name, &arrival)),
        ];
        for (label, item) in
            [("Before the file", arrival.before_item), ("After the file", arrival.after_item)]
        {
            about.extend(item.map(|id| {
                (label, link(&paths::item(QueueProcessorRule::STANDARD, id), format!("Item {id}")))
            }));
        }
        about.extend(arrival.place.as_ref().map(|place| ("Folder", code(place))));
        let class = if arrival.state == ArrivalState::SetAside { "error-text" } else { "muted" };
        let detail = arrival.detail.as_ref().map_or_else(nothing, |detail| text(class, sentence(detail)));
        let standing = card(cut(&arrival.title, 200), state_of(&arrival), vec![detail, facts(about)]);
        let items = arrival
            .processor
            .filter(|_| arrival.items > 0)
            .map_or_else(nothing, |processor| items(name, id, processor));
        vec![standing, attachments(arrival.attachments), items].into_any()
    })
}

fn items(name: StoredValue<String>, id: i64, processor: String) -> AnyView {
    let address = Address::get();
    let request = move || ListArrivalItems {
        listener: name.get_value(),
        id,
        cursor: address.field("cursor"),
        limit: Some(50),
    };
    let list = load(request, 2, move |page| {
        let row = |ArrivalItem { id, line, state }| {
            let line = line.map_or_else(|| "–".to_owned(), thousands);
            vec![link(&paths::item(&processor, id), format!("Item {id}")), plain(line), item_badge(&state)]
        };
        let columns = [("Item", "name"), ("Line", "figure"), ("State", "wide")];
        vec![table(&columns, page.items.into_iter().map(row).collect()), pager("cursor", page.next)]
            .into_any()
    });
    card("Items", nothing(), vec![list])
}
