//! When each alert is raised: for all rules, and for single ones.

use backroom_model::operations::{ListAlertThresholds, Operation, ResetAlertThreshold, SetAlertThreshold};
use backroom_model::{AlertKind, AlertThreshold};
use leptos::prelude::*;

use crate::load::load;
use crate::visit::Console;
use crate::widgets::*;

const SET: &str = SetAlertThreshold::ABOUT.name;

pub(super) fn thresholds() -> AnyView {
    let list = load(
        || ListAlertThresholds { cursor: None, limit: Some(1000) },
        0,
        |mut page| {
            page.items.sort_by_key(|threshold| threshold.kind as u8);
            let columns = [
                ("Alert", "name"),
                ("State", ""),
                ("When", "wide"),
                ("Threshold", "inline"),
                ("Actions", "actions"),
            ];
            table(&columns, page.items.into_iter().map(row).collect())
        },
    );
    vec![
        card("Thresholds", nothing(), vec![list]),
        if Console::get().may_operate() { exception() } else { nothing() },
    ]
    .into_any()
}

fn row(AlertThreshold { kind, rule, enabled, threshold }: AlertThreshold) -> Vec<AnyView> {
    let (title, when) = kind.words();
    let name = rule.as_ref().map_or_else(|| title.to_owned(), |rule| format!("{title}, for {rule}"));
    let mut cells = vec![
        plain(&name),
        if enabled { badge(Tone::Good, "On") } else { badge(Tone::Waiting, "Off") },
        text("muted", when),
    ];
    if !Console::get().may_operate() {
        cells.extend([plain(threshold), nothing()]);
        return cells;
    }
    let fields =
        vec![("kind", kind.as_str().to_owned()), ("rule:optional", rule.clone().unwrap_or_default())];
    let switch = if enabled {
        label(icondata_lu::LuBellOff, "Turn off")
    } else {
        label(icondata_lu::LuBell, "Turn on")
    };
    let switch = switch
        .about(&name)
        .runs(SET, fields.iter().cloned().chain([("enabled:json", (!enabled).to_string())]).collect());
    let reset = rule.map(|_| {
        label(icondata_lu::LuUndo2, "Reset")
            .about(&name)
            .runs(ResetAlertThreshold::ABOUT.name, fields.clone())
    });
    let input = field(format!("Threshold of {name}"), "threshold").value(threshold).bare().required().input();
    let save = label(icondata_lu::LuCheck, "Save").about(&name).button();
    cells.push(view! { <OperationForm operation=SET class="buttons">{hidden(fields)} {input} {save}</OperationForm> }.into_any());
    cells.push(group("buttons", reset.into_iter().chain([switch]).collect()));
    cells
}

fn exception() -> AnyView {
    let kinds = AlertKind::ALL
        .into_iter()
        .filter(|kind| kind.rule_kind().is_some())
        .map(|kind| (kind.as_str().to_owned(), kind.words().0.to_owned()));
    let inputs = vec![
        field("Alert", "kind").select(kinds.collect()),
        rule_choice(field("Rule", "rule"), Vec::new(), false),
        field("Threshold", "threshold:optional").example("1h").input(),
    ];
    card(
        "Give one rule a threshold of its own",
        nothing(),
        vec![simple_form(SET, inputs, label(icondata_lu::LuPlus, "Add"))],
    )
}
