//! The transactions that may yet commit a position which the reader has passed.
//!
//! A producer has its transaction id before it takes a position. So a transaction that was not open
//! at one sample can only hold positions above that sample's last: its floor. When it ends, reading
//! again from its floor finds all that it queued, and no more has to be read however long it took.

use std::collections::HashMap;

use chrono::{DateTime, Utc};

use crate::store::reading::Sample;

#[derive(Default)]
pub(super) struct OpenTransactions {
    floors: HashMap<i64, i64>,
    last_position: i64,
    server_started_at: Option<DateTime<Utc>>,
}

impl OpenTransactions {
    /// Takes in a sample. Returns the position that cursors must go back to, if any.
    pub fn observe(&mut self, sample: &Sample) -> Option<i64> {
        // After a crash or a fail-over, ids and positions that never committed are used again.
        let is_new_server = self.server_started_at != Some(sample.server_started_at)
            || sample.last_position < self.last_position;
        if is_new_server {
            *self = Self { server_started_at: Some(sample.server_started_at), ..Self::default() };
        }
        let mut ended = std::mem::take(&mut self.floors);
        for id in &sample.open_transactions {
            self.floors.insert(*id, ended.remove(id).unwrap_or(self.last_position));
        }
        self.last_position = sample.last_position;
        if is_new_server { Some(0) } else { ended.into_values().min() }
    }

    /// Their ids, and their floors.
    pub fn to_columns(&self) -> (Vec<i64>, Vec<i64>) {
        self.floors.iter().map(|(id, floor)| (*id, *floor)).unzip()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(last_position: i64, open: &[i64]) -> Sample {
        Sample { last_position, open_transactions: open.to_vec(), server_started_at: DateTime::UNIX_EPOCH }
    }

    #[test]
    fn rewinds_only_when_a_transaction_ends_and_only_to_its_floor() {
        let mut open = OpenTransactions::default();
        assert_eq!(open.observe(&sample(10, &[])), Some(0));
        assert_eq!(open.observe(&sample(20, &[7])), None);
        assert_eq!(open.observe(&sample(30, &[7, 8])), None);
        assert_eq!(open.observe(&sample(40, &[7])), Some(20));
        assert_eq!(open.observe(&sample(50, &[])), Some(10));
        assert_eq!(open.observe(&sample(45, &[])), Some(0));
    }
}
