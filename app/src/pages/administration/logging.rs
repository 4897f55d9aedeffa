//! Log categories, and raising their level on all nodes for a while.

use backroom_model::operations::{ListLogCategories, Operation, SetLogLevel};
use backroom_model::{LogCategory, LogLevel, RuleKind};
use leptos::prelude::*;

use crate::load::load;
use crate::visit::{Console, capital};
use crate::widgets::*;

fn title(category: &str) -> String {
    match category.split_once('/') {
        Some((kind, name)) => format!("{} {name}", capital(&kind.replace('_', " "))),
        None => format!("All {}s", category.replace('_', " ")),
    }
}

fn words(level: LogLevel) -> &'static str {
    match level {
        LogLevel::Normal => "Normal",
        LogLevel::Failures => "Each failed attempt",
        LogLevel::Attempts => "Each attempt, with its log lines",
    }
}

pub(super) fn logging() -> AnyView {
    let list = load(
        || ListLogCategories { cursor: None, limit: Some(1000) },
        5,
        |page| {
            table(
                &[("Category", "name"), ("Level", "wide"), ("Ends", "figure"), ("Actions", "actions")],
                page.items.into_iter().map(row).collect(),
            )
        },
    );
    let kinds = RuleKind::WATCHABLE.map(|kind| (kind.as_str().to_owned(), title(kind.as_str())));
    let inputs = vec![
        rule_choice(field("Category", "category"), kinds.into(), true),
        field("Level", "level").select(
            [LogLevel::Failures, LogLevel::Attempts]
                .map(|level| (level.as_str().to_owned(), words(level).to_owned()))
                .into(),
        ),
        field("Duration", "duration").value("1h").hint("Up to a day").required().input(),
    ];
    let raise = Console::get().may_operate().then(|| {
        card(
            "Raise a level",
            note("The lines go to each node's own log."),
            vec![simple_form(SetLogLevel::ABOUT.name, inputs, label(icondata_lu::LuArrowUp, "Raise"))],
        )
    });
    vec![card("Log categories", nothing(), vec![list]), raise.unwrap_or_else(nothing)].into_any()
}

fn row(LogCategory { category, level, until }: LogCategory) -> Vec<AnyView> {
    let (name, fields) =
        (title(&category), vec![("category", category), ("level", LogLevel::Normal.as_str().to_owned())]);
    let lower = until.filter(|_| Console::get().may_operate()).map(|_| {
        label(icondata_lu::LuUndo2, "Back to normal")
            .about(format!("for {name}"))
            .runs(SetLogLevel::ABOUT.name, fields)
    });
    vec![
        plain(name),
        badge(if until.is_some() { Tone::Warn } else { Tone::Plain }, words(level)),
        until.map_or_else(|| plain("–"), time),
        lower.unwrap_or_else(nothing),
    ]
}
