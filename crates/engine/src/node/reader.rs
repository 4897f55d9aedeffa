//! The reader: one loop that finds ready items for all of a node's flows, in one statement.

use std::rc::Rc;
use std::time::{Duration, Instant};

use super::link::Link;
use super::open_transactions::OpenTransactions;
use super::session::Session;
use crate::flow::{PREFETCH_BYTES, State};
use crate::store::reading;

const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);
/// Reading from the start now and then is the safety net under the cursors.
const SWEEP_PERIOD: Duration = Duration::from_secs(60);

pub(super) async fn run(session: Rc<Session>) {
    let mut link = session.member.link();
    let mut open = OpenTransactions::default();
    let mut backoff = session.member.backoff("reading items");
    let (mut pause, mut swept) = (LONGEST_PAUSE, Instant::now());
    loop {
        let woken = tokio::time::timeout(pause, session.member.wake_reader.notified()).await.is_ok();
        if session.flows.borrow().is_empty() {
            pause = LONGEST_PAUSE;
            continue;
        }
        if swept.elapsed() >= SWEEP_PERIOD {
            swept = Instant::now();
            rewind(&session, 0);
        }
        let result = read(&session, &mut link, &mut open).await;
        let Some(found) = backoff.check(result).await else {
            open = OpenTransactions::default();
            pause = SHORTEST_PAUSE;
            continue;
        };
        // Only one producer at a time notifies, so others may be about to commit in silence.
        pause = if woken || found { SHORTEST_PAUSE * 2 } else { (pause * 3).min(LONGEST_PAUSE) };
        if found && session.flows().iter().all(|flow| !flow.look(State::is_behind)) {
            // A stream of single items is then read in batches, and leaves the processors to its producers.
            tokio::time::sleep(SHORTEST_PAUSE).await;
        }
    }
}

fn rewind(session: &Session, position: i64) {
    session.flows().iter().for_each(|flow| flow.update(|state| state.rewind(position)));
}

/// Returns whether it found anything.
async fn read(session: &Session, link: &mut Link, open: &mut OpenTransactions) -> sqlx::Result<bool> {
    let sample = link.call(reading::sample).await?;
    if let Some(position) = open.observe(&sample) {
        rewind(session, position);
    }
    let (last, flows) = (sample.last_position, session.flows());
    let held: usize = flows.iter().map(|flow| flow.look(State::held_bytes)).sum();
    let asked: Vec<_> = flows.iter().map(|flow| flow.update(|state| state.begin_read(last))).collect();
    let requests = asked.concat();
    let rows: usize = requests.iter().map(|request| request.limit).sum();
    let Some(largest) = PREFETCH_BYTES.saturating_sub(held).checked_div(rows) else { return Ok(false) };

    let read =
        link.call(async |link| reading::read(link, &requests, largest, last, open.to_columns()).await).await;
    let found = read.iter().flatten().any(|items| !items.is_empty());
    let (result, mut lists) = match read {
        Ok(lists) => (Ok(found), lists.into_iter()),
        Err(cause) => (Err(cause), Vec::new().into_iter()),
    };
    for (flow, requests) in flows.iter().zip(asked).filter(|(_, requests)| !requests.is_empty()) {
        flow.update(|state| state.end_read(requests.into_iter().zip(&mut lists), last));
    }
    result
}
