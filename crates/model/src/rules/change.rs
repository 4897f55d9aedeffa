//! How a rule differs: from what a file declares, or through an operator's override.

use std::fmt;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::RuleKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Change,
    Drop,
}

/// What applying a file does to one rule.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RuleChange {
    pub kind: RuleKind,
    pub name: String,
    pub action: Action,
    pub keys: Vec<KeyChange>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeyChange {
    pub key: String,
    pub from: Value,
    pub to: Value,
    /// The override that stays in force in spite of the change.
    pub masked_by: Option<Value>,
}

impl RuleChange {
    pub fn describe(&self, is_done: bool) -> String {
        let verb = match (self.action, is_done) {
            (Action::Create, true) => "Created",
            (Action::Change, true) => "Changed",
            (Action::Drop, true) => "Dropped",
            (Action::Create, false) => "Would create",
            (Action::Change, false) => "Would change",
            (Action::Drop, false) => "Would drop",
        };
        let keys: Vec<String> = self.keys.iter().map(ToString::to_string).collect();
        let colon = if keys.is_empty() { "" } else { ": " };
        format!("{verb} {} \"{}\"{colon}{}.", self.kind, self.name, keys.join(", "))
    }
}

impl fmt::Display for KeyChange {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let short = |value: &Value| crate::text::cut(&value.to_string(), 60);
        write!(out, "{} from {} to {}", self.key, short(&self.from), short(&self.to))?;
        self.masked_by
            .iter()
            .try_for_each(|value| write!(out, " (masked by an override of {})", short(value)))
    }
}

/// An operator's change to one key, on top of the declared rule.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Override {
    pub key: String,
    pub declared: Value,
    pub value: Value,
    pub reason: Option<String>,
    pub expires_at: Option<DateTime<Utc>>,
}
