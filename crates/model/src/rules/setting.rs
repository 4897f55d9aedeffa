//! Named values that activities read and operators change.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Override;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a value")]
pub struct SettingRule {
    pub value: Value,
    pub description: Option<String>,
    pub group: Option<String>,
}

/// A setting as it is in force.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub name: String,
    pub value: Value,
    pub description: Option<String>,
    pub overrides: Vec<Override>,
}
