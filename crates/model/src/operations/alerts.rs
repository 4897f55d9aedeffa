//! Operations on alerts, their thresholds, and where they are sent.

use serde::{Deserialize, Serialize};

use super::{About, Done, Operation, Subject};
use crate::Permission::{Administer, Operate, Read};
use crate::{Alert, AlertChannel, AlertKind, AlertThreshold, Page, Sends};

listing!(
    /// Those that are open, or those that have `cleared`, newest first.
    ListAlerts {
        #[serde(default)]
        cleared: bool,
    } => Alert, About::get("list-alerts", Read, "/alerts")
);

listing!(ListAlertThresholds => AlertThreshold, About::get("list-alert-thresholds", Read, "/alert-thresholds"));

/// Changes when an alert is raised, for one rule or for all that have no threshold of their own.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SetAlertThreshold {
    pub kind: AlertKind,
    pub rule: Option<String>,
    pub enabled: Option<bool>,
    pub threshold: Option<String>,
}

impl Operation for SetAlertThreshold {
    type Reply = AlertThreshold;
    const ABOUT: About = About::post("set-alert-threshold", Operate, "/alert-thresholds/{kind}");

    fn summary(&self, set: &AlertThreshold) -> String {
        let place = set.rule.as_ref().map(|name| format!(" for \"{name}\"")).unwrap_or_default();
        let state = if set.enabled { format!("on at {}", set.threshold) } else { "off".to_owned() };
        format!("The alert \"{}\" is {state}{place}.", set.kind.words().0)
    }

    fn subject(&self) -> Option<Subject> {
        Some(Subject::new("alert", self.kind.as_str()))
    }
}

/// Takes away a rule's own threshold.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ResetAlertThreshold {
    pub kind: AlertKind,
    pub rule: String,
}

impl Operation for ResetAlertThreshold {
    type Reply = Done;
    const ABOUT: About = About::post("reset-alert-threshold", Operate, "/alert-thresholds/{kind}/reset");

    fn summary(&self, _: &Done) -> String {
        format!("\"{}\" has the usual threshold for \"{}\".", self.rule, self.kind.words().0)
    }

    fn subject(&self) -> Option<Subject> {
        Some(Subject::new("alert", self.kind.as_str()))
    }
}

listing!(ListAlertChannels => AlertChannel, About::get("list-alert-channels", Read, "/alert-channels"));

/// Sends alerts, or a heartbeat, through an activity. With `http`, it declares that activity first.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AddAlertChannel {
    pub activity: String,
    #[serde(default)]
    pub sends: Sends,
    pub http: Option<String>,
}

impl Operation for AddAlertChannel {
    type Reply = Done;
    const ABOUT: About = About::post("add-alert-channel", Administer, "/alert-channels");

    fn summary(&self, _: &Done) -> String {
        format!("The activity \"{}\" now sends the {}.", self.activity, self.sends.as_str())
    }

    fn subject(&self) -> Option<Subject> {
        Some(Subject::new("alert_channel", &self.activity))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RemoveAlertChannel {
    pub activity: String,
    #[serde(default)]
    pub sends: Sends,
}

impl Operation for RemoveAlertChannel {
    type Reply = Done;
    const ABOUT: About = About::post("remove-alert-channel", Administer, "/alert-channels/{activity}/remove");

    fn summary(&self, _: &Done) -> String {
        format!("The activity \"{}\" no longer sends the {}.", self.activity, self.sends.as_str())
    }

    fn subject(&self) -> Option<Subject> {
        Some(Subject::new("alert_channel", &self.activity))
    }
}
