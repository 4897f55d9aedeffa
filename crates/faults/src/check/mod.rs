//! The promises, as a pure function of a history. Items are named by their `n`, and runs by their due time.

mod due_times;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use crate::history::History;
use crate::work::{Item, Processor};

#[derive(Debug, PartialEq)]
pub enum Violation {
    /// It was committed, and neither took effect nor broke.
    Lost(i64),
    /// Its database effect happened more than once.
    Doubled(i64),
    /// It ran after a later item of its key, or before the one ahead of it had committed.
    OutOfOrder(i64),
    /// It ran or broke, though no committed transaction queued it.
    NeverCommitted(i64),
    /// It broke, and yet its database effect stayed.
    TwoOutcomes(i64),
    /// It broke, though it did nothing wrong.
    InnocentBroken(i64),
    Miscounted {
        processor: Processor,
        counted: u64,
        expected: u64,
    },
    /// This due time has two database effects, or two records.
    RanTwice(i64),
    /// It has no record, not even as skipped or missed.
    Unrecorded(i64),
    SuccessWithoutEffect(i64),
    EffectWithoutSuccess(i64),
}

type Committed<'a> = BTreeMap<i64, (Processor, &'a Item)>;

pub fn check(history: &History) -> Vec<Violation> {
    let committed: Committed = (history.batches.iter().filter(|batch| history.is_committed(batch)))
        .flat_map(|batch| batch.items.iter().map(|item| (item.n, (batch.processor, item))))
        .collect();
    let mut violations = outcomes(history, &committed);
    violations.extend(order(history, &committed).into_iter().map(Violation::OutOfOrder));
    violations.extend(counts(history, &committed));
    violations.extend(due_times::check(&history.ticks));
    violations
}

fn outcomes(history: &History, committed: &Committed) -> Vec<Violation> {
    let (mut violations, mut effects) = (Vec::new(), BTreeSet::new());
    for effect in &history.effects {
        if !effects.insert(effect.n) {
            violations.push(Violation::Doubled(effect.n));
        }
    }
    let seen: BTreeSet<i64> = effects.iter().chain(&history.calls).chain(&history.broken).copied().collect();
    violations.extend(committed.keys().filter(|n| !seen.contains(n)).map(|n| Violation::Lost(*n)));
    violations
        .extend(seen.iter().filter(|n| !committed.contains_key(n)).map(|n| Violation::NeverCommitted(*n)));
    violations.extend(history.broken.intersection(&effects).map(|n| Violation::TwoOutcomes(*n)));
    let is_innocent = |n: &&i64| committed.get(n).is_some_and(|(_, item)| !item.aborts);
    violations.extend(history.broken.iter().filter(is_innocent).map(|n| Violation::InnocentBroken(*n)));
    violations
}

/// Only an item's first run counts: a call may be repeated, even late, and an effect that is
/// repeated has been reported already.
fn order(history: &History, committed: &Committed) -> Vec<i64> {
    let effects = history.effects.iter().map(|effect| (effect.n, Some(effect.previous)));
    let calls = history.calls.iter().map(|n| (*n, None));
    let (mut latest, mut seen, mut late) = (BTreeMap::new(), BTreeSet::new(), Vec::new());
    for (n, saw) in effects.chain(calls).filter(|(n, _)| seen.insert(*n)) {
        let Some(key) = committed.get(&n).and_then(|(_, item)| item.key.as_deref()) else { continue };
        let ahead = latest.get(key).copied();
        if ahead > Some(n) || saw.is_some_and(|saw| saw != ahead) {
            late.push(n);
        }
        latest.insert(key, ahead.map_or(n, |ahead| n.max(ahead)));
    }
    late
}

fn counts(history: &History, committed: &Committed) -> Vec<Violation> {
    let miscount = |processor| {
        let ended =
            committed.values().filter(|(of, item)| *of == processor && !history.broken.contains(&item.n));
        let (counted, expected) =
            (history.processed.get(&processor).copied().unwrap_or(0), ended.count() as u64);
        (counted != expected).then_some(Violation::Miscounted { processor, counted, expected })
    };
    Processor::ALL.into_iter().filter_map(miscount).collect()
}
