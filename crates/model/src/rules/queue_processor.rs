//! The rule of a queue processor, and the retry times that follow from it.

use std::time::Duration;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use super::Span;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct QueueProcessorRule {
    pub activity: String,
    pub description: Option<String>,
    pub group: Option<String>,
    pub enabled: bool,
    pub node_type: String,
    pub when: When,
    /// How many items run at once on each node.
    #[serde(deserialize_with = "from_one_to::<_, 1000>")]
    pub threads: u32,
    #[serde(deserialize_with = "from_one_to::<_, 64>")]
    pub partitions: u32,
    pub ordering: Ordering,
    #[serde(deserialize_with = "from_one_to::<_, 1_000_000>")]
    pub max_attempts: u32,
    pub initial_delay: Span,
    #[serde(deserialize_with = "factor")]
    pub delay_factor: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum When {
    Immediate,
    /// Each item must say when it is to run.
    Delayed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ordering {
    Key,
}

impl Default for QueueProcessorRule {
    fn default() -> Self {
        Self {
            activity: String::new(),
            description: None,
            group: None,
            enabled: true,
            node_type: Self::DEFAULT_NODE_TYPE.to_owned(),
            when: When::Immediate,
            threads: 5,
            partitions: 20,
            ordering: Ordering::Key,
            max_attempts: 3,
            initial_delay: Span(Duration::from_secs(60)),
            delay_factor: 2.0,
        }
    }
}

impl QueueProcessorRule {
    pub const DEFAULT_NODE_TYPE: &str = "BackgroundProcessing";

    /// The default rule for an activity.
    pub fn new(activity: impl Into<String>) -> Self {
        Self { activity: activity.into(), ..Self::default() }
    }

    /// The wait after failed attempt number `attempt`, or `None` if that was the last. It is no less
    /// than the activity `asked` for, and stops growing at a day, or at `initial_delay` if that is longer.
    pub fn retry_delay(&self, attempt: u32, asked: Duration) -> Option<Duration> {
        let initial = self.initial_delay.0.as_secs_f64();
        let grown = initial * self.delay_factor.powf(f64::from(attempt.saturating_sub(1))).min(f64::MAX);
        let seconds = grown.max(asked.as_secs_f64()).min(initial.max(86_400.0));
        (attempt < self.max_attempts).then(|| Duration::from_secs_f64(seconds))
    }
}

fn from_one_to<'de, D: Deserializer<'de>, const MOST: u32>(from: D) -> Result<u32, D::Error> {
    let cure = format!("use a whole number from 1 to {MOST}");
    let number = i64::deserialize(from).map_err(|_| D::Error::custom(format!("{cure}, without quotes")))?;
    u32::try_from(number)
        .ok()
        .filter(|number| (1..=MOST).contains(number))
        .ok_or_else(|| D::Error::custom(format!("{number} is out of range: {cure}")))
}

fn factor<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    match f64::deserialize(from) {
        Ok(factor) if (1.0..=100.0).contains(&factor) => Ok(factor),
        Ok(_) => Err(D::Error::custom("use a number from 1 to 100")),
        Err(_) => Err(D::Error::custom("use a number from 1 to 100, without quotes")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds(rule: &QueueProcessorRule, attempt: u32, asked: u64) -> Option<u64> {
        rule.retry_delay(attempt, Duration::from_secs(asked)).map(|delay| delay.as_secs())
    }

    #[test]
    fn waits_double_until_the_last_attempt() {
        let rule = QueueProcessorRule { max_attempts: 4, ..Default::default() };
        assert_eq!([1, 2, 3, 4].map(|n| seconds(&rule, n, 0)), [Some(60), Some(120), Some(240), None]);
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
