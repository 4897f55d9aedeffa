//! Cases, their open steps and clocks, and the lists of work.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::{Attachment, Payload};

/// A case as it is listed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ListedCase {
    pub id: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub status: String,
    pub stage: Option<String>,
    pub urgency: u32,
    pub updated_at: DateTime<Utc>,
    pub resolved_at: Option<DateTime<Utc>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub id: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub status: String,
    /// Null until it has started.
    pub stage: Option<String>,
    pub urgency: u32,
    /// A change that gives an earlier one is refused.
    pub version: i64,
    pub data: Payload,
    pub parent: Option<String>,
    pub children: u64,
    pub open_children: u64,
    pub created_at: DateTime<Utc>,
    pub resolved_at: Option<DateTime<Utc>>,
    /// Those of the version of its type that it follows.
    pub stages: Vec<CaseStage>,
    pub has_latest_type: bool,
    /// What it is waiting for: one step for each flow that has not ended.
    pub steps: Vec<OpenStep>,
    pub clocks: Vec<Clock>,
    pub attachments: Vec<Attachment>,
    /// Those that are broken, its timers, and the last twenty others.
    pub items: Vec<CaseItem>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CaseStage {
    pub name: String,
    pub alternate: bool,
}

named! {
    pub enum StepKind {
        Assignment = "assignment",
        Approval = "approval",
        Background = "background",
        Wait = "wait",
        /// It could not begin. It is tried again when the case's data changes.
        Broken = "broken",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenStep {
    pub id: i64,
    pub case: String,
    pub name: String,
    pub kind: StepKind,
    pub urgency: u32,
    pub opened_at: DateTime<Utc>,
    /// `user:NAME` or `workbasket:NAME`.
    pub holder: Option<String>,
    pub is_ready: bool,
    /// When an assignment is ready, a wait ends, or background work starts.
    pub due_at: Option<DateTime<Utc>>,
    /// What it waits for, or why it is broken.
    pub detail: Option<String>,
    pub may_cancel: bool,
    pub item_id: Option<i64>,
    /// Those of its own clock.
    pub standing: Option<Standing>,
    pub deadline_at: Option<DateTime<Utc>>,
}

named! {
    #[derive(Default)]
    pub enum Standing {
        OnTime = "on_time",
        /// Past its goal.
        AtRisk = "at_risk",
        #[default]
        Late = "late",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Clock {
    pub id: i64,
    pub case: String,
    pub sla: String,
    /// What it times, as in `Stage "Check"`.
    pub subject: String,
    pub standing: Standing,
    pub ready_at: DateTime<Utc>,
    pub goal_at: Option<DateTime<Utc>>,
    pub deadline_at: Option<DateTime<Utc>>,
    /// When its next milestone fires.
    pub next_at: Option<DateTime<Utc>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CaseItem {
    pub id: i64,
    pub processor: String,
    /// As for any item, or `processed`.
    pub state: String,
    pub about: String,
    pub error: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CaseEvent {
    pub id: i64,
    pub at: DateTime<Utc>,
    pub actor: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CaseType {
    pub name: String,
    pub description: Option<String>,
    pub open: u64,
    pub resolved: u64,
}

/// A user's worklist, or a workbasket, that has work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Worklist {
    pub holder: String,
    pub count: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CaseNotice {
    pub id: i64,
    pub at: DateTime<Utc>,
    pub case: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ServiceLevel {
    pub name: String,
    /// Its clocks that are running.
    pub on_time: u64,
    pub at_risk: u64,
    pub late: u64,
    /// Those that have ended: by their goal, by their deadline, and after it.
    pub met_goal: u64,
    pub met_deadline: u64,
    pub missed: u64,
}
