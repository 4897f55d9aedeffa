//! What a listener has set aside, and the means to mend, retry and remove it.

use backroom_model::operations::*;
use backroom_model::text::{cut, thousands};
use backroom_model::{SetAside, SetAsideKind};
use leptos::prelude::*;

use crate::address::Address;
use crate::load::load;
use crate::paths;
use crate::visit::{Console, sentence};
use crate::widgets::*;

const REMOVING: &str = "It is given up, and this cannot be undone. A file stays in the failed folder.";

pub(super) fn list(name: StoredValue<String>) -> AnyView {
    let address = Address::get();
    let request = move || ListSetAside {
        listener: name.get_value(),
        id: None,
        arrival: address.text("arrival").parse().ok(),
        search: address.field("search"),
        cursor: address.field("cursor"),
        limit: Some(50),
    };
    let list = load(request, 2, move |page| {
        if page.items.is_empty() {
            return empty(
                "Nothing is set aside",
                "A file, a record, a mail or a message that cannot be taken waits here with its reason.",
                "",
            );
        }
        let row = |one: SetAside| {
            let path = format!("{}/{}", paths::set_aside(&name.get_value()), one.id);
            let actions =
                if Console::get().may_operate() { group("buttons", buttons(name, &one)) } else { nothing() };
            vec![link(&path, title_of(&one)), time(one.at), plain(cut(&sentence(&one.reason), 300)), actions]
        };
        let columns = [("What", "name"), ("Set aside", "figure"), ("Reason", "wide"), ("Actions", "actions")];
        let all = if Console::get().may_operate() {
            for_all(name, page.searched.unwrap_or_default())
        } else {
            nothing()
        };
        vec![all, table(&columns, page.items.into_iter().map(row).collect()), pager("cursor", page.next)]
            .into_any()
    });
    card(
        "Set aside",
        search_box("Search", "search", "Part of a reason or a title", &["arrival"], false),
        vec![list],
    )
}

fn title_of(one: &SetAside) -> String {
    one.line.map_or_else(
        || cut(&one.title, 80),
        |line| format!("{}, line {}", cut(&one.title, 80), thousands(line)),
    )
}

fn buttons(name: StoredValue<String>, one: &SetAside) -> Vec<AnyView> {
    let fields = || {
        vec![
            ("listener", name.get_value()),
            ("filter.id:json", one.id.to_string()),
            ("_then", paths::set_aside(&name.get_value())),
        ]
    };
    vec![
        match one.is_retrying {
            true => badge(Tone::Waiting, "Retrying"),
            false => label(icondata_lu::LuRotateCcw, "Retry")
                .about(title_of(one))
                .runs(RetrySetAside::ABOUT.name, fields()),
        },
        label(icondata_lu::LuTrash2, "Remove").about(title_of(one)).confirms(
            format!("remove-{}", one.id),
            REMOVING,
            RemoveSetAside::ABOUT.name,
            fields(),
        ),
    ]
}

/// The actions on all that the address's filter finds.
fn for_all(name: StoredValue<String>, count: u64) -> AnyView {
    let address = Address::get();
    let fields = || {
        vec![
            ("listener", name.get_value()),
            ("filter.arrival:value", address.text("arrival")),
            ("filter.search:optional", address.text("search")),
        ]
    };
    let all = |icon, verb: &str| label(icon, format!("{verb} all {}", thousands(count)));
    let replacement = vec![
        hidden(fields()),
        field("Find", "find").required().input(),
        field("Replace with", "replace_with").input(),
    ];
    let form = simple_form(
        RetrySetAside::ABOUT.name,
        replacement,
        label(icondata_lu::LuPencil, "Replace and retry"),
    );
    let buttons = vec![
        all(icondata_lu::LuRotateCcw, "Retry").runs(RetrySetAside::ABOUT.name, fields()),
        all(icondata_lu::LuTrash2, "Remove").confirms(
            "remove-all".to_owned(),
            REMOVING,
            RemoveSetAside::ABOUT.name,
            fields(),
        ),
    ];
    group("toolbar", vec![group("buttons", buttons), editor("Mend all by replacing text", form)])
}

pub(super) fn one(name: StoredValue<String>, id: i64) -> AnyView {
    let request = move || ListSetAside { listener: name.get_value(), id: Some(id), ..Default::default() };
    load(request, 0, move |mut page| {
        let (listener, may_operate) = (name.get_value(), Console::get().may_operate());
        let Some(one) = page.items.pop() else {
            return callout(
                Tone::Good,
                "It is no longer set aside.".to_owned(),
                link(&paths::set_aside(&listener), "See the others"),
                Vec::new(),
            );
        };
        let mut actions = if may_operate { buttons(name, &one) } else { Vec::new() };
        let download =
            paths::with(&paths::download(DownloadSetAside::ABOUT.name, id), &[("listener", &listener)]);
        actions.extend(one.size.map(|_| label(icondata_lu::LuDownload, "Download").downloads(&download)));
        let about = facts(vec![
            ("Set aside", time(one.at)),
            ("Arrival", link(&paths::arrival(&listener, one.arrival), cut(&one.title, 80))),
        ]);
        let standing = card(
            title_of(&one),
            group("buttons", actions),
            vec![text("error-text", sentence(&one.reason)), about],
        );
        let content = match one.text {
            Some(text) if may_operate && !one.is_retrying => {
                let area = field("Text", "text").value(text).bare().text_area();
                let mend = label(icondata_lu::LuRotateCcw, "Save and retry").class("primary").button();
                let fields = hidden(vec![("listener", listener), ("id:json", id.to_string())]);
                operation_form(
                    MendSetAside::ABOUT.name,
                    "stack",
                    vec![fields, area, group("buttons", vec![mend])],
                )
            }
            Some(text) => lines(&[text]),
            None if one.what == SetAsideKind::File => note(
                "It is too large to show, or is not text. Mend it in its arrival's folder, and retry it.",
            ),
            None => note("It is too large to show, or is not text. Download it to read it."),
        };
        vec![standing, card("Text", nothing(), vec![content])].into_any()
    })
}
