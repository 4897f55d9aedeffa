//! How each of a node's loops is doing.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use backroom_model::LoopHealth;
use parking_lot::Mutex;

#[derive(Clone, Default)]
pub(crate) struct Health(Arc<Mutex<BTreeMap<&'static str, Loop>>>);

#[derive(Default)]
struct Loop {
    /// Several tasks can share a name, as the writers of all flows do.
    failing_tasks: u32,
    failing_since: Option<Instant>,
    /// The length and the end of the last run of failures.
    last_gap: Option<(Duration, Instant)>,
    last_error: Option<String>,
}

impl Health {
    pub(super) fn register(&self, name: &'static str) {
        self.0.lock().entry(name).or_default();
    }

    pub(super) fn begin_gap(&self, name: &'static str, error: String) {
        let mut loops = self.0.lock();
        let state = loops.entry(name).or_default();
        state.failing_tasks += 1;
        state.failing_since.get_or_insert_with(Instant::now);
        state.last_error = Some(error);
    }

    pub(super) fn end_gap(&self, name: &'static str) {
        let mut loops = self.0.lock();
        let state = loops.entry(name).or_default();
        state.failing_tasks -= 1;
        if let Some(since) = state.failing_since.take_if(|_| state.failing_tasks == 0) {
            state.last_gap = Some((since.elapsed(), Instant::now()));
        }
    }

    pub(super) fn describe(&self) -> Vec<LoopHealth> {
        let describe = |(name, state): (&&str, &Loop)| LoopHealth {
            name: (*name).to_owned(),
            failing_seconds: state.failing_since.map(|since| since.elapsed().as_secs_f64()),
            last_gap: state.last_gap.map(|(length, end)| (length.as_secs_f64(), end.elapsed().as_secs_f64())),
            last_error: state.last_error.clone(),
        };
        self.0.lock().iter().map(describe).collect()
    }
}
