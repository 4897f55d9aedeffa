//! What a run prints.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use backroom_model::RunStatus;

use crate::check::Violation;
use crate::faults::Fault;
use crate::history::{Ending, History};

/// How long work took to resume after each strike.
#[derive(Default)]
pub struct Times(BTreeMap<Fault, Vec<Duration>>);

impl Times {
    pub fn add(&mut self, at: Duration, fault: Fault, took: Duration) {
        println!("{:>5} s  {:<22} resumed in {:.1} s", at.as_secs(), fault.name(), took.as_secs_f64());
        self.0.entry(fault).or_default().push(took);
    }

    pub fn print(self) {
        println!("\n{:<22}{:>6}{:>9}{:>9}{:>8}", "Seconds to resume", "times", "median", "longest", "target");
        for (fault, mut times) in self.0 {
            times.sort();
            let (median, longest) = (times[times.len() / 2], times[times.len() - 1]);
            let target = fault.target().map_or("-".to_owned(), |target| target.as_secs().to_string());
            let verdict = if fault.target().is_some_and(|target| longest > target) { "  missed" } else { "" };
            let (name, median, longest) = (fault.name(), median.as_secs_f64(), longest.as_secs_f64());
            println!("{name:<22}{:>6}{median:>9.1}{longest:>9.1}{target:>8}{verdict}", times.len());
        }
    }
}

pub fn print_totals(history: &History, violations: &[Violation]) {
    let ended = |ending| history.batches.iter().filter(move |batch| batch.ending == ending);
    println!(
        "\nTransactions: {} committed, {} rolled back, {} unconfirmed (of which {} landed)",
        ended(Ending::Committed).count(),
        ended(Ending::RolledBack).count(),
        ended(Ending::Unknown).count(),
        ended(Ending::Unknown).filter(|batch| history.is_committed(batch)).count(),
    );
    println!(
        "Items: {} processed, {} broken, {} outside calls repeated",
        history.processed.values().sum::<u64>(),
        history.broken.len(),
        history.calls.len() - BTreeSet::from_iter(&history.calls).len(),
    );
    let runs = &history.ticks.runs;
    let statuses = RunStatus::ALL.into_iter().filter_map(|status| {
        let count = runs.iter().filter(|run| run.status == status).count();
        (count > 0).then(|| format!("{count} {}", status.as_str()))
    });
    println!(
        "Due times: {} ({}), of which {} were started again",
        runs.len(),
        Vec::from_iter(statuses).join(", "),
        runs.iter().filter(|run| run.was_repeated).count(),
    );
    let count = |is_kind: fn(&Violation) -> bool| violations.iter().filter(|found| is_kind(found)).count();
    let lost = count(|found| matches!(found, Violation::Lost(_)));
    let doubled = count(|found| matches!(found, Violation::Doubled(_)));
    let late = count(|found| matches!(found, Violation::OutOfOrder(_)));
    let twice = count(|found| matches!(found, Violation::RanTwice(_)));
    let unrecorded = count(|found| matches!(found, Violation::Unrecorded(_)));
    let at_odds = count(|found| {
        matches!(found, Violation::SuccessWithoutEffect(_) | Violation::EffectWithoutSuccess(_))
    });
    println!(
        "{twice} due times run twice, {unrecorded} with no record, {at_odds} whose record and effect disagree"
    );
    let other = violations.len() - lost - doubled - late - twice - unrecorded - at_odds;
    println!(
        "{lost} lost, {doubled} doubled database effects, {late} out of key order, {other} other violations"
    );
}
