//! What the forms of all kinds of rule share: their keys, their overrides, and the choice of an activity.

mod retries;

use backroom_model::operations::ListActivities;
use backroom_model::{Override, Permission};
use leptos::prelude::*;
use serde_json::Value;

pub(super) use retries::retry_times;

use crate::load::load;
use crate::visit::Console;
use crate::widgets::*;

/// A key of the rule, how [`crate::forms`] is to read it, what it means, and its choices if it has any.
pub(super) type Key = (&'static str, &'static str, &'static str, &'static [&'static str]);
pub(super) type Section = (&'static str, &'static [Key]);

pub(super) const MAX_ATTEMPTS: Key = ("max_attempts", ":value", "Including the first", &[]);
pub(super) const INITIAL_DELAY: Key = ("initial_delay", "", "Before the first retry", &[]);
pub(super) const DELAY_FACTOR: Key = ("delay_factor", ":value", "How each delay grows", &[]);
pub(super) const MAX_DELAY: Key = ("max_delay", "", "The ceiling on a delay", &[]);
pub(super) const JITTER: Key = ("jitter", ":value", "Shortens delays at random, from 0 to 1", &[]);
pub(super) const NODE_TYPE: Key = ("node_type", "", "The nodes that run it", &[]);
pub(super) const DESCRIPTION: Key = ("description", ":optional", "Shown in the list", &[]);
pub(super) const GROUP: Key = ("group", ":optional", "The list's filter finds it", &[]);

/// A value as a field holds it.
pub(super) fn shown(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        value => value.as_str().map_or_else(|| value.to_string(), str::to_owned),
    }
}

pub(super) fn fieldset(title: &'static str, inputs: Vec<AnyView>) -> AnyView {
    view! { <fieldset><legend>{title}</legend>{group("fields", inputs)}</fieldset> }.into_any()
}

/// With `overrides`, a key is sent only if it has been changed, so that the others keep their notes.
pub(super) fn sections(
    place: &str,
    sections: &[Section],
    values: &Value,
    overrides: Option<&[Override]>,
) -> Vec<AnyView> {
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
    sections.iter().map(|(title, keys)| fieldset(title, keys.iter().map(input).collect())).collect()
}

/// How the rules of one kind are changed.
pub(super) struct Kind {
    /// The field of its requests that names a rule.
    pub name_field: &'static str,
    pub list: &'static str,
    /// Its operations: to create, to override, to reset and to drop.
    pub operations: [&'static str; 4],
    pub dropping: &'static str,
}

impl Kind {
    /// The card of a declared rule. `rule_set` is where it belongs, if anywhere.
    pub fn editor(
        &self,
        name: &str,
        rule_set: Option<String>,
        may_be_dropped: bool,
        keys: Vec<AnyView>,
    ) -> AnyView {
        let (console, named) = (Console::get(), (self.name_field, name.to_owned()));
        let notes = vec![
            field("Reason", "reason:optional").hint("For whoever finds this later").input(),
            field("Undo it after", "expires_in:optional")
                .example("6h")
                .hint("Leave it empty to keep it")
                .input(),
        ];
        let save = vec![
            label(icondata_lu::LuCheck, "Save").class("primary").button(),
            note("What you change overrides the declared rule, and survives deploys."),
        ];
        let form = match console.may_operate() {
            true => operation_form(
                self.operations[1],
                "stack",
                vec![
                    hidden(vec![named.clone(), ("values:json", "{}".to_owned())]),
                    keys.into_any(),
                    group("fields", notes),
                    group("buttons", save),
                ],
            ),
            false => read_only(keys),
        };
        let beside = match rule_set {
            Some(set) => note(format!("Declared in the rule set \"{set}\"")),
            None if may_be_dropped && console.may(Permission::Administer) => {
                label(icondata_lu::LuTrash2, "Drop").about(name).confirms(
                    "drop".to_owned(),
                    self.dropping,
                    self.operations[3],
                    vec![named, ("_then", self.list.to_owned())],
                )
            }
            None => nothing(),
        };
        card("Rule", beside, vec![form])
    }

    pub fn overrides(&self, name: &str, overrides: Vec<Override>) -> AnyView {
        if overrides.is_empty() {
            return nothing();
        }
        let reset = |label: Label, keys: Value| match Console::get().may_operate() {
            true => label.runs(
                self.operations[2],
                vec![(self.name_field, name.to_owned()), ("keys:json", keys.to_string())],
            ),
            false => nothing(),
        };
        let row = |Override { key, declared, value, reason, expires_at }: Override| {
            let reset = reset(label(icondata_lu::LuUndo2, "Reset").about(&key), [key.as_str()].into());
            let (reason, end) = (
                plain(reason.as_deref().unwrap_or("–")),
                expires_at.map_or_else(|| plain("When reset"), time),
            );
            vec![plain(key), code(value.to_string()), code(declared.to_string()), reason, end, reset]
        };
        let columns = [
            ("Key", "name"),
            ("In force", "key"),
            ("Declared", "key"),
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

    /// The card of a new rule.
    pub fn creator(&self, keys: Vec<AnyView>) -> AnyView {
        let activity = load(
            || ListActivities { cursor: None, limit: Some(1000) },
            0,
            |page| {
                let known = page.items.into_iter().map(|activity| {
                    (activity.name.clone(), format!("{} ({})", activity.name, activity.kind))
                });
                let options =
                    [(String::new(), "A new one, as below".to_owned())].into_iter().chain(known).collect();
                field("Activity", "rule.activity").hint("What it runs").select(options)
            },
        );
        let own = vec![
            field("SQL", "sql:optional")
                .example("insert into orders (data) values ($1)")
                .hint("A statement, in which $1 is the payload")
                .text_area(),
            field("Or a URL", "http:optional")
                .example("http://127.0.0.1:9000/charge")
                .hint("The payload is posted to it")
                .input(),
        ];
        let parts = vec![
            hidden(vec![("_then", self.list.to_owned())]),
            group("fields", vec![field("Name", "name").required().input(), activity]),
            group("stack new-activity", own),
            keys.into_any(),
            group("buttons", vec![label(icondata_lu::LuPlus, "Create").class("primary").button()]),
        ];
        card("Rule", nothing(), vec![operation_form(self.operations[0], "stack", parts)])
    }
}

/// A form, and beside it a preview that is told of its fields as they are typed.
pub(super) fn with_preview(
    form: AnyView,
    preview: Vec<AnyView>,
    follow: Callback<Vec<(String, String)>>,
) -> AnyView {
    let typed = move |event: web_sys::Event| {
        fields_of(event.target()).into_iter().for_each(|(_, fields)| follow.run(fields))
    };
    view! { <div class="with-aside" on:input=typed>{form} {card("Preview", nothing(), preview)}</div> }
        .into_any()
}
