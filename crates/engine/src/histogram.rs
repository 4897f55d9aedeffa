//! Counts of durations, from which percentiles can be read however many are added together.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// A bucket is the top bits of a duration's `f32`: eight to each doubling, so its middle is within
/// 6% of all that it holds. Stored measurements have these numbers, so they must not change.
const DROPPED_BITS: u32 = 20;
const SHORTEST: f32 = 1.0 / (1 << 20) as f32;
const LONGEST: f32 = (1 << 25) as f32;
const FIRST: u32 = SHORTEST.to_bits() >> DROPPED_BITS;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "BTreeMap<u16, u64>", into = "BTreeMap<u16, u64>")]
pub(crate) struct Histogram(Vec<u64>);

impl Histogram {
    pub fn record(&mut self, seconds: f32) {
        self.count(((seconds.clamp(SHORTEST, LONGEST).to_bits() >> DROPPED_BITS) - FIRST) as usize, 1);
    }

    fn count(&mut self, bucket: usize, more: u64) {
        if self.0.len() <= bucket {
            self.0.resize(bucket + 1, 0);
        }
        self.0[bucket] += more;
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, other: &Self) {
        other.0.iter().enumerate().for_each(|(bucket, count)| self.count(bucket, *count));
    }

    pub fn percentile(&self, percent: u64) -> Option<f64> {
        let (rank, mut seen) = ((self.0.iter().sum::<u64>() * percent).div_ceil(100), 0);
        let bucket = self.0.iter().position(|count| {
            seen += count;
            seen >= rank
        })?;
        Some(f32::from_bits((FIRST + bucket as u32) << DROPPED_BITS | 1 << (DROPPED_BITS - 1)).into())
    }
}

impl From<BTreeMap<u16, u64>> for Histogram {
    fn from(counts: BTreeMap<u16, u64>) -> Self {
        let mut histogram = Self::default();
        counts.into_iter().for_each(|(bucket, count)| histogram.count(bucket.into(), count));
        histogram
    }
}

impl From<Histogram> for BTreeMap<u16, u64> {
    fn from(histogram: Histogram) -> Self {
        (0..).zip(histogram.0).filter(|(_, count)| *count > 0).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_of_merged_and_stored_counts_are_near_the_true_ones() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut durations: Vec<f32> = (0..10_000).map(|_| 10_f32.powf(random.f32() * 9.0 - 5.0)).collect();
        let mut merged = Histogram::default();
        for part in durations.chunks(700) {
            let mut histogram = Histogram::default();
            part.iter().for_each(|seconds| histogram.record(*seconds));
            merged.add(&serde_json::from_value(serde_json::to_value(histogram).unwrap()).unwrap());
        }
        durations.sort_by(f32::total_cmp);
        for percent in [50, 95, 99] {
            let ratio =
                merged.percentile(percent).unwrap() / f64::from(durations[percent as usize * 100 - 1]);
            assert!((0.93..1.07).contains(&ratio), "p{percent} is off by {ratio}");
        }
        assert_eq!(Histogram::default().percentile(50), None);
    }
}
