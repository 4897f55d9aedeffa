//! The rule of a queue processor, and the retry times that follow from it.

use std::num::NonZeroU16;
use std::time::Duration;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use super::{Rate, Span};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct QueueProcessorRule {
    /// Empty for the standard processor alone.
    #[serde(skip_serializing_if = "String::is_empty")]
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
    /// The ceiling on a wait, unless `initial_delay` is longer.
    pub max_delay: Span,
    /// Each wait is shortened at random by up to this fraction.
    #[serde(deserialize_with = "fraction")]
    pub jitter: f64,
    /// How long an item may keep coming back later, or waiting for a lock, before it breaks.
    pub max_wait: Span,
    pub on_failure: OnFailure,
    /// How many items run at once in the whole cluster.
    pub max_concurrency: Option<NonZeroU16>,
    /// How often an attempt starts in the whole cluster.
    pub rate_limit: Option<Rate>,
    pub pause_on_outage: bool,
    /// The database role that an activity's transaction runs as, unless its item chooses another.
    pub access_group: Option<String>,
    /// Those that an item may choose.
    pub access_groups: Vec<String>,
    /// About how many processed items are remembered, and for how long.
    pub history_items: u32,
    pub history_age: Span,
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
    /// One item of each partition at a time, in the whole cluster.
    Partition,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OnFailure {
    /// Later items of a key wait for one that is retrying or broken.
    Block,
    Continue,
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
            max_delay: Span(Duration::from_secs(86_400)),
            jitter: 0.0,
            max_wait: Span(Duration::from_secs(86_400)),
            on_failure: OnFailure::Block,
            max_concurrency: None,
            rate_limit: None,
            pause_on_outage: false,
            access_group: None,
            access_groups: Vec::new(),
            history_items: 100_000,
            history_age: Span(Duration::from_secs(86_400)),
        }
    }
}

impl QueueProcessorRule {
    /// The processor that always exists, and whose items name their own activities.
    pub const STANDARD: &str = "standard";
    pub const DEFAULT_NODE_TYPE: &str = "BackgroundProcessing";

    /// The default rule for an activity.
    pub fn new(activity: impl Into<String>) -> Self {
        Self { activity: activity.into(), ..Self::default() }
    }

    /// The wait after failed attempt number `attempt`, or `None` if that was the last. Up to the
    /// ceiling, it is no less than the activity `asked` for. `chance` is a random number from 0 to 1.
    pub fn retry_delay(&self, attempt: u32, asked: Duration, chance: f64) -> Option<Duration> {
        let initial = self.initial_delay.0.as_secs_f64();
        let ceiling = initial.max(self.max_delay.0.as_secs_f64());
        let grown = initial * self.delay_factor.powf(f64::from(attempt.saturating_sub(1))).min(f64::MAX);
        let seconds =
            (grown.min(ceiling) * (1.0 - self.jitter * chance)).max(asked.as_secs_f64().min(ceiling));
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
    between(1.0, 100.0, from)
}

fn fraction<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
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

    fn seconds(rule: &QueueProcessorRule, attempt: u32, asked: u64) -> Option<u64> {
        rule.retry_delay(attempt, Duration::from_secs(asked), 0.5).map(|delay| delay.as_secs())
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
