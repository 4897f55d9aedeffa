//! Telling traces and raised log levels how a watched job ended.

use std::sync::Arc;
use std::time::Instant;

use backroom_model::AttemptOutcome;

use super::Ticket;
use super::jobs::{Job, Outcome};
use crate::watch::{Ended, Timeline, Tracer, Watch};

/// What must be kept of a job that is watched.
pub(super) struct Observed {
    watch: Arc<Watch>,
    attempt: u32,
    waits: Vec<f32>,
}

impl Observed {
    pub fn new(job: &Job) -> Option<Self> {
        let (watch, now) = (job.plan.watch.clone()?, Instant::now());
        Some(Self {
            watch,
            attempt: job.items[0].attempts + 1,
            waits: job.items.iter().map(|item| item.waited_by(now)).collect(),
        })
    }

    /// An outcome that is yet to be written takes its event along, for the writer to finish.
    pub fn end(self, tracer: &Tracer, mut timeline: Timeline, outcome: &mut Outcome) {
        let is_committed = matches!(outcome, Outcome::Committed(_));
        timeline.steps.extend((!is_committed).then(|| (Instant::now(), "Commit of its outcome".to_owned())));
        let note = |index: usize, ticket: &Ticket, outcome: AttemptOutcome, error: Option<String>| {
            let (item, key, waited, shared_with) =
                (ticket.id, ticket.key.clone(), self.waits[index], self.waits.len() - 1);
            tracer.note(
                &self.watch,
                &timeline,
                Ended { item, key, attempt: self.attempt, waited, outcome, error, shared_with },
            )
        };
        match outcome {
            Outcome::Done(done) | Outcome::Committed(done) => {
                for (index, item) in done.iter_mut().enumerate() {
                    item.traced = note(index, &item.ticket, AttemptOutcome::Processed, None);
                    item.traced
                        .take_if(|_| is_committed)
                        .into_iter()
                        .for_each(|traced| tracer.finish(*traced));
                }
            }
            Outcome::Failed(failed) => {
                let outcome = match (failed.delay, failed.max_wait) {
                    (None, _) => AttemptOutcome::Broken,
                    (_, None) => AttemptOutcome::Retrying,
                    _ => AttemptOutcome::Later,
                };
                failed.traced = note(0, &failed.ticket, outcome, Some(failed.error.clone()));
            }
            // It is made again, and seen then.
            Outcome::Unshare { .. } | Outcome::Unknown => {}
        }
    }
}
