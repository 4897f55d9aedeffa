//! Finding life cycles that would go round for ever without waiting for a person, a time or a child.

use std::collections::{BTreeMap, BTreeSet};

use backroom_model::{CaseTypeRule, Error, Result, SlaRule, Step, StepAction};

fn waits(step: &Step) -> bool {
    match step.action() {
        Some(StepAction::Assignment | StepAction::Approval) => true,
        Some(StepAction::Wait(wait)) => wait.duration != Some(Default::default()),
        Some(StepAction::Background(work)) => {
            work.wait && work.after.is_some_and(|after| after != Default::default())
        }
        _ => false,
    }
}

/// The steps that a stage can run before anything waits, and whether it can then end by itself.
fn at_once(rule: &CaseTypeRule, stage: usize) -> (Vec<&Step>, bool) {
    let (mut reached, mut ends) = (Vec::new(), true);
    for steps in rule.stages[stage].steps_by_flow() {
        let stop = steps.iter().position(|step| {
            waits(step) || step.when.is_none() && (step.go_to.is_some() || step.resolve.is_some())
        });
        reached.extend(&steps[..stop.map_or(steps.len(), |stop| stop + 1)]);
        ends &= stop.is_none();
    }
    (reached, ends)
}

/// Whether following `next` from `start` can lead back to it.
fn returns<T: Copy + Ord>(start: T, next: impl Fn(T) -> Vec<T>) -> bool {
    let (mut seen, mut ahead) = (BTreeSet::new(), next(start));
    while let Some(reached) = ahead.pop() {
        if seen.insert(reached) {
            ahead.extend(next(reached));
        }
    }
    seen.contains(&start)
}

pub(super) fn check_stages(rule: &CaseTypeRule) -> Result<()> {
    let next = |stage: usize| {
        let (steps, ends) = at_once(rule, stage);
        steps
            .iter()
            .filter_map(|step| rule.stage_named(step.go_to.as_deref()?))
            .chain(rule.stage_after(Some(stage)).filter(|_| ends))
            .collect()
    };
    let successors: Vec<Vec<usize>> = (0..rule.stages.len()).map(next).collect();
    match (0..rule.stages.len()).find(|stage| returns(*stage, |stage| successors[stage].clone())) {
        Some(stage) => Err(Error::invalid(format!(
            "the stage \"{}\" can lead back to itself without ever waiting. Put an assignment, an approval or a wait in the loop",
            rule.stages[stage].name
        ))),
        None => Ok(()),
    }
}

/// A child that is made for each element of a list, or on a condition, has a way to end.
pub(super) fn check_children(
    name: &str,
    types: &BTreeMap<String, CaseTypeRule>,
    slas: &BTreeMap<String, SlaRule>,
) -> Result<()> {
    let children = |name: &str| {
        let Some(rule) = types.get(name) else { return Vec::new() };
        let stages = std::iter::successors(rule.stage_after(None), |stage| {
            rule.stage_after(Some(*stage)).filter(|_| at_once(rule, *stage).1)
        });
        let steps = stages.flat_map(|stage| at_once(rule, stage).0).filter(|step| step.when.is_none());
        steps
            .filter_map(|step| step.create_children.as_ref())
            .filter(|children| children.for_each.is_none())
            .map(|children| &*children.kind)
            .chain(super::case_rules::escalated_children(rule, slas))
            .collect()
    };
    match returns(name, children) {
        true => Err(Error::invalid(
            "each of its cases would create another, without ever waiting for a person. Give create_children a condition, or add_child another type",
        )),
        false => Ok(()),
    }
}
