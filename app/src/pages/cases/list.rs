//! The list of cases, and the form for a new one.

use backroom_model::operations::{CreateCase, ListCaseTypes, ListCases, Operation};
use backroom_model::text::{counted, thousands};
use backroom_model::{CaseType, ListedCase, Page, Permission};
use leptos::prelude::*;

use super::{case_link, status_badge};
use crate::address::Address;
use crate::load::load;
use crate::pages::Place;
use crate::paths;
use crate::visit::Console;
use crate::widgets::*;

const FIRST_RULES: &str = "[[case_type.review.stage]]
name = \"Check\"
steps = [{ assignment = \"Look it over\", workbasket = \"reviewers\" }]";

fn with_types(every: u32, show: fn(Vec<CaseType>) -> AnyView) -> AnyView {
    load(
        || ListCaseTypes { cursor: None, limit: Some(200) },
        every,
        move |page| match page.items.is_empty() {
            true => empty(
                "No case type yet",
                "A case is a piece of business, with stages, deadlines and waits. Declare a type in a rules file, and run backroom apply rules.toml.",
                FIRST_RULES,
            ),
            false => show(page.items),
        },
    )
}

pub(crate) fn cases(_: Place) -> Option<Vec<AnyView>> {
    let address = Address::get();
    let mut beside = vec![search_box(
        "Search",
        "search",
        "An id, text, or total > 1000",
        &["type", "state", "parent"],
        false,
    )];
    if Console::get().may(Permission::Queue) {
        beside.push(label(icondata_lu::LuPlus, "New case").leads_to(paths::NEW_CASE));
    }
    let request = move || ListCases {
        kind: address.field("type"),
        status: address.field("status"),
        open: address.field("state").map(|state| state == "open"),
        parent: address.field("parent"),
        search: address.field("search"),
        cursor: address.field("cursor"),
        limit: Some(50),
    };
    let list = load(request, 2, move |page| match page.items.is_empty() && page.next.is_none() {
        true if address.query.read().is_empty() => nothing(),
        true => empty(
            "No case matches",
            "A search takes an id, text, and comparisons such as customer.country = DE.",
            "",
        ),
        false => group("card", case_table(page, "cursor")),
    });
    Some(super::top(paths::CASES, beside).into_iter().chain([with_types(2, filters), list]).collect())
}

fn filters(types: Vec<CaseType>) -> AnyView {
    let address = Address::get();
    changing(move || {
        let choice = |name: &'static str, field: &'static str, options: Vec<(&str, String)>| {
            let path = |value: &str| address.with(&[(field, value), ("cursor", "")]);
            tabs(
                name,
                &path(&address.text(field)),
                options.into_iter().map(|(value, label)| (path(value), plain(label))).collect(),
            )
        };
        let chosen =
            || types.iter().filter(|listed| address.field("type").is_none_or(|name| name == listed.name));
        let (open, resolved) =
            chosen().fold((0, 0), |sums, listed| (sums.0 + listed.open, sums.1 + listed.resolved));
        let states = vec![
            ("", "All".to_owned()),
            ("open", format!("{} open", thousands(open))),
            ("resolved", format!("{} resolved", thousands(resolved))),
        ];
        let kinds = [("", "All types".to_owned())]
            .into_iter()
            .chain(types.iter().map(|listed| (&*listed.name, listed.name.clone())))
            .collect();
        let parent = address
            .field("parent")
            .map_or_else(nothing, |id| group("muted", vec![plain("Children of "), case_link(&id)]));
        group("toolbar", vec![choice("Type", "type", kinds), choice("State", "state", states), parent])
    })
}

/// `cursor` is where the address keeps the list's.
pub(super) fn case_table(page: Page<ListedCase>, cursor: &'static str) -> Vec<AnyView> {
    let is_cut_short = page.next.is_some() && page.items.len() < 20;
    let row = |case: ListedCase| {
        let (status, stage) = (
            status_badge(&case.status, case.resolved_at.is_some()),
            plain(case.stage.unwrap_or_else(|| "–".to_owned())),
        );
        vec![
            case_link(&case.id),
            plain(case.kind),
            status,
            stage,
            plain(case.urgency.to_string()),
            time(case.updated_at),
        ]
    };
    let columns = [
        ("Case", "name"),
        ("Type", ""),
        ("Status", ""),
        ("Stage", "wide"),
        ("Urgency", "figure"),
        ("Updated", "figure"),
    ];
    let rest = is_cut_short.then(|| {
        note(format!(
            "It has searched {}. The next page searches on.",
            counted(page.searched.unwrap_or_default(), "case")
        ))
    });
    vec![
        table(&columns, page.items.into_iter().map(row).collect()),
        rest.into_any(),
        pager(cursor, page.next),
    ]
}

pub(crate) fn new_case(_: Place) -> Option<Vec<AnyView>> {
    let form = |types: Vec<CaseType>| {
        let parts = vec![
            hidden(vec![("_then", format!("{}/{{id}}", paths::CASES))]),
            group(
                "fields",
                vec![
                    field("Type", "type")
                        .select(types.into_iter().map(|listed| (listed.name.clone(), listed.name)).collect()),
                ],
            ),
            field("Data", "data:json").value("{}").hint("A JSON object").required().text_area(),
            group("buttons", vec![label(icondata_lu::LuPlus, "Create").class("primary").button()]),
        ];
        card("Case", nothing(), vec![operation_form(CreateCase::ABOUT.name, "stack", parts)])
    };
    let form = if Console::get().may(Permission::Queue) {
        with_types(0, form)
    } else {
        note("Your role may not create a case.")
    };
    Some(vec![page_header("New case", super::trail(), Vec::new()), form])
}
