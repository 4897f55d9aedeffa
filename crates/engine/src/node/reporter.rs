//! Once a second, a node says how it is doing, writes its trace events, and does the upkeep for all.

use std::rc::Rc;
use std::time::{Duration, Instant};

use sqlx::PgConnection;

use super::session::Session;
use crate::flow::State;
use crate::store::reports;

const PERIOD: Duration = Duration::from_secs(1);

pub(super) async fn run(session: Rc<Session>) {
    let member = &session.member;
    let (mut link, mut backoff) = (member.link(), member.backoff("reporting"));
    let survey_period = (member.settings.lease / 2).min(PERIOD * 5);
    let (mut upkeep_at, mut timings_at) = (Instant::now(), Instant::now() + survey_period);
    loop {
        let started = Instant::now();
        let mut result = link.call(async |link| report(&session, link).await).await;
        if result.is_ok() && upkeep_at <= started {
            let has_timings = timings_at <= started;
            result = link.call(async |link| keep_up(&session, link, has_timings, survey_period).await).await;
            timings_at = if has_timings { started + survey_period } else { timings_at };
            // An old transaction keeps emptied tables large. The figures then lag, and the work does not.
            upkeep_at = started + (started.elapsed() * 10).min(PERIOD * 30);
        }
        backoff.check(result).await;
        tokio::time::sleep(PERIOD).await;
    }
}

pub(super) async fn report(session: &Session, link: &mut PgConnection) -> sqlx::Result<()> {
    let member = &session.member;
    let mut written = Ok(());
    for (trace, collected) in member.tracer.take() {
        if written.is_ok() {
            written = reports::add_trace_events(link, trace, &member.settings.name, &collected).await;
        }
        if written.is_err() {
            member.tracer.lose(trace, &collected);
        }
    }
    written?;
    let flows: Vec<_> = session.flows().iter().filter_map(|flow| flow.update(State::describe)).collect();
    let chores = reports::report(link, member.id, &member.health.describe(), &flows).await?;
    if chores.has_bulk_actions {
        session.wake_bulk_actions.notify_one();
    }
    if chores.has_messages {
        session.wake_messenger.notify_one();
    }
    Ok(())
}

pub(super) async fn keep_up(
    session: &Session,
    link: &mut PgConnection,
    has_timings: bool,
    survey_period: Duration,
) -> sqlx::Result<()> {
    let flows = session.flows().into_iter().filter(|_| has_timings);
    let timings: Vec<_> = flows.filter_map(|flow| flow.update(State::take_timings)).collect();
    reports::keep_up(link, &timings, survey_period).await
}
