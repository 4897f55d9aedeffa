//! Waiting for a time, or for child cases.
//!
//! A child never touches its parent. It queues an item as its status changes, which runs under the parent's
//! lock, so a wait either sees the change as it begins or is told of it afterwards.

use backroom_model::{CaseTypeRule, Quantifier, Result, Step, StepKind, Wait};
use serde_json::json;

use super::Life;
use super::steps::{Begun, or_break};
use crate::store::life::{self, NewStep};

impl Life<'_> {
    pub(super) async fn begin_wait(&mut self, step: &Step, wait: &Wait, new: NewStep) -> Result<Begun> {
        let calendar = self.calendar(wait.calendar.as_deref()).await?;
        let until = or_break!(self.time_of(&wait.time(), &calendar).await?);
        self.take_status(step).await?;
        let new = NewStep { kind: StepKind::Wait, may_cancel: wait.may_cancel, ..new };
        let Some(quantifier) = wait.children else {
            if until <= self.now {
                return self
                    .note(&format!("\"{}\" ended at once, as its time had come.", new.name))
                    .await
                    .map(|()| Begun::Done);
            }
            self.note(&format!("\"{}\" lasts until {}.", new.name, until.format("%F %T UTC"))).await?;
            let step = life::open_step(self.db, &NewStep { due_at: Some(until), ..new }).await?;
            let item =
                life::command(self.db, &self.id, json!({ "do": "end_step", "step": step }), Some(until))
                    .await?;
            return life::set_item(self.db, step, CaseTypeRule::PROCESSOR, item).await.map(|()| Begun::Waits);
        };
        let (awaited, is_all) = (describe(wait, quantifier), quantifier == Quantifier::All);
        // The first child that has not got there, or for `any` the first that has.
        if life::first_child(self.db, self.number, wait, !is_all, 0, i64::MAX).await?.is_some() != is_all {
            return self
                .note(&format!("\"{}\" ended at once: {awaited}.", new.name))
                .await
                .map(|()| Begun::Done);
        }
        self.note(&format!("\"{}\" lasts until {awaited}.", new.name)).await?;
        life::open_step(self.db, &NewStep { detail: Some(awaited), ..new }).await.map(|_| Begun::Waits)
    }

    /// Ends the waits that this child's change has fulfilled.
    pub async fn hear_of_child(&mut self, child: i64) -> Result<()> {
        for row in
            life::open_steps(self.db, self.number).await?.into_iter().filter(|row| row.kind == StepKind::Wait)
        {
            let wait = self.step_at(&row).wait.unwrap_or_default();
            let is_over = match wait.children {
                // Ending an earlier one may have ended the stage.
                _ if life::open_steps(self.db, self.number).await?.iter().all(|open| open.id != row.id) => {
                    false
                }
                Some(Quantifier::Any) => {
                    life::first_child(self.db, self.number, &wait, true, child, child).await?.is_some()
                }
                Some(Quantifier::All) => self.are_all_done(&wait, row.id, row.first_child).await?,
                None => false,
            };
            if is_over {
                let next = self
                    .end_step(
                        &row,
                        true,
                        &format!("\"{}\" ended: {}.", row.name, row.detail.as_deref().unwrap_or_default()),
                    )
                    .await?;
                self.go(next).await?;
            }
        }
        Ok(())
    }

    /// A child that has got there stays there, so the search goes on from where it last stopped.
    async fn are_all_done(&mut self, wait: &Wait, step: i64, from: i64) -> Result<bool> {
        let first = match life::first_child(self.db, self.number, wait, false, from, i64::MAX).await? {
            // One with a lower number may have been committed since.
            None => life::first_child(self.db, self.number, wait, false, 0, from).await?,
            first => first,
        };
        if let Some(first) = first.filter(|first| *first != from) {
            life::set_first_child(self.db, step, first).await?;
        }
        Ok(first.is_none())
    }
}

fn describe(wait: &Wait, quantifier: Quantifier) -> String {
    let which = if quantifier == Quantifier::All { "each child" } else { "a child" };
    let kind = wait.kind.as_ref().map(|kind| format!(" of the type \"{kind}\"")).unwrap_or_default();
    format!(
        "{which}{kind} {}",
        wait.status
            .as_ref()
            .map_or_else(|| "is resolved".to_owned(), |status| format!("has reached {status}"))
    )
}
