//! The log lines of one attempt.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

const MOST_LINES: usize = 100;
pub(super) const LONGEST_LINE: usize = 1000;

type Line = (Instant, String);

/// It keeps the last lines, and how many came before them. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Log(Arc<Mutex<(u64, VecDeque<Line>)>>);

impl Log {
    pub fn push(&self, line: &str) {
        let (dropped, lines) = &mut *self.0.lock();
        lines.push_back((Instant::now(), clean(line, LONGEST_LINE)));
        if lines.len() > MOST_LINES {
            lines.pop_front();
            *dropped += 1;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().1.is_empty()
    }

    pub fn take(&self) -> Vec<Line> {
        let (dropped, lines) = std::mem::take(&mut *self.0.lock());
        let note = lines
            .front()
            .filter(|_| dropped > 0)
            .map(|first| (first.0, format!("({dropped} earlier lines are left out)")));
        note.into_iter().chain(lines).collect()
    }
}

/// Text that the database is sure to take.
pub(super) fn clean(text: &str, most_characters: usize) -> String {
    backroom_model::text::cut(text, most_characters).replace('\0', "\u{fffd}")
}
