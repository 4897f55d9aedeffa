//! Operations on nodes, and on the cluster as a whole.

use serde::{Deserialize, Serialize};

use super::{About, Done, Operation, Subject};
use crate::Permission::{Operate, Read};
use crate::{NodeStatus, Overview, Page};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GetOverview {}

impl Operation for GetOverview {
    type Reply = Overview;
    const ABOUT: About = About::get("get-overview", Read, "/overview");
}

listing!(
    /// Those that are live, and those that were lost within a day.
    ListNodes => NodeStatus, About::get("list-nodes", Read, "/nodes")
);

/// Has a node give its work to the others, finish what it is running, and start nothing more.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DrainNode {
    pub name: String,
}

impl Operation for DrainNode {
    type Reply = Done;
    const ABOUT: About = About::post("drain-node", Operate, "/nodes/{name}/drain");

    fn summary(&self, _: &Done) -> String {
        format!("Draining node \"{}\". Running items finish, and it starts no more.", self.name)
    }

    fn subject(&self) -> Option<Subject> {
        Some(Subject::new("node", &self.name))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ResumeNode {
    pub name: String,
}

impl Operation for ResumeNode {
    type Reply = Done;
    const ABOUT: About = About::post("resume-node", Operate, "/nodes/{name}/resume");

    fn summary(&self, _: &Done) -> String {
        format!("Node \"{}\" takes work again.", self.name)
    }

    fn subject(&self) -> Option<Subject> {
        Some(Subject::new("node", &self.name))
    }
}
