//! Making items ready as they fall due, which any node may do for all.

use std::rc::Rc;
use std::time::{Duration, Instant};

use super::session::Session;
use crate::store::reading;

/// Notes that, by the database's clock, an item falls due in so many seconds.
pub(super) fn expect_due_in(session: &Session, seconds: Option<f64>) {
    // The heartbeat tells of anything later in good time.
    let due =
        seconds.filter(|seconds| *seconds < 2.0).map(|seconds| Duration::from_secs_f64(seconds.max(0.0)));
    if let Some(due) = due {
        session.next_due.set(Some(Instant::now() + due));
        session.next_due_changed.notify_one();
    }
}

pub(super) async fn run(session: Rc<Session>) {
    let (mut link, mut backoff) = (session.member.link(), session.member.backoff("making due items ready"));
    loop {
        let due = session.next_due.get();
        tokio::select! {
            () = tokio::time::sleep_until(due.unwrap_or_else(Instant::now).into()), if due.is_some() => {}
            () = session.next_due_changed.notified() => continue,
            () = session.member.wake_promoter.notified() => {}
        }
        session.next_due.set(None);
        expect_due_in(&session, backoff.check(link.call(reading::promote_due_items).await).await.flatten());
        session.member.wake_reader.notify_one();
    }
}
