//! The form of a processor's rule: for a new one, and for overriding one that is declared.

use backroom_model::operations::*;
use backroom_model::{Permission, QueueProcessor, QueueProcessorRule};
use leptos::prelude::*;

use super::LiveProcessor;
use super::rule_preview::previewed;
use crate::pages::rules::*;
use crate::pages::{Place, afresh};
use crate::paths;
use crate::visit::Console;
use crate::widgets::*;

const KIND: Kind = Kind {
    name_field: "processor",
    list: paths::QUEUE_PROCESSORS,
    operations: [
        CreateQueueProcessor::ABOUT.name,
        OverrideQueueProcessor::ABOUT.name,
        ResetQueueProcessor::ABOUT.name,
        DropQueueProcessor::ABOUT.name,
    ],
    dropping: "It stops, and takes no new items. Those that it has are kept until you remove them or declare it again.",
};

const SECTIONS: [Section; 3] = [
    (
        "Running",
        &[
            ("threads", ":value", "Items at once on each node", &[]),
            ("max_concurrency", ":value", "Items at once in the cluster, if limited", &[]),
            ("rate_limit", ":optional", "Starts in the cluster, such as 100/s", &[]),
            ("ordering", "", "What runs one item at a time", &["key", "partition"]),
            ("partitions", ":value", "What nodes share out, up to 64", &[]),
            NODE_TYPE,
            ("when", "", "If delayed, each item must say when", &["immediate", "delayed"]),
        ],
    ),
    (
        "Failing",
        &[
            MAX_ATTEMPTS,
            INITIAL_DELAY,
            DELAY_FACTOR,
            MAX_DELAY,
            JITTER,
            ("on_failure", "", "What the later items of its key do", &["block", "continue"]),
            ("pause_on_outage", ":json", "Waits for a receiver that is down", &["false", "true"]),
            ("max_wait", "", "How long an item may keep coming back", &[]),
        ],
    ),
    (
        "About",
        &[
            DESCRIPTION,
            GROUP,
            ("history_items", ":value", "Processed items to remember", &[]),
            ("history_age", "", "And for how long", &[]),
        ],
    ),
];

pub(super) fn edit_rule(_: &str, processor: LiveProcessor) -> AnyView {
    let rule = processor.part(|processor| Some((processor.rule.clone(), processor.overrides.clone())));
    afresh(rule, move |_| processor.get().map_or_else(nothing, editor))
}

fn editor(QueueProcessor { name, rule, overrides, rule_set, .. }: QueueProcessor) -> AnyView {
    let keys = sections("values", &SECTIONS, &crate::forms::as_value(&rule), Some(&overrides));
    let form = KIND.editor(&name, rule_set, name != QueueProcessorRule::STANDARD, keys);
    vec![KIND.overrides(&name, overrides), previewed(form, rule)].into_any()
}

pub(crate) fn new_queue_processor(_: Place) -> Option<Vec<AnyView>> {
    let rule = QueueProcessorRule::default();
    let form = match Console::get().may(Permission::Administer) {
        true => {
            previewed(KIND.creator(sections("rule", &SECTIONS, &crate::forms::as_value(&rule), None)), rule)
        }
        false => note("Only an administrator may create a queue processor."),
    };
    Some(vec![page_header("New queue processor", super::trail(), Vec::new()), form])
}
