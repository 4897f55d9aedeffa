//! Operations on queue processors and their nodes.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{About, Operation, Overrides};
use crate::Permission::{Operate, Read};
use crate::{LiveNode, Page, QueueProcessor, Span};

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

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EnableQueueProcessor {
    pub processor: String,
    pub reason: Option<String>,
    pub expires_in: Option<Span>,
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

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DisableQueueProcessor {
    pub processor: String,
    pub reason: Option<String>,
    pub expires_in: Option<Span>,
}

impl Operation for DisableQueueProcessor {
    type Reply = Enabled;
    const ABOUT: About =
        About::post("disable-queue-processor", Operate, "/queue-processors/{processor}/disable");

    fn summary(&self, _: &Enabled) -> String {
        format!("Disabled \"{}\". Running items finish, and new ones are kept.", self.processor)
    }
}

/// Changes keys of a rule, on top of what is declared.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OverrideQueueProcessor {
    pub processor: String,
    pub values: Map<String, Value>,
    pub reason: Option<String>,
    pub expires_in: Option<Span>,
}

impl Operation for OverrideQueueProcessor {
    type Reply = Overrides;
    const ABOUT: About =
        About::post("override-queue-processor", Operate, "/queue-processors/{processor}/override");

    fn summary(&self, reply: &Overrides) -> String {
        reply.summary(&self.processor)
    }
}

/// Ends the overrides of these `keys`, or all.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ResetQueueProcessor {
    pub processor: String,
    pub keys: Option<Vec<String>>,
}

impl Operation for ResetQueueProcessor {
    type Reply = Overrides;
    const ABOUT: About = About::post("reset-queue-processor", Operate, "/queue-processors/{processor}/reset");

    fn summary(&self, reply: &Overrides) -> String {
        reply.summary(&self.processor)
    }
}

/// Where a data flow is stopped.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stopped {
    pub stopped: bool,
    pub stopped_on: Vec<String>,
}

fn place(node: Option<&str>) -> String {
    node.map_or_else(|| "all nodes".to_owned(), |node| format!("node \"{node}\""))
}

/// Pauses a data flow on the `node` of this name, or on all.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StopQueueProcessor {
    pub processor: String,
    pub node: Option<String>,
}

impl Operation for StopQueueProcessor {
    type Reply = Stopped;
    const ABOUT: About = About::post("stop-queue-processor", Operate, "/queue-processors/{processor}/stop");

    fn summary(&self, _: &Stopped) -> String {
        let place = place(self.node.as_deref());
        format!("Stopped \"{}\" on {place}. Running items finish, and new ones are kept.", self.processor)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StartQueueProcessor {
    pub processor: String,
    pub node: Option<String>,
}

impl Operation for StartQueueProcessor {
    type Reply = Stopped;
    const ABOUT: About = About::post("start-queue-processor", Operate, "/queue-processors/{processor}/start");

    fn summary(&self, _: &Stopped) -> String {
        format!("Started \"{}\" on {}.", self.processor, place(self.node.as_deref()))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListNodes {
    pub cursor: Option<String>,
    pub limit: Option<u32>,
}

impl Operation for ListNodes {
    type Reply = Page<LiveNode>;
    const ABOUT: About = About::get("list-nodes", Read, "/nodes");
}
