//! The checker passes a right history, and fails on each way of spoiling it.

use backroom_model::RunStatus::{Failed, Missed, Succeeded};

use super::Violation::*;
use super::*;
use crate::history::{Batch, Effect, Ending};
use crate::ticks::{Run, Ticks};

const POISON: i64 = 9;

fn effects(made: &[(i64, Option<i64>)]) -> Vec<Effect> {
    made.iter().map(|&(n, previous)| Effect { n, previous }).collect()
}

fn after(spoil: impl FnOnce(&mut History)) -> Vec<Violation> {
    let batch = |processor: Processor, numbers: &[i64], ending| {
        let item =
            |&n| Item { n, key: Some(processor.name().into()), aborts: n == POISON, ..Item::default() };
        Batch { processor, items: numbers.iter().map(item).collect(), ending }
    };
    let mut history = History {
        batches: vec![
            batch(Processor::Sql, &[1, 2], Ending::Committed),
            batch(Processor::Sql, &[3], Ending::RolledBack),
            batch(Processor::Sql, &[4], Ending::Unknown),
            batch(Processor::Sql, &[5], Ending::Unknown),
            batch(Processor::Outside, &[6, 7], Ending::Committed),
            batch(Processor::Fragile, &[POISON], Ending::Committed),
        ],
        witnessed: [1, 4, 6, POISON].into(),
        effects: effects(&[(1, None), (2, Some(1)), (4, Some(2))]),
        calls: vec![6, 7],
        broken: [POISON].into(),
        processed: [(Processor::Sql, 3), (Processor::Outside, 2)].into(),
        ticks: Ticks {
            runs: (10..)
                .zip([Succeeded, Missed, Succeeded, Failed])
                .map(|(due, status)| Run { due, status, was_repeated: false })
                .collect(),
            effects: vec![10, 12],
        },
    };
    spoil(&mut history);
    check(&history)
}

#[test]
fn a_right_history_passes_even_with_repeated_calls() {
    assert_eq!(after(|_| {}), []);
    assert_eq!(after(|history| history.calls = vec![6, 6, 7, 6]), []);
}

#[test]
fn finds_lost_items() {
    assert_eq!(after(|history| history.effects = effects(&[(1, None), (4, Some(1))])), [Lost(2)]);
    assert_eq!(after(|history| history.calls = vec![6]), [Lost(7)]);
    // Its producer never learned that it had committed.
    assert_eq!(after(|history| history.effects.truncate(2)), [Lost(4)]);
}

#[test]
fn a_confirmed_commit_counts_even_if_the_database_forgot_all_of_it() {
    let forget = |history: &mut History| {
        history.witnessed.remove(&6);
        history.calls.clear();
    };
    assert_eq!(after(forget), [Lost(6), Lost(7)]);
}

#[test]
fn finds_a_doubled_effect() {
    assert_eq!(after(|history| history.effects.extend(effects(&[(2, Some(4))]))), [Doubled(2)]);
}

#[test]
fn finds_items_out_of_key_order() {
    let swapped = effects(&[(2, None), (1, Some(2)), (4, Some(2))]);
    assert_eq!(after(|history| history.effects = swapped), [OutOfOrder(1)]);
    assert_eq!(after(|history| history.calls = vec![7, 6, 7]), [OutOfOrder(6)]);
}

#[test]
fn finds_items_of_one_key_that_overlapped() {
    assert_eq!(after(|history| history.effects[1].previous = None), [OutOfOrder(2)]);
}

#[test]
fn finds_work_that_no_commit_queued() {
    for n in [3, 5, 100] {
        assert_eq!(after(|history| history.effects.extend(effects(&[(n, None)]))), [NeverCommitted(n)]);
        assert_eq!(after(|history| history.calls.push(n)), [NeverCommitted(n)]);
    }
}

#[test]
fn finds_wrongly_broken_items() {
    assert_eq!(after(|history| history.effects.extend(effects(&[(POISON, None)]))), [TwoOutcomes(POISON)]);
    assert!(after(|history| history.broken.extend([7])).contains(&InnocentBroken(7)));
}

#[test]
fn finds_a_wrong_count() {
    for counted in [2, 4] {
        let found = after(|history| history.processed.extend([(Processor::Sql, counted)]));
        assert_eq!(found, [Miscounted { processor: Processor::Sql, counted, expected: 3 }]);
    }
}

#[test]
fn finds_a_due_time_that_ran_twice() {
    assert_eq!(after(|history| history.ticks.effects.push(12)), [RanTwice(12)]);
    assert_eq!(after(|history| history.ticks.runs.push(history.ticks.runs[3])), [RanTwice(13)]);
}

#[test]
fn finds_a_run_whose_record_and_effect_disagree() {
    assert_eq!(after(|history| history.ticks.effects = vec![12]), [SuccessWithoutEffect(10)]);
    assert_eq!(after(|history| history.ticks.effects.push(13)), [EffectWithoutSuccess(13)]);
}

#[test]
fn finds_a_due_time_with_no_record() {
    for due in [10, 11] {
        assert_eq!(after(|history| history.ticks.runs.retain(|run| run.due != due)), [Unrecorded(due)]);
    }
}
