//! Work that any node may do for all: making due items ready, and rolling the figures up.

use std::rc::Rc;
use std::time::{Duration, Instant};

use super::Backoff;
use super::session::Session;
use crate::store::reading;

const ROLL_UP_PERIOD: Duration = Duration::from_secs(1);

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
    let mut link = session.member.link();
    let mut backoff = Backoff::new("housekeeping");
    let mut roll_up_at = Instant::now();
    loop {
        let wake_at = session.next_due.get().map_or(roll_up_at, |due| due.min(roll_up_at));
        let has_retries = tokio::select! {
            () = tokio::time::sleep_until(wake_at.into()) => false,
            () = session.next_due_changed.notified() => continue,
            () = session.member.wake_promoter.notified() => true,
        };
        if has_retries || session.next_due.get().is_some_and(|due| due <= Instant::now()) {
            session.next_due.set(None);
            expect_due_in(
                &session,
                backoff.check(link.call(reading::promote_due_items).await).await.flatten(),
            );
            session.member.wake_reader.notify_one();
        }
        if roll_up_at <= Instant::now() {
            backoff.check(link.call(reading::roll_up).await).await;
            roll_up_at = Instant::now() + ROLL_UP_PERIOD;
        }
    }
}
