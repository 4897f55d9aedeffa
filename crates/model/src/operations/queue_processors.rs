//! Operations on queue processors.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{About, Done, Operation, Overrides, Subject};
use crate::Permission::{Administer, Operate, Read};
use crate::{Chart, ChartRange, DataFlow, Page, QueueProcessor, QueueProcessorRule, Span};

listing!(ListQueueProcessors => QueueProcessor, About::get("list-queue-processors", Read, "/queue-processors"));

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

    fn subject(&self) -> Option<Subject> {
        Some(Subject::processor(&self.processor))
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

    fn subject(&self) -> Option<Subject> {
        Some(Subject::processor(&self.processor))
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

    fn subject(&self) -> Option<Subject> {
        Some(Subject::processor(&self.processor))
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

    fn subject(&self) -> Option<Subject> {
        Some(Subject::processor(&self.processor))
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

    fn subject(&self) -> Option<Subject> {
        Some(Subject::processor(&self.processor))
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

    fn subject(&self) -> Option<Subject> {
        Some(Subject::processor(&self.processor))
    }
}

/// Declares a processor outside any rule set. With `sql` or `http`, it declares the rule's activity too.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CreateQueueProcessor {
    pub name: String,
    #[serde(default)]
    pub rule: QueueProcessorRule,
    pub sql: Option<String>,
    pub http: Option<String>,
}

impl Operation for CreateQueueProcessor {
    type Reply = QueueProcessor;
    const ABOUT: About = About::post("create-queue-processor", Administer, "/queue-processors");

    fn summary(&self, _: &QueueProcessor) -> String {
        format!("Created \"{}\".", self.name)
    }

    fn subject(&self) -> Option<Subject> {
        Some(Subject::processor(&self.name))
    }
}

/// Drops a processor that is in no rule set. Its items are kept.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DropQueueProcessor {
    pub processor: String,
}

impl Operation for DropQueueProcessor {
    type Reply = Done;
    const ABOUT: About =
        About::post("drop-queue-processor", Administer, "/queue-processors/{processor}/drop");

    fn summary(&self, _: &Done) -> String {
        format!("Dropped \"{}\". It is listed for as long as it has items.", self.processor)
    }

    fn subject(&self) -> Option<Subject> {
        Some(Subject::processor(&self.processor))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GetDataFlow {
    pub processor: String,
}

impl Operation for GetDataFlow {
    type Reply = DataFlow;
    const ABOUT: About = About::get("get-data-flow", Read, "/queue-processors/{processor}/data-flow");
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GetChart {
    pub processor: String,
    #[serde(default)]
    pub range: ChartRange,
}

impl Operation for GetChart {
    type Reply = Chart;
    const ABOUT: About = About::get("get-chart", Read, "/queue-processors/{processor}/chart");
}
