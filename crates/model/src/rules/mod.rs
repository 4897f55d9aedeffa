//! The definitions of activities and queue processors, as a rules file declares them.
//!
//! Values are checked as they are deserialized, so that a parser can say on which line one is wrong.

mod activity;
mod queue_processor;
mod span;

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

pub use activity::{ActivityRule, HeaderValue, SecretName};
pub use queue_processor::{Ordering, QueueProcessorRule, When};
pub use span::Span;

use crate::{Error, Result};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    pub activity: BTreeMap<String, ActivityRule>,
    pub queue_processor: BTreeMap<String, QueueProcessorRule>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RuleKind {
    Activity,
    QueueProcessor,
}

impl RuleKind {
    /// Its name in a rules file and in the database.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Activity => "activity",
            Self::QueueProcessor => "queue_processor",
        }
    }
}

impl fmt::Display for RuleKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.as_str().replace('_', " "))
    }
}

/// A rule that applying a file created or changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RuleChange {
    pub kind: RuleKind,
    pub name: String,
    pub created: bool,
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
