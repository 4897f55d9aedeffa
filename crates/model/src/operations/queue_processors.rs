//! Operations on rules and queue processors.

use serde::{Deserialize, Serialize};

use super::{About, Operation};
use crate::Permission::{Administer, Operate, Read};
use crate::{Page, QueueProcessor, RuleChange, Rules};

/// Creates or replaces these rules, all or none. Other rules, and overrides, stay as they are.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ApplyRules {
    pub rules: Rules,
}

impl Operation for ApplyRules {
    type Reply = Vec<RuleChange>;
    const ABOUT: About = About::post("apply-rules", Administer, "/rules");

    fn summary(&self, changes: &Vec<RuleChange>) -> String {
        let sentence = |change: &RuleChange| {
            let verb = if change.created { "Created" } else { "Changed" };
            format!("{verb} {} \"{}\".", change.kind, change.name)
        };
        match changes.as_slice() {
            [] if self.rules == Rules::default() => "No rules were given.".to_owned(),
            [] => "The rules were already up to date.".to_owned(),
            _ => changes.iter().map(sentence).collect::<Vec<_>>().join("\n"),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListQueueProcessors {
    pub cursor: Option<String>,
    pub limit: Option<u32>,
}

impl Operation for ListQueueProcessors {
    type Reply = Page<QueueProcessor>;
    const ABOUT: About = About::get("list-queue-processors", Read, "/queue-processors");
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GetQueueProcessor {
    pub processor: String,
}

impl Operation for GetQueueProcessor {
    type Reply = QueueProcessor;
    const ABOUT: About = About::get("get-queue-processor", Read, "/queue-processors/{processor}");
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EnableQueueProcessor {
    pub processor: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Enabled {
    pub enabled: bool,
}

impl Operation for EnableQueueProcessor {
    type Reply = Enabled;
    const ABOUT: About =
        About::post("enable-queue-processor", Operate, "/queue-processors/{processor}/enable");

    fn summary(&self, _: &Enabled) -> String {
        format!("Enabled \"{}\".", self.processor)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DisableQueueProcessor {
    pub processor: String,
}

impl Operation for DisableQueueProcessor {
    type Reply = Enabled;
    const ABOUT: About =
        About::post("disable-queue-processor", Operate, "/queue-processors/{processor}/disable");

    fn summary(&self, _: &Enabled) -> String {
        format!("Disabled \"{}\". Running items finish, and new ones are kept.", self.processor)
    }
}
