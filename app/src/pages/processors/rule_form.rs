//! The form of a processor's rule: for a new one, and for overriding one that is declared.

use backroom_model::operations::*;
use backroom_model::{Override, Permission, QueueProcessor, QueueProcessorRule};
use leptos::prelude::*;
use serde_json::Value;

use super::LiveProcessor;
use super::rule_preview::Draft;
use crate::load::load;
use crate::pages::{Place, afresh};
use crate::paths;
use crate::visit::Console;
use crate::widgets::*;

/// A key of the rule, how [`crate::forms`] is to read it, what it means, and its choices if it has any.
type Key = (&'static str, &'static str, &'static str, &'static [&'static str]);

const SECTIONS: [(&str, &[Key]); 3] = [
    (
        "Running",
        &[
            ("threads", ":value", "Items at once on each node", &[]),
            ("max_concurrency", ":value", "Items at once in the cluster, if limited", &[]),
            ("rate_limit", ":optional", "Starts in the cluster, such as 100/s", &[]),
            ("ordering", "", "What runs one item at a time", &["key", "partition"]),
            ("partitions", ":value", "What nodes share out, up to 64", &[]),
            ("node_type", "", "The nodes that run it", &[]),
            ("when", "", "If delayed, each item must say when", &["immediate", "delayed"]),
        ],
    ),
    (
        "Failing",
        &[
            ("max_attempts", ":value", "Then the item is broken", &[]),
            ("initial_delay", "", "Before the first retry", &[]),
            ("delay_factor", ":value", "How each delay grows", &[]),
            ("max_delay", "", "The ceiling on a delay", &[]),
            ("jitter", ":value", "Shortens delays at random, from 0 to 1", &[]),
            ("on_failure", "", "What the later items of its key do", &["block", "continue"]),
            ("pause_on_outage", ":json", "Waits for a receiver that is down", &["false", "true"]),
            ("max_wait", "", "How long an item may keep coming back", &[]),
        ],
    ),
    (
        "About",
        &[
            ("description", ":optional", "Shown in the list", &[]),
            ("group", ":optional", "The list's filter finds it", &[]),
            ("history_items", ":value", "Processed items to remember", &[]),
            ("history_age", "", "And for how long", &[]),
        ],
    ),
];

fn shown(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        value => value.as_str().map_or_else(|| value.to_string(), str::to_owned),
    }
}

/// With `overrides`, a key is sent only if it has been changed, so that the others keep their notes.
fn sections(place: &str, rule: &QueueProcessorRule, overrides: Option<&[Override]>) -> AnyView {
    let values = serde_json::to_value(rule).unwrap_or_default();
    let input = |&(key, reading, hint, choices): &Key| {
        let (name, value) = (format!("{place}.{key}{reading}"), shown(&values[key]));
        let declared = overrides
            .into_iter()
            .flatten()
            .find(|change| change.key == key)
            .map(|change| change.declared.to_string());
        let was = overrides
            .map(|_| view! { <input type="hidden" name=format!("_was.{name}") value=value.clone() /> });
        let field = field(key, name).value(value).hint(hint);
        view! {
            <div class:changed=declared.is_some()>
                {if choices.is_empty() { field.input() } else { field.choice(choices) }}
                {declared.clone().map(|declared| text("hint overridden", format!("Overridden. Declared: {declared}")))}
                {was}
            </div>
        }
        .into_any()
    };
    let section = |(title, keys): (&'static str, &[Key])| view! { <fieldset><legend>{title}</legend>{group("fields", keys.iter().map(input).collect())}</fieldset> };
    SECTIONS.map(section).into_any()
}

pub(super) fn edit_rule(_: &str, processor: LiveProcessor) -> AnyView {
    let rule = processor.part(|processor| Some((processor.rule.clone(), processor.overrides.clone())));
    afresh(rule, move |_| processor.get().map_or_else(nothing, editor))
}

fn editor(QueueProcessor { name, rule, overrides, rule_set, .. }: QueueProcessor) -> AnyView {
    let (console, draft) = (Console::get(), Draft::new(&rule));
    let (keys, fields) = (
        sections("values", &rule, Some(&overrides)),
        vec![("processor", name.clone()), ("values:json", "{}".to_owned())],
    );
    let form = match console.may_operate() {
        true => view! {
            <OperationForm operation=OverrideQueueProcessor::ABOUT.name class="stack">
                {hidden(fields)}
                {keys}
                {group("fields", vec![
                    field("Reason", "reason:optional").hint("For whoever finds this later").input(),
                    field("Undo it after", "expires_in:optional").example("6h").hint("Leave it empty to keep it").input(),
                ])}
                {group("buttons", vec![label(icondata_lu::LuCheck, "Save").class("primary").button(), note("What you change overrides the declared rule, and survives deploys.")])}
            </OperationForm>
        }
        .into_any(),
        false => view! { <fieldset class="stack" disabled>{keys}</fieldset> }.into_any(),
    };
    let may_drop =
        console.may(Permission::Administer) && rule_set.is_none() && name != QueueProcessorRule::STANDARD;
    let consequence = "It stops, and takes no new items. Those that it has are kept until you remove them or declare it again.";
    let beside = match rule_set {
        _ if may_drop => label(icondata_lu::LuTrash2, "Drop").about(&name).confirms(
            "drop".to_owned(),
            consequence,
            DropQueueProcessor::ABOUT.name,
            vec![("processor", name.clone()), ("_then", paths::QUEUE_PROCESSORS.to_owned())],
        ),
        set => set.map_or_else(nothing, |set| note(format!("Declared in the rule set \"{set}\""))),
    };
    vec![override_table(&name, overrides), draft.beside(card("Rule", beside, vec![form]))].into_any()
}

fn override_table(name: &str, overrides: Vec<Override>) -> AnyView {
    if overrides.is_empty() {
        return nothing();
    }
    let reset = |label: Label, keys: Value| match Console::get().may_operate() {
        true => label.runs(
            ResetQueueProcessor::ABOUT.name,
            vec![("processor", name.to_owned()), ("keys:json", keys.to_string())],
        ),
        false => nothing(),
    };
    let row = |Override { key, declared, value, reason, expires_at }: Override| {
        let reset = reset(label(icondata_lu::LuUndo2, "Reset").about(&key), [key.as_str()].into());
        vec![
            plain(key),
            code(value.to_string()),
            code(declared.to_string()),
            plain(reason.as_deref().unwrap_or("–")),
            expires_at.map_or_else(|| plain("When reset"), time),
            reset,
        ]
    };
    let columns = [
        ("Key", "name"),
        ("In force", ""),
        ("Declared", ""),
        ("Reason", "wide"),
        ("Ends", "figure"),
        ("Actions", "actions"),
    ];
    card(
        "Overrides",
        reset(label(icondata_lu::LuUndo2, "Reset all"), Value::Null),
        vec![table(&columns, overrides.into_iter().map(row).collect())],
    )
}

pub(crate) fn new_queue_processor(_: Place) -> Option<Vec<AnyView>> {
    let header = page_header("New queue processor", super::trail(), Vec::new());
    if !Console::get().may(Permission::Administer) {
        return Some(vec![header, note("Only an administrator may create a queue processor.")]);
    }
    let activity = load(
        || ListActivities { cursor: None, limit: Some(1000) },
        0,
        |page| {
            let known = page
                .items
                .into_iter()
                .map(|activity| (activity.name.clone(), format!("{} ({})", activity.name, activity.kind)));
            let options =
                [(String::new(), "A new one, as below".to_owned())].into_iter().chain(known).collect();
            field("Activity", "rule.activity").hint("What it does with each item").select(options)
        },
    );
    let rule = QueueProcessorRule::default();
    let (keys, draft) = (sections("rule", &rule, None), Draft::new(&rule));
    let form = view! {
        <OperationForm operation=CreateQueueProcessor::ABOUT.name class="stack">
            {hidden(vec![("_then", paths::QUEUE_PROCESSORS.to_owned())])}
            {group("fields", vec![field("Name", "name").required().input(), activity])}
            <div class="stack new-activity">
                {field("SQL", "sql:optional").example("insert into orders (data) values ($1)").hint("A statement, in which $1 is the payload").text_area()}
                {field("Or a URL", "http:optional").example("http://127.0.0.1:9000/charge").hint("The payload is posted to it").input()}
            </div>
            {keys}
            {group("buttons", vec![label(icondata_lu::LuPlus, "Create").class("primary").button()])}
        </OperationForm>
    };
    Some(vec![header, draft.beside(card("Rule", nothing(), vec![form.into_any()]))])
}
