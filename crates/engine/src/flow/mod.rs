//! One queue processor on one node: the items that it holds and the threads that run them.
//!
//! [`state::State`] makes every decision, under one lock and with no I/O. The node's reader and
//! heartbeat, and this flow's writer and threads, bring it news and carry out what it asks.

mod attempt;
mod balance;
mod buffer;
mod ending;
mod item;
mod jobs;
mod limits;
mod meter;
mod observe;
mod ownership;
mod pace;
mod runnable;
mod slots;
mod state;
mod thread;
mod writer;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use backroom_model::QueueProcessorRule;
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

pub(crate) use item::{Batch, Done, Item, ReadRequest, Release, Ticket};
pub(crate) use pace::{PREFETCH_BYTES, RELEASE_SHARE};
pub(crate) use slots::Slots;
pub(crate) use state::State;
pub(crate) use writer::write_outcomes;

use crate::activity::Activity;
use crate::node::Member;
use crate::watch::Watch;

/// Stands before the activity of an item that `backroom.enqueue_by_rule` queued.
pub(crate) const BY_RULE: char = '/';

/// How a processor is to be run now.
pub(crate) struct Plan {
    pub rule: QueueProcessorRule,
    /// `None` when this node lacks it, and for the standard processor itself.
    pub activity: Option<Activity>,
    pub timeout: Duration,
    pub lock: Option<String>,
    pub watch: Option<Arc<Watch>>,
    /// For the standard processor, a plan for each activity that its items may name.
    pub named: HashMap<String, Arc<Plan>>,
}

impl Plan {
    fn is_sql(&self) -> bool {
        self.activity.as_ref().is_some_and(Activity::is_sql)
    }
}

pub(crate) struct Flow {
    pub processor: i32,
    pub name: String,
    member: Arc<Member>,
    state: Mutex<State>,
    wake_writer: Notify,
    /// Where the items that its activities queue say that they came from.
    source: Arc<str>,
    unwanted: watch::Sender<Unwanted>,
}

/// The items that an operator wants stopped.
#[derive(Default)]
struct Unwanted {
    cancelled_ids: Vec<i64>,
    /// Those whose rows were taken away. An item that comes back has a new position.
    withdrawn_positions: Vec<i64>,
}

impl Unwanted {
    fn has(&self, ticket: &Ticket) -> bool {
        self.cancelled_ids.contains(&ticket.id) || self.withdrawn_positions.contains(&ticket.position)
    }
}

impl Flow {
    pub fn new(processor: i32, name: String, member: Arc<Member>) -> Arc<Self> {
        let state = Mutex::new(State::new(processor, member.suspects_turn.clone()));
        Arc::new(Self {
            processor,
            source: format!("item:{name}").into(),
            name,
            member,
            state,
            wake_writer: Notify::new(),
            unwanted: watch::Sender::default(),
        })
    }

    pub fn cancel(&self, ids: &[i64]) {
        if self.unwanted.borrow().cancelled_ids != ids {
            self.state.lock().run_alone.extend(ids);
            self.unwanted.send_modify(|unwanted| unwanted.cancelled_ids = ids.to_vec());
        }
    }

    pub fn withdraw(&self, positions: Vec<i64>) {
        self.unwanted.send_modify(|unwanted| unwanted.withdrawn_positions = positions);
    }

    pub fn look<T>(&self, question: impl FnOnce(&State) -> T) -> T {
        question(&self.state.lock())
    }

    /// Changes the state, then sets going whatever has work to do as a result.
    pub fn update<T>(self: &Arc<Self>, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let result = change(&mut state);
        let (threads, write, read) = (state.claim_threads(), state.has_outcomes(), state.is_behind());
        drop(state);
        for _ in 0..threads {
            self.member.spawn_thread(thread::run_items(self.clone()));
        }
        if write {
            self.wake_writer.notify_one();
        }
        if read {
            self.member.wake_reader.notify_one();
        }
        result
    }
}
