//! When a failed attempt is made again, and the checks on the keys that say so.

use std::time::Duration;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use super::Span;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub struct Retries {
    #[serde(deserialize_with = "from_one_to::<_, 1_000_000>")]
    pub max_attempts: u32,
    pub initial_delay: Span,
    #[serde(deserialize_with = "factor")]
    pub delay_factor: f64,
    pub max_delay: Span,
    #[serde(deserialize_with = "fraction")]
    pub jitter: f64,
}

impl Retries {
    /// The wait after failed attempt number `attempt`, or `None` if that was the last. Up to the
    /// ceiling, it is no less than the activity `asked` for. `chance` is a random number from 0 to 1.
    pub fn delay(self, attempt: u32, asked: Duration, chance: f64) -> Option<Duration> {
        let initial = self.initial_delay.0.as_secs_f64();
        let ceiling = initial.max(self.max_delay.0.as_secs_f64());
        let grown = initial * self.delay_factor.powf(f64::from(attempt.saturating_sub(1))).min(f64::MAX);
        let seconds =
            (grown.min(ceiling) * (1.0 - self.jitter * chance)).max(asked.as_secs_f64().min(ceiling));
        (attempt < self.max_attempts).then(|| Duration::from_secs_f64(seconds))
    }
}

pub(super) fn from_one_to<'de, D: Deserializer<'de>, const MOST: u32>(from: D) -> Result<u32, D::Error> {
    let cure = format!("use a whole number from 1 to {MOST}");
    let number = i64::deserialize(from).map_err(|_| D::Error::custom(format!("{cure}, without quotes")))?;
    u32::try_from(number)
        .ok()
        .filter(|number| (1..=MOST).contains(number))
        .ok_or_else(|| D::Error::custom(format!("{number} is out of range: {cure}")))
}

pub(super) fn factor<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    between(1.0, 100.0, from)
}

pub(super) fn fraction<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    between(0.0, 1.0, from)
}

fn between<'de, D: Deserializer<'de>>(least: f64, most: f64, from: D) -> Result<f64, D::Error> {
    match f64::deserialize(from) {
        Ok(number) if (least..=most).contains(&number) => Ok(number),
        Ok(_) => Err(D::Error::custom(format!("use a number from {least} to {most}"))),
        Err(_) => Err(D::Error::custom(format!("use a number from {least} to {most}, without quotes"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::QueueProcessorRule;

    fn seconds(rule: &QueueProcessorRule, attempt: u32, asked: u64) -> Option<u64> {
        rule.retries().delay(attempt, Duration::from_secs(asked), 0.5).map(|delay| delay.as_secs())
    }

    #[test]
    fn waits_double_until_the_last_attempt() {
        let rule = QueueProcessorRule { max_attempts: 4, ..Default::default() };
        assert_eq!([1, 2, 3, 4].map(|n| seconds(&rule, n, 0)), [Some(60), Some(120), Some(240), None]);
    }

    #[test]
    fn jitter_spreads_waits_even_at_the_ceiling_but_not_below_what_was_asked() {
        let max_delay = Span(Duration::from_secs(100));
        let rule = QueueProcessorRule { max_attempts: 9, max_delay, jitter: 0.5, ..Default::default() };
        assert_eq!(
            [(1, 0), (5, 0), (5, 90)].map(|(n, asked)| seconds(&rule, n, asked)),
            [45, 75, 90].map(Some)
        );
    }

    #[test]
    fn waits_stop_at_the_ceiling() {
        let mut rule = QueueProcessorRule { max_attempts: 1_000_000, ..Default::default() };
        assert_eq!([64, 10_000].map(|n| seconds(&rule, n, 0)), [Some(86_400); 2]);
        assert_eq!([seconds(&rule, 1, 90), seconds(&rule, 1, u64::MAX)], [Some(90), Some(86_400)]);
        rule.initial_delay = Span(Duration::ZERO);
        assert_eq!(seconds(&rule, 10_000, 0), Some(0));
    }
}
