//! The audit log.

use backroom_model::operations::ListAudit;
use backroom_model::text::cut;
use backroom_model::{AuditEntry, Change};
use leptos::prelude::*;

use crate::address::Address;
use crate::load::load;
use crate::widgets::*;

const CHANGES_SHOWN: usize = 8;

pub(super) fn audit() -> AnyView {
    let address = Address::get();
    let request = move || ListAudit {
        search: address.field("search"),
        cursor: address.field("cursor"),
        limit: Some(50),
    };
    let list = load(request, 0, |page| match page.items.is_empty() {
        true => empty(
            "No such entry",
            "Each change is recorded here with who made it, and so is each that was refused.",
            "",
        ),
        false => {
            let columns =
                [("Who", "name"), ("What", "wide"), ("Before and after", "wide"), ("When", "figure")];
            vec![table(&columns, page.items.into_iter().map(row).collect()), pager("cursor", page.next)]
                .into_any()
        }
    });
    card(
        "Audit log",
        search_box("Search", "search", "A user, a rule, an operation, or any words", &[], false),
        vec![list],
    )
}

fn row(entry: AuditEntry) -> Vec<AnyView> {
    let change = |Change { key, before, after, .. }: &Change| {
        let [before, after] = [before, after].map(|value| cut(&value.to_string(), 80));
        view! { <code class="line difference">{format!("{key}: ")} <del>{before}</del> " → " <ins>{after}</ins></code> }.into_any()
    };
    let (first, others) = entry.changes.split_at(entry.changes.len().min(CHANGES_SHOWN));
    let others = (!others.is_empty())
        .then(|| fold(format!("{} more", others.len()), others.iter().map(change).collect()));
    let what = vec![
        text(if entry.allowed { "line" } else { "line trouble" }, cut(&entry.summary, 400)),
        fold(entry.operation, vec![lines(&[cut(entry.request.as_str(), 2000)])]),
    ];
    vec![
        plain(entry.actor),
        what.into_any(),
        first.iter().map(change).chain(others).collect::<Vec<_>>().into_any(),
        time(entry.at),
    ]
}
