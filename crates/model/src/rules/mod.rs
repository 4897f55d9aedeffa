//! The definitions of every kind of rule, as a rules file declares them.
//!
//! Values are checked as they are deserialized, so that a parser can say on which line one is wrong.

mod activity;
mod case_type;
mod change;
mod email;
mod job_scheduler;
mod listener;
mod queue_processor;
mod rate;
mod records;
mod retries;
mod schedule;
mod server;
mod service_level;
mod setting;
mod span;
mod working_time;

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

pub use activity::{ActivityRule, RuleValue, SecretName};
pub use case_type::*;
pub use change::{Action, KeyChange, Override, RuleChange};
pub use email::{Addresses, EmailRule};
pub use job_scheduler::*;
pub use listener::*;
pub use queue_processor::{OnFailure, Ordering, QueueProcessorRule, When};
pub use rate::Rate;
pub use records::*;
pub use retries::Retries;
pub use schedule::*;
pub use server::*;
pub use service_level::*;
pub use setting::{Setting, SettingRule};
pub use span::Span;
pub use working_time::*;

use crate::{Error, Result};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    /// Names the set that these rules are the whole of. Applying them then drops the set's others.
    pub rule_set: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub setting: BTreeMap<String, SettingRule>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub activity: BTreeMap<String, ActivityRule>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub queue_processor: BTreeMap<String, QueueProcessorRule>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub job_scheduler: BTreeMap<String, JobSchedulerRule>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub listener: BTreeMap<String, ListenerRule>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub calendar: BTreeMap<String, CalendarRule>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub sla: BTreeMap<String, SlaRule>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub case_type: BTreeMap<String, CaseTypeRule>,
}

impl Rules {
    /// The set of the built-in rules, which no file can change.
    pub const OWN_SET: &str = "backroom";

    /// Adds the rules of `other`, which replace those of the same name.
    pub fn extend(&mut self, other: Self) {
        let Self {
            rule_set,
            setting,
            activity,
            queue_processor,
            job_scheduler,
            listener,
            calendar,
            sla,
            case_type,
        } = other;
        self.rule_set = rule_set.or(self.rule_set.take());
        self.setting.extend(setting);
        self.activity.extend(activity);
        self.queue_processor.extend(queue_processor);
        self.job_scheduler.extend(job_scheduler);
        self.listener.extend(listener);
        self.calendar.extend(calendar);
        self.sla.extend(sla);
        self.case_type.extend(case_type);
    }

    /// Takes out what commands run, which only a node's own files may say, and leaves their names.
    pub fn take_commands(&mut self) -> BTreeMap<String, ActivityRule> {
        let is_command = |rule: &ActivityRule| rule.command.as_ref().is_some_and(|words| !words.is_empty());
        let take = |(name, rule): (&String, &mut ActivityRule)| {
            let stored = ActivityRule {
                command: Some(Vec::new()),
                directory: None,
                env: BTreeMap::new(),
                ..rule.clone()
            };
            (name.clone(), std::mem::replace(rule, stored))
        };
        self.activity.iter_mut().filter(|(_, rule)| is_command(rule)).map(take).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RuleKind {
    Setting,
    Activity,
    QueueProcessor,
    JobScheduler,
    Listener,
    Calendar,
    Sla,
    CaseType,
}

impl RuleKind {
    /// The kinds that can be traced, and are log categories.
    pub const WATCHABLE: [Self; 3] = [Self::QueueProcessor, Self::JobScheduler, Self::Listener];

    /// Reads `KIND` or `KIND/NAME`.
    pub fn of_category(category: &str) -> Option<(Self, Option<&str>)> {
        let (kind, name) =
            category.split_once('/').map_or((category, None), |(kind, name)| (kind, Some(name)));
        Self::WATCHABLE
            .into_iter()
            .find(|known| known.as_str() == kind.replace('-', "_"))
            .map(|kind| (kind, name))
    }

    /// Its name in a rules file and in the database.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Setting => "setting",
            Self::Activity => "activity",
            Self::QueueProcessor => "queue_processor",
            Self::JobScheduler => "job_scheduler",
            Self::Listener => "listener",
            Self::Calendar => "calendar",
            Self::Sla => "sla",
            Self::CaseType => "case_type",
        }
    }
}

impl fmt::Display for RuleKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.as_str().replace('_', " "))
    }
}

/// Accepts a name that can stand in a URL's path and be told apart on a screen.
pub fn check_name(name: &str) -> Result<()> {
    let fits = (1..=100).contains(&name.chars().count())
        && name.trim() == name
        && !matches!(name, "." | "..")
        && !name.contains(|letter: char| letter.is_control() || matches!(letter, '/' | '\\' | '%'));
    if fits {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "{:?} cannot be a name: use 1 to 100 characters, without /, \\ or %, or a space at either end",
        crate::text::cut(name, 100)
    )))
}

pub fn check_status(status: &str) -> Result<()> {
    let fits = (1..=100).contains(&status.trim().chars().count())
        && status.len() <= 400
        && !status.contains(char::is_control);
    fits.then_some(()).ok_or_else(|| Error::invalid("a status has 1 to 100 characters, on one line"))
}
