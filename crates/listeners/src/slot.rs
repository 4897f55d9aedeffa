//! One listener on one node: its task, its back-off, and the tests that are asked of it.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use backroom_model::{AttemptOutcome, ConnectionTest, ListenerKind, ListenerNodeState, Result, RunsOn};
use chrono::{DateTime, Utc};
use futures::FutureExt;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use crate::intake::{Intake, Status, clean};
use crate::store::supervising::Order;
use crate::supervisor::Shared;
use crate::{files, messages};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A listener that can connect, and then fails at once each time, must not pass for one that works.
const PROOF: Duration = Duration::from_secs(2);
const LONGEST_TEST: Duration = Duration::from_secs(45);

pub(crate) struct Slot {
    shared: Arc<Shared>,
    order: Order,
    status: Arc<Mutex<Status>>,
    task: Option<AbortOnDropHandle<Result<Infallible>>>,
    is_standing_by: bool,
    /// Why it last failed, until it has worked again.
    trouble: Option<String>,
    is_trouble_new: bool,
    pause: Duration,
    start_at: Instant,
    tested_for: Option<DateTime<Utc>>,
    testing: Option<AbortOnDropHandle<Result<String>>>,
    test: Option<ConnectionTest>,
}

impl Slot {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self {
            shared,
            order: Order::default(),
            status: Arc::default(),
            task: None,
            is_standing_by: false,
            trouble: None,
            is_trouble_new: false,
            pause: FIRST_PAUSE,
            start_at: Instant::now(),
            tested_for: None,
            testing: None,
            test: None,
        }
    }

    pub fn obey(&mut self, mut order: Order) {
        let watch = order.watch.take().map(|watch| watch.0);
        if (&order.rule, order.restarts, order.is_off)
            != (&self.order.rule, self.order.restarts, self.order.is_off)
        {
            (self.task, self.trouble, self.pause, self.start_at) = (None, None, FIRST_PAUSE, Instant::now());
            self.status = Arc::default();
        }
        self.status.lock().watch = watch;
        self.order = order;
        if self.order.test_asked_at > self.tested_for {
            (self.tested_for, self.test) = (self.order.test_asked_at, None);
            self.testing = Some(self.spawn(Arc::default(), test));
        }
    }

    fn spawn<T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        &self,
        status: Arc<Mutex<Status>>,
        work: fn(Intake) -> F,
    ) -> AbortOnDropHandle<Result<T>> {
        let intake = Intake::new(self.shared.clone(), &self.order, status);
        AbortOnDropHandle::new(tokio::spawn(async move { work(intake?).await }))
    }

    /// Takes in what its tasks have done.
    pub fn look(&mut self) {
        if let Some(result) = ended(&mut self.testing) {
            self.test = Some(ConnectionTest {
                passed: result.is_ok(),
                result: clean(&result.unwrap_or_else(|error| error)),
            });
        }
        if let Some(Err(error)) = ended(&mut self.task) {
            self.fail(clean(&error));
        }
        let working_for = self.status.lock().connected_at.map_or(Duration::ZERO, |at| at.elapsed());
        if working_for > PROOF && self.trouble.take().is_some() {
            tracing::info!(listener = self.order.name, "a listener works again");
        }
        if working_for > LONGEST_PAUSE {
            self.pause = FIRST_PAUSE;
        }
    }

    fn fail(&mut self, error: String) {
        if self.trouble.as_ref() != Some(&error) {
            tracing::warn!(listener = self.order.name, error, "a listener failed, and will try again");
        }
        let mut status = self.status.lock();
        if let Some(watch) = &status.watch {
            self.shared.host.note(
                watch,
                &Default::default(),
                (0, ""),
                AttemptOutcome::Retrying,
                Some(error.clone()),
            );
        }
        status.connected_at = None;
        (self.trouble, self.is_trouble_new) = (Some(error), true);
        self.start_at = Instant::now() + self.pause;
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);
    }

    pub fn is_waiting_to_start(&self) -> bool {
        !self.order.is_off && self.task.is_none() && self.start_at <= Instant::now()
    }

    fn needs_hold(&self) -> bool {
        self.order.rule["runs_on"] != RunsOn::All.as_str()
    }

    /// As `backroom.report_listeners` takes it. While it backs off, another node may have it.
    pub fn report(&self, id: i32) -> Value {
        let status = self.status.lock();
        let (state, detail) = match &self.trouble {
            _ if self.order.is_off => (ListenerNodeState::Off, ""),
            _ if self.is_standing_by => (ListenerNodeState::Standby, ""),
            Some(trouble) => (ListenerNodeState::Failing, trouble.as_str()),
            None if status.connected_at.is_none() => (ListenerNodeState::Starting, ""),
            None => (status.state, status.detail.as_str()),
        };
        let is_running = self.task.is_some();
        json!({
            "id": id, "state": state, "detail": detail, "is_running": is_running, "tested_for": self.tested_for, "test": self.test,
            "wants": self.needs_hold() && (is_running || self.is_waiting_to_start()),
            "new_error": self.trouble.as_ref().filter(|_| self.is_trouble_new),
        })
    }

    pub fn reported(&mut self, is_held: bool) {
        let may_run = is_held || !self.needs_hold();
        (self.is_trouble_new, self.is_standing_by) = (false, !may_run && self.is_waiting_to_start());
        if may_run && self.is_waiting_to_start() {
            self.task = Some(self.spawn(self.status.clone(), listen));
            self.shared.changed.notify_one();
        }
    }
}

/// The result of a task that has ended. A panic is an error like any other.
fn ended<T>(task: &mut Option<AbortOnDropHandle<Result<T>>>) -> Option<Result<T, String>> {
    let joined = tokio::task::unconstrained(task.take_if(|task| task.is_finished())?).now_or_never()?;
    Some(joined.map_err(|panic| panic.to_string()).and_then(|result| result.map_err(|error| error.message)))
}

async fn listen(mut intake: Intake) -> Result<Infallible> {
    match intake.rule.kind {
        ListenerKind::File => files::listen(&mut intake).await,
        _ => messages::listen(&mut intake).await,
    }
}

async fn test(intake: Intake) -> Result<String> {
    let testing = async {
        match intake.rule.kind {
            ListenerKind::File => files::test(&intake).await,
            _ => messages::test(&intake).await,
        }
    };
    crate::intake::within(LONGEST_TEST, "the test", testing).await
}
