//! The form of a listener's rule: for a new one, and for changing one that is declared.

use backroom_model::operations::*;
use backroom_model::{Listener, ListenerKind, Permission};
use leptos::prelude::*;
use serde_json::Value;

use crate::address::Address;
use crate::load::load;
use crate::pages::Place;
use crate::pages::rules::*;
use crate::paths;
use crate::visit::Console;
use crate::widgets::*;

const KIND: Kind = Kind {
    name_field: "listener",
    list: paths::LISTENERS,
    operations: [
        CreateListener::ABOUT.name,
        OverrideListener::ABOUT.name,
        ResetListener::ABOUT.name,
        DropListener::ABOUT.name,
    ],
    dropping: "It takes nothing more, and leaves the list. What it has queued stays.",
};

const NO_YES: &[&str] = &["false", "true"];
const RUNS_ON: Key = ("runs_on", "", "One of those nodes at a time, or each", &["one", "all"]);
const QUEUE: Key = ("queue", ":optional", "The queue's name", &[]);
const SERVER: Key = ("server", ":optional", "As in imaps://HOST, amqps://HOST or stomps://HOST", &[]);
const USER: Key = ("user", ":optional", "Who signs in", &[]);
const PASSWORD: Key = ("password", ":optional", "The name of a BACKROOM_SECRET_* variable", &[]);
const ACTIVITY: Key = ("activity", ":optional", "With the standard processor, what its items run", &[]);

const QUEUEING: Section = (
    "Queueing",
    &[
        ("queue_processor", "", "Where its items go", &[]),
        ("case_type", ":optional", "Or the type of case that each opens", &[]),
        ("max_backlog", ":value", "It pauses while this many wait", &[]),
        ("expect_every", ":optional", "A longer silence raises an alert", &[]),
        NODE_TYPE,
    ],
);
const ABOUT: Section = (
    "About",
    &[
        DESCRIPTION,
        GROUP,
        ("history_arrivals", ":value", "Arrivals to remember", &[]),
        ("history_age", "", "And for how long", &[]),
    ],
);
const FILES: Section = (
    "Files",
    &[
        ("directory", "", "A folder that the node allows", &[]),
        ("pattern", "", "As in *.csv, in any letter case", &[]),
        ("settle", "", "How long a file must stay the same", &[]),
        ("item_for", "", "Each record, or the whole file", &["record", "file"]),
        ("duplicates", "", "What a repeat has in common", &["both", "name", "content", "nothing"]),
        ("duplicates_within", "", "How far back it looks", &[]),
        ("delete_completed_after", ":optional", "Leave it empty to keep them", &[]),
        RUNS_ON,
    ],
);
const RECORDS: Section = (
    "Records",
    &[
        ("format", ":optional", "Empty goes by the extension", &["", "csv", "json", "jsonl", "xml", "fixed"]),
        ("encoding", ":optional", "Empty works it out", &[]),
        ("delimiter", ":optional", "Likewise", &[]),
        ("skip_lines", ":value", "Lines above the header", &[]),
        ("columns", ":value", "Names, as JSON, if there is no header", &[]),
        ("record_path", ":optional", "In XML or JSON, as in orders/order", &[]),
        ("record_types", ":value", "The lines of a fixed-width file, as JSON", &[]),
        ("fields", ":value", "As in {\"total\": {\"type\": \"decimal\"}}", &[]),
        ("key", ":optional", "The field that is each item's key", &[]),
        ("all_or_nothing", ":value", "One bad record refuses the file", NO_YES),
        ("max_bad_records", ":value", "More than this many do", &[]),
    ],
);
const MAILBOX: Section = (
    "Mailbox",
    &[
        ("folder", "", "The one that it reads", &[]),
        ("poll", "", "The longest wait between looks", &[]),
        ("mark_seen", ":value", "Once its item is safe", &["true", "false"]),
        ("move_to", ":optional", "A folder for what was taken", &[]),
        ("take_automatic", ":value", "Bounces and automatic replies", NO_YES),
    ],
);
const DESTINATION: Section = (
    "Destination",
    &[
        QUEUE,
        ("topic", ":optional", "Or the topic's", &[]),
        ("subscription", ":optional", "The topic's durable subscription", &[]),
        ("selector", ":optional", "As in region = 'EU'", &[]),
        RUNS_ON,
    ],
);

