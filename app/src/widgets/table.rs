//! A table whose rows become cards on a narrow screen, and the links between a list's pages.

use leptos::prelude::*;

use super::{link, nothing};
use crate::address::Address;

/// Each column has a heading and a class: `figure`, `wide`, `choice`, `actions`, `name` for the one
/// that names its row, or none.
pub fn table(columns: &[(&'static str, &'static str)], rows: Vec<Vec<AnyView>>) -> AnyView {
    let heading = |&(label, class): &(&'static str, &'static str)| {
        let is_unseen = matches!(class, "actions" | "choice");
        view! { <th scope="col" class=class><span class:unseen=is_unseen>{label}</span></th> }
    };
    let cell = |(&(label, class), content): (&(&'static str, &'static str), AnyView)| match class {
        "name" => view! { <th scope="row" class=class>{content}</th> }.into_any(),
        _ => view! { <td class=class data-label=label>{content}</td> }.into_any(),
    };
    let row = |cells: Vec<AnyView>| view! { <tr>{columns.iter().zip(cells).map(cell).collect_view()}</tr> };
    view! {
        <table>
            <thead><tr>{columns.iter().map(heading).collect_view()}</tr></thead>
            <tbody>{rows.into_iter().map(row).collect_view()}</tbody>
        </table>
    }
    .into_any()
}

/// `field` is where the address keeps the list's cursor.
pub fn pager(field: &'static str, next: Option<String>) -> AnyView {
    let address = Address::get();
    let first = address.field(field).map(|_| link(&address.with(&[(field, "")]), "First page"));
    let next = next.map(|cursor| link(&address.with(&[(field, &cursor)]), "Next page"));
    if first.is_none() && next.is_none() {
        return nothing();
    }
    view! { <div class="pager">{first} {next}</div> }.into_any()
}
