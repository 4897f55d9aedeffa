//! The ways in which an attempt can end without success.

use std::fmt;
use std::time::Duration;

use backroom_model::Retries;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Verdict {
    /// It uses an attempt.
    Failed,
    /// Its receiver could not be reached. Unless the rule says otherwise, this is a failure too.
    Unreachable,
    ForGood,
    /// It uses no attempt.
    Later,
}

#[derive(Debug)]
pub(crate) struct Failure {
    pub verdict: Verdict,
    pub error: String,
    /// The wait that the activity asked for.
    pub retry_after: Option<Duration>,
    /// The code of the database error behind it.
    pub sqlstate: Option<String>,
    pub log: Vec<String>,
}

impl Failure {
    const LONGEST_ERROR: usize = 2000;

    /// Cleans and cuts the text, so that recording it cannot fail.
    pub fn new(error: impl AsRef<str>) -> Self {
        let error = super::log::clean(error.as_ref(), Self::LONGEST_ERROR);
        Self { verdict: Verdict::Failed, error, retry_after: None, sqlstate: None, log: Vec::new() }
    }

    pub fn cancellation() -> Self {
        Self::new("an operator cancelled it").with(Verdict::ForGood)
    }

    /// The wait after attempt number `attempt`, or `None` if that was the last. Also whether it counts as one.
    pub fn delay(&self, retries: Retries, attempt: u32, max_wait: Duration) -> (Option<Duration>, bool) {
        match self.verdict {
            Verdict::Later => {
                let asked = self.retry_after.unwrap_or(retries.initial_delay.0);
                (Some(asked.min(max_wait).max(Duration::from_millis(100))), false)
            }
            Verdict::ForGood => (None, true),
            Verdict::Failed | Verdict::Unreachable => {
                (retries.delay(attempt, self.retry_after.unwrap_or_default(), fastrand::f64()), true)
            }
        }
    }

    pub fn with(self, verdict: Verdict) -> Self {
        Self { verdict, ..self }
    }
}

/// The error with which a Rust activity breaks its item at once.
#[derive(Debug)]
pub struct FailedForGood(pub String);

/// The error with which a Rust activity has its item run again after a while, using no attempt.
#[derive(Debug)]
pub struct ComeBackLater {
    pub after: Duration,
    pub reason: String,
}

impl fmt::Display for FailedForGood {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl fmt::Display for ComeBackLater {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.reason)
    }
}

impl std::error::Error for FailedForGood {}

impl std::error::Error for ComeBackLater {}
