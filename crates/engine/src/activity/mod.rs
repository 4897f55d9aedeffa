//! Running one attempt of an activity. Nothing here knows of queues.

mod attempt;
mod command;
mod email;
mod failure;
mod http;
pub(crate) mod lock;
mod log;
mod notices;
mod resources;
mod rust;
mod secrets;
mod signature;
mod sql;
mod supervise;

use backroom_model::{ActivityRule, Error, Result};

pub use attempt::Attempt;
use attempt::Transaction;
pub use failure::{ComeBackLater, FailedForGood};
pub(crate) use failure::{Failure, Verdict};
pub(crate) use resources::Resources;
pub use rust::ActivityResult;
pub(crate) use rust::RustActivity;
pub(crate) use secrets::Secrets;
pub(crate) use supervise::{Fence, Success};

pub(crate) enum Activity {
    Sql(String),
    Http(Box<http::HttpActivity>),
    Email(Box<email::EmailActivity>),
    Rust(RustActivity),
    Command(Box<ActivityRule>),
}

impl Activity {
    pub fn check(rule: &ActivityRule) -> Result<()> {
        if rule.timeout.is_some_and(|timeout| timeout.0.is_zero()) {
            return Err(Error::invalid("timeout must be more than zero"));
        }
        rule.lock.as_deref().map_or(Ok(()), backroom_model::check_name)?;
        let kinds = [
            rule.sql.is_some(),
            rule.http.is_some(),
            rule.command.is_some(),
            rule.email.is_some(),
            rule.rust,
        ];
        let problem = if kinds.into_iter().filter(|is_given| *is_given).count() != 1 {
            "give exactly one of sql, http, command, email and rust = true"
        } else if rule.http.is_none() && (!rule.headers.is_empty() || rule.sign_with.is_some()) {
            "headers and sign_with belong to http activities"
        } else if rule.command.as_ref().is_none_or(Vec::is_empty)
            && (!rule.env.is_empty() || rule.directory.is_some())
        {
            "env and directory belong to commands"
        } else if rule.sql.as_ref().is_some_and(|statement| statement.trim().is_empty()) {
            "sql is empty"
        } else {
            return Self::new(rule, None, None).map(drop);
        };
        Err(Error::invalid(problem))
    }

    /// `None` when it needs a `function` or a `command` of the node's own, and there is none.
    pub fn new(
        rule: &ActivityRule,
        function: Option<&RustActivity>,
        command: Option<&ActivityRule>,
    ) -> Result<Option<Self>> {
        Ok(match rule {
            ActivityRule { sql: Some(statement), .. } => Some(Self::Sql(statement.clone())),
            ActivityRule { http: Some(url), .. } => {
                Some(Self::Http(Box::new(http::HttpActivity::new(url, rule)?)))
            }
            ActivityRule { email: Some(email), .. } => {
                Some(Self::Email(Box::new(email::EmailActivity::new(email)?)))
            }
            // Whatever the database says the command is, it is not run.
            ActivityRule { command: Some(_), .. } => command.map(|own| Self::Command(Box::new(own.clone()))),
            _ => function.cloned().map(Self::Rust),
        })
    }

    /// Whether it runs in the database. One attempt can then take several payloads, or none for
    /// a payload that is in `large_payloads` already.
    pub fn is_sql(&self) -> bool {
        matches!(self, Self::Sql(_))
    }

    pub async fn run(&self, mut attempt: Attempt, mut payloads: Vec<String>) -> Result<(), Failure> {
        match self {
            Self::Command(_) => attempt.step("Command"),
            Self::Email(_) => attempt.step("Email"),
            Self::Rust(_) => attempt.step("Rust function"),
            // These say more themselves.
            Self::Sql(_) | Self::Http(_) => {}
        }
        // The large futures are boxed, so that each quick Rust item does not pay to move them.
        match self {
            Self::Sql(statement) => Box::pin(sql::run(statement, attempt, payloads)).await,
            Self::Http(http) => Box::pin(http.run(attempt, payloads.swap_remove(0))).await,
            Self::Command(rule) => Box::pin(command::run(rule, attempt, payloads.swap_remove(0))).await,
            Self::Email(email) => Box::pin(email.run(attempt, payloads.swap_remove(0))).await,
            Self::Rust(function) => function.run(attempt, payloads.swap_remove(0)).await,
        }
    }
}

/// An error and its causes, without those that it already quotes.
fn with_causes(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(error.source(), |cause| cause.source());
    causes.map(ToString::to_string).fold(error.to_string(), |text, cause| {
        if text.contains(&cause) { text } else { format!("{text}: {cause}") }
    })
}
