//! Alerts, in words that say what is wrong and what to do.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::RuleKind;
use crate::text::{age, counted, cut};

named! {
    /// The gravest come first.
    pub enum AlertKind {
        LostNode = "lost_node",
        NoNode = "no_node",
        Outage = "outage",
        NoSchedulerNode = "no_scheduler_node",
        FailedRun = "failed_run",
        FailingListener = "failing_listener",
        NewCause = "new_cause",
        RisingBroken = "rising_broken",
        SetAside = "set_aside",
        SilentListener = "silent_listener",
        OldBacklog = "old_backlog",
        GrowingBacklog = "growing_backlog",
        SlowItem = "slow_item",
        SlowRun = "slow_run",
        LateRun = "late_run",
        LeftStopped = "left_stopped",
        OldTransaction = "old_transaction",
    }
}

impl AlertKind {
    /// Its name, and the words before its threshold.
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::LostNode => ("Lost node", "Shown until it is replaced, or for"),
            Self::NoNode => ("No node", "No node has been able to run it for"),
            Self::NoSchedulerNode => ("No node for a scheduler", "No node has been able to run it for"),
            Self::FailedRun => ("Failed run", "Runs that failed in a row reach"),
            Self::SlowRun => ("Slow run", "A run has gone on for"),
            Self::LateRun => ("Late run", "A run that is due has not started for"),
            Self::FailingListener => ("Failing listener", "It has failed, or had no node, for"),
            Self::SilentListener => ("Silent listener", "It has been silent beyond its expect_every for"),
            Self::SetAside => ("Set aside", "What a listener has set aside reaches"),
            Self::Outage => ("Outage", "Its activity has been out of reach for"),
            Self::NewCause => ("New cause of failure", "Shown until its items are mended, or for"),
            Self::RisingBroken => ("Rising broken count", "Items that broke within five minutes reach"),
            Self::OldBacklog => ("Old backlog", "The oldest ready item has waited for"),
            Self::GrowingBacklog => ("Growing backlog", "A backlog of 100 or more has grown for"),
            Self::SlowItem => ("Slow item", "An attempt has run for"),
            Self::LeftStopped => ("Left stopped", "An operator has kept it stopped or disabled for"),
            Self::OldTransaction => {
                ("Old open transaction", "A transaction in the database has been open for")
            }
        }
    }

    /// The kind of rule that it is about, if any.
    pub fn rule_kind(self) -> Option<RuleKind> {
        match self {
            Self::LostNode | Self::OldTransaction => None,
            Self::NoSchedulerNode | Self::FailedRun | Self::SlowRun | Self::LateRun => {
                Some(RuleKind::JobScheduler)
            }
            Self::FailingListener | Self::SilentListener | Self::SetAside => Some(RuleKind::Listener),
            _ => Some(RuleKind::QueueProcessor),
        }
    }

    /// Whether its threshold is a count, and not a length of time.
    pub fn is_counted(self) -> bool {
        matches!(self, Self::RisingBroken | Self::FailedRun | Self::SetAside)
    }

    pub fn advice(self) -> &'static str {
        match self {
            Self::LostNode => {
                "Its work has gone to other nodes, if there are any. Find out why it died, and start it again."
            }
            Self::NoNode => {
                "Start a node of that type that has the activity, or change node_type. Items are kept."
            }
            Self::NoSchedulerNode => "Start a node of that type that has the activity, or change node_type.",
            Self::FailedRun => "Fix the cause, then run it now. This clears when a run succeeds.",
            Self::FailingListener => "Fix the cause, and test the connection. It tries again by itself.",
            Self::SilentListener => {
                "Check whatever should be sending to it. This clears at the next arrival."
            }
            Self::SetAside => "Mend and retry what was set aside, or remove it.",
            Self::LateRun => "It waits for an earlier run or for a node. Cancel that run if it is stuck.",
            Self::Outage => {
                "Bring the receiver back. The processor then goes on by itself, with no attempt used."
            }
            Self::NewCause | Self::RisingBroken => {
                "Fix the cause or the payloads, try one item, then requeue the rest."
            }
            Self::OldBacklog | Self::GrowingBacklog => {
                "The data flow says what limits it, and what would help."
            }
            Self::SlowItem | Self::SlowRun => "See what it is waiting for, and cancel it if it is stuck.",
            Self::LeftStopped => {
                "Let it run again, or set enabled = false in its rules file if this is meant."
            }
            Self::OldTransaction => {
                "It keeps finished items from being vacuumed. Have its owner end it, or use pg_terminate_backend."
            }
        }
    }

    /// `amount` and `detail` are what `backroom.alert_conditions` gives for this kind.
    pub fn message(self, rule: &str, subject: &str, amount: f64, detail: &str, lasted: f64) -> String {
        let (items, lasted) = (counted(amount as u64, "item"), age(lasted));
        match self {
            Self::LostNode => format!("Node \"{subject}\" ({detail}) stopped answering."),
            Self::NoNode => format!(
                "No {detail} node has been able to run \"{rule}\" for {lasted}, with {items} waiting."
            ),
            Self::NoSchedulerNode => {
                format!("No {detail} node has been able to run \"{rule}\" for {lasted}.")
            }
            Self::FailedRun if amount > 1.0 => {
                format!("The last {amount} runs of \"{rule}\" failed: {}", cut(detail, 300))
            }
            Self::FailedRun => format!("The last run of \"{rule}\" failed: {}", cut(detail, 300)),
            Self::SlowRun => format!("Run {detail} of \"{rule}\" has been going for {}.", age(amount)),
            Self::LateRun => {
                format!("Run {detail} of \"{rule}\" has not started, {} after it was due.", age(amount))
            }
            Self::FailingListener => format!("\"{rule}\" has not worked for {lasted}: {}", cut(detail, 300)),
            Self::SilentListener => {
                format!(
                    "Nothing has arrived at \"{rule}\" for {}, and it expects something every {detail}.",
                    age(amount)
                )
            }
            Self::SetAside => format!("\"{rule}\" has set {amount} aside. The latest: {}", cut(detail, 300)),
            Self::Outage => format!("\"{rule}\" has been paused for {lasted}: {}", cut(detail, 300)),
            Self::NewCause => format!("{items} broke in \"{rule}\": {}", cut(detail, 300)),
            Self::RisingBroken => format!("{items} broke in \"{rule}\" within five minutes."),
            Self::OldBacklog => {
                format!("The oldest ready item of \"{rule}\" has waited for {}.", age(amount))
            }
            Self::GrowingBacklog => {
                format!("The backlog of \"{rule}\" has grown from {detail} to {items}.")
            }
            Self::SlowItem => {
                format!("Item {detail} of \"{rule}\" has been running for {}.", age(amount))
            }
            Self::LeftStopped => {
                format!("\"{rule}\" has been {detail} for {lasted}, with {items} waiting.")
            }
            Self::OldTransaction => {
                format!("Database process {amount} ({detail}) has had a transaction open for {lasted}.")
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    pub id: i64,
    pub kind: AlertKind,
    pub rule: Option<String>,
    /// The id of the cause, the item or the run that it is about.
    pub about: Option<i64>,
    pub message: String,
    pub advice: String,
    pub raised_at: DateTime<Utc>,
    pub cleared_at: Option<DateTime<Utc>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AlertThreshold {
    pub kind: AlertKind,
    /// Null for the one that holds wherever a rule has none of its own.
    pub rule: Option<String>,
    pub enabled: bool,
    /// A length of time, or for `rising_broken`, `failed_run` and `set_aside` a count.
    pub threshold: String,
}

named! {
    #[derive(Default)]
    pub enum Sends {
        #[default]
        Alerts = "alerts",
        Heartbeat = "heartbeat",
    }
}

/// An HTTP or email activity through which alerts, or a heartbeat, go out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AlertChannel {
    pub activity: String,
    pub sends: Sends,
    pub last_sent_at: Option<DateTime<Utc>>,
    pub last_error: Option<String>,
}
