//! How much a flow reads ahead, and how many items share a transaction. Both follow measured speed.

use std::time::{Duration, Instant};

/// The payload bytes that all the flows of a node may hold.
pub(crate) const PREFETCH_BYTES: usize = 32 << 20;
/// How many parked items of a key are released at once. No key's share of the window is smaller.
pub(crate) const RELEASE_SHARE: usize = 32;

const SMALLEST_WINDOW: usize = 256;
const LARGEST_WINDOW: usize = 8192;
const READ_AHEAD: Duration = Duration::from_millis(100);

/// The number of items that a flow may hold.
pub(super) struct Window {
    pub size: usize,
    /// What one key may hold. A full window therefore has a key for every thread.
    pub share: usize,
    pub usual_payload: usize,
    pub finished: usize,
    for_speed: usize,
    measured_at: Instant,
}

impl Window {
    pub fn new() -> Self {
        let (size, share) = (SMALLEST_WINDOW, RELEASE_SHARE);
        Self { size, share, usual_payload: 1, finished: 0, for_speed: 0, measured_at: Instant::now() }
    }

    /// Fits the window to the items finished of late, and to `ways` keys running at once.
    pub fn fit(&mut self, ways: usize) {
        let elapsed = self.measured_at.elapsed();
        if elapsed >= READ_AHEAD || self.finished >= self.size {
            self.for_speed = (self.finished as f64 * READ_AHEAD.div_duration_f64(elapsed)) as usize;
            (self.finished, self.measured_at) = (0, Instant::now());
        }
        let for_memory = PREFETCH_BYTES / 4 / self.usual_payload.max(1);
        self.size =
            self.for_speed.min(for_memory).clamp(SMALLEST_WINDOW, LARGEST_WINDOW).max(ways * RELEASE_SHARE);
        self.share = self.size / ways.max(1);
    }
}

/// The number of items of a SQL activity that may share a transaction.
pub(super) struct Sharing {
    pub most: usize,
    resting_until: Instant,
}

impl Sharing {
    const LARGEST: usize = 256;
    const QUICK: Duration = Duration::from_millis(20);
    const REST: Duration = Duration::from_secs(5);

    pub fn new() -> Self {
        Self { most: 1, resting_until: Instant::now() }
    }

    pub fn succeeded(&mut self, items: usize, took: Duration) {
        if took > Self::QUICK * 3 {
            self.shrink();
        } else if took < Self::QUICK && items >= self.most && Instant::now() >= self.resting_until {
            self.most = (self.most * 2).min(Self::LARGEST);
        }
    }

    pub fn shrink(&mut self) {
        self.most = self.most.div_ceil(2);
    }

    /// Stops sharing for a while, after it has cost a time-out.
    pub fn rest(&mut self) {
        (self.most, self.resting_until) = (1, Instant::now() + Self::REST);
    }
}
