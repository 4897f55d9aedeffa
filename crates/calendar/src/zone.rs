//! Time zones, and turning times on a local clock into instants.

use std::sync::LazyLock;

use backroom_model::{Error, Result, text};
use chrono::{DateTime, FixedOffset, NaiveDateTime, TimeDelta, Utc};
use jiff::Timestamp;
use jiff::tz::{TimeZone, TimeZoneDatabase};

use crate::Due;

/// Never the machine's own files, even if another crate has turned those on.
static ZONES: LazyLock<TimeZoneDatabase> = LazyLock::new(TimeZoneDatabase::bundled);
const SECOND: TimeDelta = TimeDelta::seconds(1);

#[derive(Clone, Debug)]
pub struct Zone(TimeZone);

impl Zone {
    /// It takes any letter case, and spaces for underscores.
    pub fn named(name: &str) -> Result<Self> {
        let name = text::cut(name.trim(), 60).replace(' ', "_");
        let found = ZONES.get(&name).ok().filter(|zone| zone.iana_name().is_some());
        found.map(Self).ok_or_else(|| {
            let given = name.to_lowercase();
            let likeness = |known: &str| {
                let (whole, city) =
                    (known.to_lowercase(), known.rsplit('/').next().unwrap_or(known).to_lowercase());
                strsim::normalized_damerau_levenshtein(&given, &whole)
                    .max(strsim::normalized_damerau_levenshtein(&given, &city))
            };
            let names = ZONES.available().map(|known| (likeness(known.as_str()), known.to_string()));
            let cure = match names.max_by(|a, b| a.0.total_cmp(&b.0)) {
                // Abbreviations that look alike, as PST and MST do, are hours apart.
                Some((0.6.., nearest)) if nearest.contains('/') => format!("Did you mean \"{nearest}\"?"),
                _ => "Use a name such as \"Europe/Paris\" or \"UTC\".".to_owned(),
            };
            Error::invalid(format!("there is no zone named \"{name}\". {cure}"))
        })
    }

    pub fn name(&self) -> &str {
        self.0.iana_name().unwrap_or("UTC")
    }

    pub fn local(&self, at: DateTime<Utc>) -> DateTime<FixedOffset> {
        FixedOffset::east_opt(self.offset(at).num_seconds() as i32)
            .map_or(at.fixed_offset(), |offset| at.with_timezone(&offset))
    }

    fn offset(&self, at: DateTime<Utc>) -> TimeDelta {
        TimeDelta::seconds(self.0.to_offset(timestamp(at)).seconds().into())
    }

    /// The first instant from `from` on at which the clock shows a time that `first_from` gives.
    ///
    /// If the times are `fixed`, one that the clock skips is moved on by the length of the gap, and one
    /// that it repeats counts once. Otherwise they go by whatever the clock shows.
    pub(crate) fn first(
        &self,
        mut from: DateTime<Utc>,
        is_fixed: bool,
        first_from: impl Fn(NaiveDateTime) -> Option<NaiveDateTime>,
    ) -> Option<Due> {
        let instant = |transition: jiff::tz::TimeZoneTransition<'_>| {
            DateTime::from_timestamp_secs(transition.timestamp().as_second())
        };
        let by_offset = |from: DateTime<Utc>, offset: TimeDelta| {
            Some(first_from(from.naive_utc() + offset)?.and_utc() - offset)
        };
        // Each round is a stretch of time with one offset.
        loop {
            let offset = self.offset(from);
            let start = self
                .0
                .preceding(timestamp(from + SECOND))
                .next()
                .and_then(instant)
                .filter(|_| is_fixed)
                .unwrap_or(from);
            let jump = if is_fixed { offset - self.offset(start - SECOND) } else { TimeDelta::zero() };
            let moved = (from < start + jump)
                .then(|| by_offset(from, offset - jump))
                .flatten()
                .filter(|at| *at < start + jump);
            let usual = by_offset(from.max(start - jump), offset);
            let end = self.0.following(timestamp(from)).next().and_then(instant);
            match (moved, usual, end) {
                (Some(at), usual, _) if usual.is_none_or(|usual| at < usual) => {
                    return Some(Due { at, is_moved: true });
                }
                (_, Some(at), Some(end)) if at >= end => from = end,
                // A clock that is set back may yet show such a time again.
                (_, None, Some(end)) if !is_fixed && end - from < TimeDelta::days(1) => from = end,
                (_, usual, _) => return usual.map(|at| Due { at, is_moved: false }),
            }
        }
    }
}

fn timestamp(at: DateTime<Utc>) -> Timestamp {
    Timestamp::from_second(at.timestamp()).unwrap_or(if at.timestamp() < 0 {
        Timestamp::MIN
    } else {
        Timestamp::MAX
    })
}
