//! The rule of a case type: its stages, their flows, and those flows' steps.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use super::{Later, ListenerKind, ListenerRule, Moment, WorkSpan};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CaseTypeRule {
    pub description: Option<String>,
    pub group: Option<String>,
    /// What its cases' ids start with. The default is made from its name.
    pub prefix: Option<String>,
    pub sla: Option<String>,
    /// The keys of an email listener, which is declared along with it.
    #[serde(deserialize_with = "mailbox")]
    pub mailbox: Option<Box<ListenerRule>>,
    #[serde(rename = "stage", alias = "stages")]
    pub stages: Vec<Stage>,
}

fn mailbox<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Box<ListenerRule>>, D::Error> {
    Ok(Option::<ListenerRule>::deserialize(from)?
        .map(|rule| Box::new(ListenerRule { kind: ListenerKind::Email, ..rule })))
}

impl CaseTypeRule {
    /// The processor that starts cases and moves them on.
    pub const PROCESSOR: &str = "case-steps";
    /// The processor of most milestones' timers.
    pub const TIMERS: &str = "service-levels";

    pub fn stage_named(&self, name: &str) -> Option<usize> {
        self.stages.iter().position(|stage| stage.name.eq_ignore_ascii_case(name))
    }

    /// The stage that a case enters by itself, at its start or after this one.
    pub fn stage_after(&self, stage: Option<usize>) -> Option<usize> {
        let goes_on = stage.is_none_or(|stage| !self.stages[stage].alternate);
        (stage.map_or(0, |stage| stage + 1)..self.stages.len())
            .find(|next| goes_on && !self.stages[*next].alternate)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Stage {
    pub name: String,
    pub status: Option<String>,
    pub sla: Option<String>,
    /// It is entered only by its name.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub alternate: bool,
    /// Its one flow.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Step>,
    /// Or several, which run side by side.
    #[serde(rename = "flow", alias = "flows", skip_serializing_if = "Vec::is_empty")]
    pub flows: Vec<Flow>,
}

impl Stage {
    pub fn steps_by_flow(&self) -> Vec<&[Step]> {
        if self.flows.is_empty() {
            vec![&self.steps]
        } else {
            self.flows.iter().map(|flow| &*flow.steps).collect()
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Flow {
    pub name: Option<String>,
    pub sla: Option<String>,
    pub steps: Vec<Step>,
}

/// Exactly one of the first eight is set, and [`Step::action`] gives that.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Step {
    pub assignment: Option<String>,
    pub approval: Option<String>,
    pub activity: Option<String>,
    pub run_in_background: Option<Background>,
    pub create_children: Option<Children>,
    pub wait: Option<Wait>,
    pub go_to: Option<String>,
    pub resolve: Option<String>,

    pub name: Option<String>,
    /// A search that the case's data must match, or the step is passed over.
    pub when: Option<String>,
    pub status: Option<String>,
    pub sla: Option<String>,
    pub user: Option<String>,
    /// The path of the user's name in the case's data.
    pub user_field: Option<String>,
    pub workbasket: Option<String>,
    pub on_reject: Option<Rejection>,
}

pub enum StepAction<'a> {
    Assignment,
    Approval,
    Background(Background),
    Children(&'a Children),
    Wait(&'a Wait),
    GoTo(&'a str),
    Resolve(&'a str),
}

impl Step {
    /// `None` unless it has exactly one.
    pub fn action(&self) -> Option<StepAction<'_>> {
        let given = [
            self.assignment.as_ref().map(|_| StepAction::Assignment),
            self.approval.as_ref().map(|_| StepAction::Approval),
            self.activity.clone().map(|name| {
                StepAction::Background(Background { activity: Some(name), ..Background::default() })
            }),
            self.run_in_background.clone().map(StepAction::Background),
            self.create_children.as_ref().map(StepAction::Children),
            self.wait.as_ref().map(StepAction::Wait),
            self.go_to.as_deref().map(StepAction::GoTo),
            self.resolve.as_deref().map(StepAction::Resolve),
        ];
        let mut given = given.into_iter().flatten();
        given.next().filter(|_| given.next().is_none())
    }

    pub fn title(&self) -> String {
        let by_action = || match self.action() {
            Some(StepAction::Background(work)) => work.activity.or(work.queue_processor).unwrap_or_default(),
            Some(StepAction::Children(children)) => format!("Create {}", children.kind),
            Some(StepAction::GoTo(stage)) => format!("Go to {stage}"),
            Some(StepAction::Resolve(_)) => "Resolve".to_owned(),
            _ => "Wait".to_owned(),
        };
        [&self.name, &self.assignment, &self.approval]
            .into_iter()
            .find_map(Clone::clone)
            .unwrap_or_else(by_action)
    }
}

/// One of a stage to go to, and a status to resolve the case with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rejection {
    #[serde(alias = "stage")]
    pub go_to: Option<String>,
    pub resolve: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Background {
    /// One of an activity for the standard processor, and a processor.
    pub activity: Option<String>,
    pub queue_processor: Option<String>,
    pub after: Option<WorkSpan>,
    pub at: Option<Moment>,
    pub at_field: Option<String>,
    /// Whether the activity holds the case's lock.
    pub lock: bool,
    pub access_group: Option<String>,
    /// Whether the flow waits until the item is processed.
    pub wait: bool,
}

impl Default for Background {
    fn default() -> Self {
        Self {
            activity: None,
            queue_processor: None,
            after: None,
            at: None,
            at_field: None,
            lock: true,
            access_group: None,
            wait: true,
        }
    }
}

impl Background {
    pub fn time(&self) -> Later {
        Later { after: self.after, at: self.at, at_field: self.at_field.clone() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Children {
    #[serde(rename = "type")]
    pub kind: String,
    /// The path of a list, each of whose elements is a child's data. Without it, one child gets the case's.
    pub for_each: Option<String>,
    /// What is added to each one's data.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub data: Map<String, Value>,
}

named! {
    pub enum Quantifier {
        All = "all",
        Any = "any",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Wait {
    pub duration: Option<WorkSpan>,
    pub until: Option<Moment>,
    pub until_field: Option<String>,
    pub calendar: Option<String>,
    pub children: Option<Quantifier>,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// What the children must have reached. The default is any resolution.
    pub status: Option<String>,
    pub may_cancel: bool,
}

impl Wait {
    pub fn time(&self) -> Later {
        Later { after: self.duration, at: self.until, at_field: self.until_field.clone() }
    }
}
