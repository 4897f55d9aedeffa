//! The promises of a job scheduler that is due every second.

use std::collections::BTreeMap;

use backroom_model::RunStatus;

use super::Violation;
use crate::ticks::Ticks;

#[derive(Clone, Copy, Default)]
struct Tally {
    records: u32,
    successes: u32,
    effects: u32,
}

pub fn check(ticks: &Ticks) -> Vec<Violation> {
    let mut tallies = BTreeMap::<i64, Tally>::new();
    for run in &ticks.runs {
        let tally = tallies.entry(run.due).or_default();
        tally.records += 1;
        tally.successes += u32::from(run.status == RunStatus::Succeeded);
    }
    ticks.effects.iter().for_each(|due| tallies.entry(*due).or_default().effects += 1);
    let (Some(first), Some(last)) = (tallies.keys().next(), tallies.keys().next_back()) else {
        return Vec::new();
    };
    let judge = |due| match tallies.get(&due).copied().unwrap_or_default() {
        Tally { effects: 2.., .. } | Tally { records: 2.., .. } => Some(Violation::RanTwice(due)),
        Tally { records: 0, .. } => Some(Violation::Unrecorded(due)),
        Tally { successes: 1, effects: 0, .. } => Some(Violation::SuccessWithoutEffect(due)),
        Tally { successes: 0, effects: 1, .. } => Some(Violation::EffectWithoutSuccess(due)),
        _ => None,
    };
    (*first..=*last).filter_map(judge).collect()
}
