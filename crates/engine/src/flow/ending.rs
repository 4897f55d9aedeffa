//! Turning a failed attempt into an outcome.

use std::time::Duration;

use backroom_model::{OnFailure, QueueProcessorRule};

use super::Ticket;
use super::item::Failed;
use super::jobs::Outcome;
use crate::activity::{Failure, Verdict};

const CANCELLED: &str = "57014";

/// What a failure of attempt number `attempt` means under a rule.
pub(super) fn judge(
    rule: &QueueProcessorRule,
    tickets: &[Ticket],
    attempt: u32,
    failure: Failure,
) -> Outcome {
    let [ticket] = tickets else {
        return Outcome::Unshare { cancelled: failure.sqlstate.as_deref() == Some(CANCELLED) };
    };
    let is_unreachable = failure.verdict == Verdict::Unreachable && rule.pause_on_outage;
    let (delay, uses_attempt) = match is_unreachable {
        // The flow's pause is its wait.
        true => (Some(Duration::ZERO), false),
        false => failure.delay(rule.retries(), attempt, rule.max_wait.0),
    };
    Outcome::Failed(Failed {
        ticket: ticket.clone(),
        error: failure.error,
        log: failure.log,
        delay: delay.map(|delay| delay.as_secs_f64()),
        max_wait: (!uses_attempt).then_some(rule.max_wait.0.as_secs_f64()),
        rule_blocks: rule.on_failure == OnFailure::Block,
        is_unreachable,
        traced: None,
    })
}
