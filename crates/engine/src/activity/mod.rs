//! Running one attempt of an activity. Nothing here knows of queues.

mod attempt;
mod failure;
mod http;
mod resources;
mod rust;
mod secrets;
mod signature;
mod sql;

use backroom_model::{ActivityRule, Error, Result};

pub use attempt::Attempt;
pub(crate) use attempt::{Begun, Transaction};
pub use failure::{ComeBackLater, FailedForGood};
pub(crate) use failure::{Failure, Verdict};
pub(crate) use resources::Resources;
pub use rust::ActivityResult;
pub(crate) use rust::RustActivity;
pub(crate) use secrets::Secrets;

pub(crate) enum Activity {
    Sql(String),
    Http(Box<http::HttpActivity>),
    Rust(RustActivity),
}

impl Activity {
    pub fn check(rule: &ActivityRule) -> Result<()> {
        if rule.timeout.is_some_and(|timeout| timeout.0.is_zero()) {
            return Err(Error::invalid("timeout must be more than zero"));
        }
        rule.lock.as_deref().map_or(Ok(()), backroom_model::check_name)?;
        let has_http_keys = !rule.headers.is_empty() || rule.sign_with.is_some();
        match (&rule.sql, &rule.http, rule.rust) {
            (None, Some(url), false) => http::HttpActivity::new(url, rule).map(drop),
            (Some(_), None, false) | (None, None, true) if has_http_keys => {
                Err(Error::invalid("headers and sign_with belong to http activities"))
            }
            (Some(statement), None, false) if statement.trim().is_empty() => {
                Err(Error::invalid("sql is empty"))
            }
            (Some(_), None, false) | (None, None, true) => Ok(()),
            _ => Err(Error::invalid("give exactly one of sql = \"…\", http = \"…\" and rust = true")),
        }
    }

    /// `None` when it is a Rust activity and this program has no `function` for it.
    pub fn new(rule: &ActivityRule, function: Option<&RustActivity>) -> Result<Option<Self>> {
        Ok(match (&rule.sql, &rule.http) {
            (Some(statement), _) => Some(Self::Sql(statement.clone())),
            (_, Some(url)) => Some(Self::Http(Box::new(http::HttpActivity::new(url, rule)?))),
            _ => function.cloned().map(Self::Rust),
        })
    }

    /// Whether it runs in the database. One attempt can then take several payloads, or none for
    /// a payload that is in `large_payloads` already.
    pub fn is_sql(&self) -> bool {
        matches!(self, Self::Sql(_))
    }

    pub async fn run(&self, attempt: Attempt, mut payloads: Vec<String>) -> Result<(), Failure> {
        // The large futures are boxed, so that each quick Rust item does not pay to move them.
        match self {
            Self::Sql(statement) => Box::pin(sql::run(statement, attempt, payloads)).await,
            Self::Http(http) => Box::pin(http.run(attempt, payloads.swap_remove(0))).await,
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
