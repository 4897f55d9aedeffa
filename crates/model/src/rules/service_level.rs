//! The rules of service levels, and of the business calendars that they count in.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::{Date, Hours, Moment, Weekdays, WorkSpan};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SlaRule {
    pub description: Option<String>,
    pub group: Option<String>,
    /// Without one, every hour counts.
    pub calendar: Option<String>,
    /// When an assignment is ready, and the clock starts. The default is at once.
    pub ready: Option<Later>,
    pub goal: Option<Milestone>,
    pub deadline: Option<Milestone>,
    pub passed_deadline: Option<Milestone>,
}

/// One of a delay, a fixed time, and the path of a time in the case's data.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Later {
    pub after: Option<WorkSpan>,
    pub at: Option<Moment>,
    pub at_field: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Milestone {
    /// For a goal or a deadline.
    pub after: Option<WorkSpan>,
    /// For a passed deadline.
    pub every: Option<WorkSpan>,
    pub times: Option<u32>,
    /// What it adds to the case's urgency.
    pub urgency: u8,
    /// Users, `workbasket:NAME`, or `assignee` for whoever has the work.
    #[serde(deserialize_with = "one_or_more")]
    pub notify: Option<Vec<String>>,
    pub reassign: Option<Holder>,
    pub activity: Option<String>,
    /// The type of a child case.
    pub add_child: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub advance: bool,
    /// The status to resolve the case with.
    pub resolve: Option<String>,
}

fn one_or_more<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Vec<String>>, D::Error> {
    let given = Value::deserialize(from)?;
    Option::deserialize(if given.is_string() { Value::Array(vec![given]) } else { given })
        .map_err(serde::de::Error::custom)
}

/// Exactly one of these has a piece of work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Holder {
    pub user: Option<String>,
    pub workbasket: Option<String>,
}

impl Holder {
    /// As `user:NAME` or `workbasket:NAME`.
    pub fn text(&self) -> crate::Result<String> {
        match (&self.user, &self.workbasket) {
            (Some(name), None) if (1..=200).contains(&name.trim().len()) => {
                Ok(format!("user:{}", name.trim()))
            }
            (None, Some(name)) => super::check_name(name).map(|()| format!("workbasket:{name}")),
            _ => Err(crate::Error::invalid("give exactly one of a user and a workbasket")),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CalendarRule {
    pub description: Option<String>,
    pub group: Option<String>,
    pub zone: String,
    pub days: Weekdays,
    pub hours: Hours,
    pub holidays: Vec<Date>,
}

impl Default for CalendarRule {
    fn default() -> Self {
        Self {
            description: None,
            group: None,
            zone: "UTC".to_owned(),
            days: Weekdays::WORKING,
            hours: Hours::default(),
            holidays: Vec::new(),
        }
    }
}