/// The keys that only an administrator may change, and the others.
fn sections_of(kind: ListenerKind) -> (Section, &'static [Section]) {
    let broker: Section = ("Connection", &[SERVER, USER, PASSWORD, ACTIVITY]);
    match kind {
        ListenerKind::File => {
            let keys: &[Key] = &[
                ("before_file", ":optional", "Runs before its records are queued", &[]),
                ("after_file", ":optional", "Runs once they have all finished", &[]),
                ACTIVITY,
            ];
            (("Activities", keys), &[QUEUEING, FILES, RECORDS, ABOUT])
        }
        ListenerKind::Email => (
            (
                "Connection",
                &[
                    SERVER,
                    USER,
                    PASSWORD,
                    ("oauth2", ":value", "In place of a password, as JSON", &[]),
                    ACTIVITY,
                ],
            ),
            &[QUEUEING, MAILBOX, ABOUT],
        ),
        ListenerKind::Jms => (broker, &[QUEUEING, DESTINATION, ABOUT]),
        ListenerKind::Mq => (broker, &[QUEUEING, ("Destination", &[QUEUE, RUNS_ON]), ABOUT]),
    }
}

pub(super) fn edit_rule(name: StoredValue<String>) -> AnyView {
    load(move || GetListener { listener: name.get_value() }, 0, editor)
}

fn editor(Listener { name, rule, overrides, rule_set, .. }: Listener) -> AnyView {
    let (declared, others) = sections_of(shown(&rule["kind"]).parse().unwrap_or(ListenerKind::File));
    let mut guarded = sections("values", &[declared], &rule, Some(&[]));
    let guarded = if rule_set.is_none() && Console::get().may(Permission::Administer) {
        guarded.push(hidden(vec![("listener", name.clone()), ("values:json", "{}".to_owned())]));
        guarded
            .push(group("buttons", vec![label(icondata_lu::LuCheck, "Change the declared rule").button()]));
        operation_form(EditListener::ABOUT.name, "stack", guarded)
    } else {
        read_only(guarded)
    };
    let form = KIND.editor(&name, rule_set, true, sections("values", others, &rule, Some(&overrides)));
    vec![
        KIND.overrides(&name, overrides),
        form,
        card("Declared only", note("An administrator's to say"), vec![guarded]),
    ]
    .into_any()
}

pub(crate) fn new_listener(_: Place) -> Option<Vec<AnyView>> {
    let address = Address::get();
    let form = changing(move || {
        let kind = address.text("kind").parse().unwrap_or(ListenerKind::File);
        let path = |kind: ListenerKind| paths::with(paths::NEW_LISTENER, &[("kind", kind.as_str())]);
        let kinds = ListenerKind::ALL.map(|kind| (path(kind), plain(super::kind_label(kind.as_str()))));
        let (declared, others) = sections_of(kind);
        let all: Vec<Section> =
            others.iter().copied().take(2).chain([declared]).chain(others.iter().copied().skip(2)).collect();
        let parts = vec![
            hidden(vec![("rule.kind", kind.as_str().to_owned()), ("_then", paths::LISTENERS.to_owned())]),
            group("fields", vec![field("Name", "name").required().input()]),
            sections("rule", &all, &Value::Null, Some(&[])).into_any(),
            group(
                "buttons",
                vec![
                    label(icondata_lu::LuPlus, "Create").class("primary").button(),
                    note("What you leave empty has its default."),
                ],
            ),
        ];
        vec![
            tabs("Kind", &path(kind), kinds.into()),
            card("Rule", nothing(), vec![operation_form(KIND.operations[0], "stack", parts)]),
        ]
        .into_any()
    });
    let form = if Console::get().may(Permission::Administer) {
        form
    } else {
        note("Only an administrator may create a listener.")
    };
    Some(vec![page_header("New listener", super::trail(), Vec::new()), form])
}
