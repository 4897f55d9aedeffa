//! A processor's recently processed items.

use backroom_model::ProcessedItem;
use backroom_model::operations::ListHistory;
use backroom_model::text::{cut, duration};
use leptos::prelude::*;

use crate::address::Address;
use crate::load::load;
use crate::paths;
use crate::widgets::*;

pub(crate) fn processed(name: &str) -> AnyView {
    let (address, name) = (Address::get(), StoredValue::new(name.to_owned()));
    let request = move || {
        let search = address.text("search").trim().to_owned();
        let id = search.trim_start_matches("id:").parse().ok();
        let key =
            Some(search.trim_start_matches("key:").to_owned()).filter(|key| id.is_none() && !key.is_empty());
        ListHistory { processor: name.get_value(), id, key, cursor: address.field("cursor"), limit: Some(50) }
    };
    let list = load(request, 3, move |page| {
        let row = |item: ProcessedItem| {
            let (key, log) = (
                cut(item.key.as_deref().unwrap_or("–"), 60),
                cut(item.log.last().map_or("–", |line| line), 200),
            );
            let id = link(&paths::item(&name.get_value(), item.id), item.id.to_string());
            vec![
                id,
                plain(key),
                plain(item.node),
                text("muted", log),
                plain(duration(item.seconds)),
                time(item.processed_at),
            ]
        };
        let columns = [
            ("Item", "name"),
            ("Key", "key"),
            ("Node", ""),
            ("Last log line", "wide"),
            ("Took", "figure"),
            ("Processed", "figure"),
        ];
        match page.items.is_empty() {
            true => empty(
                if address.field("search").is_some() {
                    "No such item is remembered"
                } else {
                    "Nothing was processed lately"
                },
                "Processed items are listed here, as far back as the rule's history_items and history_age allow.",
                "",
            ),
            false => {
                vec![table(&columns, page.items.into_iter().map(row).collect()), pager("cursor", page.next)]
                    .into_any()
            }
        }
    });
    card("Items", search_box("Search", "search", "An id, or key:customer-42", &[], false), vec![list])
}
