//! One start of a run, from its claim to its outcome.

use std::sync::Arc;
use std::time::Duration;

use backroom_model::{ActivityRule, AttemptOutcome, Error, JobSchedulerRule, Result};
use serde::Deserialize;
use sqlx::PgConnection;
use tokio_util::sync::CancellationToken;

use crate::activity::{Activity, Attempt, Failure, Fence, Success, Verdict, lock};
use crate::node::Member;
use crate::store::runs::{self, Claimed, Ending};
use crate::watch::{Ended, Timeline, step};

struct Job {
    rule: JobSchedulerRule,
    declared: ActivityRule,
    activity: Activity,
}

struct Succeeded<'a>(&'a Claimed, &'a [String]);

impl Fence for Succeeded<'_> {
    async fn pass(&self, connection: &mut PgConnection) -> sqlx::Result<bool> {
        runs::end(
            connection,
            self.0,
            &Ending { outcome: "succeeded", log: self.1.to_vec(), ..Ending::default() },
        )
        .await
    }
}

pub(super) async fn run(member: Arc<Member>, claimed: Claimed, cancelled: CancellationToken) {
    let mut timeline = claimed.watch.as_ref().map(|_| Timeline::default());
    let (result, rule) = match job(&member, &claimed) {
        Ok(job) => (locked(&member, &claimed, &job, &cancelled, &mut timeline).await, job.rule),
        Err(error) => {
            (Ok(Err(Failure::new(error.message).with(Verdict::ForGood))), JobSchedulerRule::default())
        }
    };
    let (is_committed, ending) = match result {
        Ok(Ok(success)) => (matches!(success, Success::Committed), None),
        Ok(Err(failure)) => (false, Some(judge(&rule, &claimed, failure))),
        Err(cause) => {
            member.resources.reconnect();
            let error = Some(format!("the attempt was cut off: {}", crate::database::describe(&cause)));
            (false, Some(Ending { outcome: "lost", error, delay: Some(0.25), ..Ending::default() }))
        }
    };
    if let Some(ending) = &ending {
        step(&mut timeline, || "Commit of its outcome".to_owned());
        // Nothing else ends the run while this node lives. If its own commit did land, this changes nothing.
        let mut backoff = member.backoff("writing outcomes");
        while backoff.check(record(&member, &claimed, ending).await).await.is_none() {}
    }
    if let Some((watch, timeline)) =
        claimed.watch.as_ref().zip(timeline).filter(|_| is_committed || ending.is_some())
    {
        let outcome = match ending.as_ref().map(|ending| (ending.delay, ending.uses_attempt)) {
            None => AttemptOutcome::Processed,
            Some((None, _)) => AttemptOutcome::Broken,
            Some((_, true)) => AttemptOutcome::Retrying,
            Some((_, false)) => AttemptOutcome::Later,
        };
        let error = ending.and_then(|ending| ending.error);
        let ended = Ended {
            item: claimed.id,
            key: None,
            attempt: claimed.attempts + 1,
            waited: claimed.late as f32,
            outcome,
            error,
            shared_with: 0,
        };
        member
            .tracer
            .note(watch, &timeline, ended)
            .into_iter()
            .for_each(|traced| member.tracer.finish(*traced));
    }
    member.runs.state.lock().going.remove(&claimed.id);
    // A run may have been waiting for this one. Of many that end together, one look is enough.
    member.runs.wake_in(super::PAUSE);
}

async fn record(member: &Member, claimed: &Claimed, ending: &Ending) -> sqlx::Result<()> {
    let mut transaction = member.resources.begin().await;
    let statements = async {
        runs::end(&mut transaction, claimed, ending).await?;
        transaction.commit().await
    };
    member.resources.in_time(statements).await
}

fn job(member: &Member, claimed: &Claimed) -> Result<Job> {
    let rule = JobSchedulerRule::deserialize(&claimed.rule).map_err(Error::internal)?;
    let (declared, settings) =
        (ActivityRule::deserialize(&claimed.activity).map_err(Error::internal)?, &member.settings);
    let activity = Activity::new(
        &declared,
        settings.functions.get(&rule.activity),
        settings.commands.get(&rule.activity),
    )?;
    let activity = activity.ok_or_else(|| {
        Error::not_found(format!("this node no longer has the activity \"{}\"", rule.activity))
    })?;
    Ok(Job { rule, declared, activity })
}

type Tried = sqlx::Result<Result<Success, Failure>>;

async fn locked(
    member: &Member,
    claimed: &Claimed,
    job: &Job,
    cancelled: &CancellationToken,
    timeline: &mut Option<Timeline>,
) -> Tried {
    let Some(name) = &job.declared.lock else {
        return attempt(member, claimed, job, cancelled, timeline).await;
    };
    let lock = lock::Lock { resources: &member.resources, name, node: member.id, holder: claimed.id };
    lock.around(true, timeline, |timeline| Box::pin(attempt(member, claimed, job, cancelled, timeline))).await
}

async fn attempt(
    member: &Member,
    claimed: &Claimed,
    job: &Job,
    cancelled: &CancellationToken,
    timeline: &mut Option<Timeline>,
) -> Tried {
    let (mut attempt, left) =
        Attempt::new(claimed.id, member.resources.clone(), format!("run:{}", claimed.scheduler).into()).await;
    (attempt.number, attempt.due_at) = (claimed.attempts + 1, Some(claimed.due_at));
    attempt.access_group = job.rule.access_group.as_deref().map(Arc::from);
    job.activity.prepare(&mut attempt, timeline).await;
    if !member.runs.has_lease() {
        return Err(std::io::Error::other("its node had no lease").into());
    }
    if cancelled.is_cancelled() {
        return Ok(Err(Failure::cancellation()));
    }
    let timeout = job.rule.timeout.or(job.declared.timeout).map(|span| span.0);
    let payload = serde_json::Value::Object(job.rule.parameters.clone()).to_string();
    let mut performed =
        job.activity.perform((attempt, left), vec![payload], timeout, cancelled.cancelled(), timeline).await;
    let log = std::mem::take(&mut performed.log);
    let ended = performed.end(&member.resources, &Succeeded(claimed, &log), true, timeline).await?;
    Ok(ended.map_err(|failure| Failure { log, ..failure }))
}

fn judge(rule: &JobSchedulerRule, claimed: &Claimed, failure: Failure) -> Ending {
    let (delay, uses_attempt) =
        match failure.delay(rule.retries(), claimed.attempts + 1, JobSchedulerRule::MAX_WAIT) {
            (_, false) if claimed.late > JobSchedulerRule::MAX_WAIT.as_secs_f64() => (None, true),
            judged => judged,
        };
    Ending {
        outcome: "failed",
        error: Some(failure.error),
        log: failure.log,
        delay: delay.as_ref().map(Duration::as_secs_f64),
        uses_attempt,
    }
}
