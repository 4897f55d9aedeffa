//! Checking the rules of case types, service levels and calendars. Running them is another crate's job.

use std::collections::BTreeMap;

use backroom_calendar::Calendar;
use backroom_model::{
    CalendarRule, CaseTypeRule, Error, Holder, Later, ListenerRule, Milestone, PayloadPath, Result, RuleKind,
    Search, SlaRule, Stage, Step, StepAction, check_name, check_status,
};

use super::listener_rules::check_listener;
use super::rules::{check_value, suggestion};

const MOST_STEPS: usize = 1000;
const MOST_REPEATS: u32 = 100;

fn demand(is_so: bool, problem: &str) -> Result<()> {
    is_so.then_some(()).ok_or_else(|| Error::invalid(problem))
}

fn check_path(path: Option<&String>) -> Result<()> {
    path.map_or(Ok(()), |path| path.parse::<PayloadPath>().map(drop))
}

/// Returns how many times it gives.
fn check_later(later: &Later) -> Result<usize> {
    check_path(later.at_field.as_ref())?;
    Ok([later.after.is_some(), later.at.is_some(), later.at_field.is_some()]
        .into_iter()
        .filter(|is_given| *is_given)
        .count())
}

pub(crate) fn check_calendar(name: &str, rule: &CalendarRule) -> Result<()> {
    check_name(name)?;
    Calendar::new(rule).map(drop).map_err(|error| error.at(format!("calendar \"{name}\"")))
}

pub(crate) fn check_sla(name: &str, rule: &SlaRule) -> Result<()> {
    let check = || {
        demand(rule.goal.is_some() || rule.deadline.is_some(), "it needs a goal, a deadline or both")?;
        demand(
            rule.passed_deadline.is_none() || rule.deadline.is_some(),
            "passed_deadline needs a deadline",
        )?;
        demand(
            rule.ready.as_ref().map_or(Ok(1), check_later)? == 1,
            "ready takes exactly one of after, at and at_field",
        )?;
        for milestone in rule.goal.iter().chain(&rule.deadline) {
            demand(
                milestone.after.is_some() && milestone.every.is_none() && milestone.times.is_none(),
                "a goal or a deadline takes after, and not every or times",
            )?;
        }
        if let Some(Milestone { after, every, times, .. }) = &rule.passed_deadline {
            let repeats = every.is_some_and(|every| every != Default::default())
                && times.is_some_and(|times| (1..=MOST_REPEATS).contains(&times));
            demand(repeats && after.is_none(), "passed_deadline takes every, and times from 1 to 100")?;
        }
        for milestone in milestones(rule) {
            demand(milestone.urgency <= 100, "urgency is from 0 to 100")?;
            demand(
                !milestone.advance || milestone.resolve.is_none(),
                "a milestone cannot both advance and resolve",
            )?;
            milestone.reassign.iter().try_for_each(|holder| holder.text().map(drop))?;
            milestone.resolve.as_deref().map_or(Ok(()), check_status)?;
        }
        Ok(())
    };
    check_name(name)?;
    check().map_err(|error: Error| error.at(format!("sla \"{name}\"")))?;
    if rule.calendar.is_none() { check_order(name, rule, None) } else { Ok(()) }
}

/// Only its calendar says whether ten hours are more than a day.
pub(crate) fn check_order(name: &str, rule: &SlaRule, calendar: Option<&CalendarRule>) -> Result<()> {
    let calendar = calendar.map(Calendar::new).transpose()?.unwrap_or_default();
    match [&rule.goal, &rule.deadline].map(|milestone| milestone.as_ref()?.after) {
        [Some(goal), Some(deadline)] if calendar.length(goal) > calendar.length(deadline) => {
            Err(Error::invalid(format!(
                "sla \"{name}\": its goal of \"{goal}\" is after its deadline of \"{deadline}\""
            )))
        }
        _ => Ok(()),
    }
}

fn milestones(rule: &SlaRule) -> impl Iterator<Item = &Milestone> {
    [&rule.goal, &rule.deadline, &rule.passed_deadline].into_iter().flatten()
}

/// In capitals. The default is its name's letters and digits.
pub(super) fn prefix_of(name: &str, rule: &CaseTypeRule) -> String {
    let usual = || {
        Some(name.chars().filter(char::is_ascii_alphanumeric).take(12).collect())
            .filter(|letters: &String| !letters.is_empty())
    };
    rule.prefix.clone().or_else(usual).unwrap_or_else(|| "C".to_owned()).to_ascii_uppercase()
}

/// The listener that a case type's `mailbox` stands for.
pub(super) fn listener_of(name: &str, rule: &CaseTypeRule) -> Option<ListenerRule> {
    rule.mailbox.as_deref().map(|keys| ListenerRule { case_type: Some(name.to_owned()), ..keys.clone() })
}

pub(crate) fn check_case_type(name: &str, rule: &CaseTypeRule) -> Result<()> {
    let check = || {
        let prefix = prefix_of(name, rule);
        let is_plain = prefix.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-');
        demand(
            is_plain && (1..=20).contains(&prefix.len()),
            "prefix has 1 to 20 letters, digits and hyphens",
        )?;
        demand(
            rule.stage_after(None).is_some(),
            "it needs a [[case_type.NAME.stage]] that is not alternate",
        )?;
        demand(steps(rule).count() + rule.stages.len() <= MOST_STEPS, "it may have 1,000 stages and steps")?;
        for (index, stage) in rule.stages.iter().enumerate() {
            check_name(&stage.name).map_err(|error| error.at(format!("stage {}", index + 1)))?;
            demand(
                rule.stage_named(&stage.name) == Some(index),
                &format!("two stages are named \"{}\"", stage.name),
            )?;
            check_stage(rule, stage).map_err(|error| error.at(format!("stage \"{}\"", stage.name)))?;
        }
        super::case_loops::check_stages(rule)?;
        listener_of(name, rule).map_or(Ok(()), |listener| check_listener(name, &listener))
    };
    check_name(name)?;
    check().map_err(|error| error.at(format!("case type \"{name}\"")))
}

fn check_stage(rule: &CaseTypeRule, stage: &Stage) -> Result<()> {
    demand(stage.steps.is_empty() || stage.flows.is_empty(), "give steps, or flows that each have steps")?;
    stage.status.as_deref().map_or(Ok(()), check_status)?;
    for (flow, steps) in (1..).zip(stage.steps_by_flow()) {
        let flow = if stage.flows.is_empty() { String::new() } else { format!("flow {flow}, ") };
        for (place, step) in (1..).zip(steps) {
            check_step(rule, step).map_err(|error| error.at(format!("{flow}step {place}")))?;
        }
    }
    Ok(())
}

fn check_step(rule: &CaseTypeRule, step: &Step) -> Result<()> {
    let action = step.action().ok_or_else(|| {
        Error::invalid("give exactly one of assignment, approval, activity, run_in_background, create_children, wait, go_to and resolve")
    })?;
    step.when.iter().try_for_each(|condition| condition.parse::<Search>()?.conditions().map(drop))?;
    let rejection = step.on_reject.clone().unwrap_or_default();
    [&step.status, &step.resolve, &rejection.resolve]
        .into_iter()
        .flatten()
        .try_for_each(|status| check_status(status))?;
    if let Some(name) =
        step.go_to.iter().chain(&rejection.go_to).find(|name| rule.stage_named(name).is_none())
    {
        let nearest = suggestion(name, rule.stages.iter().map(|stage| &*stage.name), 0.7).unwrap_or_default();
        return Err(Error::invalid(format!("there is no stage named \"{name}\".{nearest}")));
    }
    let (holders, is_for_a_person) = (
        [&step.user, &step.user_field, &step.workbasket],
        matches!(action, StepAction::Assignment | StepAction::Approval),
    );
    demand(
        holders.into_iter().flatten().count() == usize::from(is_for_a_person),
        "an assignment or an approval, and no other step, takes exactly one of user, user_field and workbasket",
    )?;
    let is_one_way = rejection.go_to.is_some() != rejection.resolve.is_some();
    demand(
        step.on_reject.is_none() || step.approval.is_some() && is_one_way,
        "on_reject is for an approval, and takes one of go_to and resolve",
    )?;
    let takes_time = match action {
        StepAction::Assignment | StepAction::Approval => {
            demand(
                (1..=200).contains(&step.title().trim().chars().count()),
                "its name has 1 to 200 characters",
            )?;
            match &step.user_field {
                None => Holder { user: step.user.clone(), workbasket: step.workbasket.clone() }
                    .text()
                    .map(|_| true)?,
                path => check_path(path.as_ref()).map(|()| true)?,
            }
        }
        StepAction::Background(work) => {
            let is_standard = work
                .queue_processor
                .as_deref()
                .is_none_or(|name| name == backroom_model::QueueProcessorRule::STANDARD);
            demand(
                work.activity.is_some() == is_standard,
                "give an activity, or a queue_processor other than the standard one",
            )?;
            demand(check_later(&work.time())? <= 1, "give at most one of after, at and at_field")?;
            demand(
                !matches!(work.access_group.as_deref(), Some("" | "none")),
                "access_group must name a database role",
            )
            .map(|()| work.wait)?
        }
        StepAction::Children(children) => {
            check_path(children.for_each.as_ref())?;
            check_value("data", &children.data.clone().into())?;
            demand(!children.kind.is_empty(), "create_children needs a type").map(|()| false)?
        }
        StepAction::Wait(wait) => {
            demand(
                check_later(&wait.time())? + usize::from(wait.children.is_some()) == 1,
                "a wait takes exactly one of duration, until, until_field and children",
            )?;
            demand(
                wait.children.is_some() || wait.kind.is_none() && wait.status.is_none(),
                "a wait's type and status go with children",
            )
            .map(|()| true)?
        }
        StepAction::GoTo(_) | StepAction::Resolve(_) => false,
    };
    demand(takes_time || step.sla.is_none(), "it takes no time, so it can have no sla")
}

fn steps(rule: &CaseTypeRule) -> impl Iterator<Item = &Step> {
    rule.stages.iter().flat_map(Stage::steps_by_flow).flatten()
}

/// The service levels of the case, its stages and their flows.
fn outer_slas(rule: &CaseTypeRule) -> impl Iterator<Item = &String> {
    let of_stages =
        rule.stages.iter().flat_map(|stage| stage.flows.iter().map(|flow| &flow.sla).chain([&stage.sla]));
    of_stages.chain([&rule.sla]).flatten()
}

/// The types of the children that a case's milestones add.
pub(super) fn escalated_children<'a>(
    rule: &CaseTypeRule,
    slas: &'a BTreeMap<String, SlaRule>,
) -> Vec<&'a str> {
    let used = outer_slas(rule).chain(steps(rule).filter_map(|step| step.sla.as_ref()));
    used.filter_map(|name| slas.get(name))
        .flat_map(milestones)
        .filter_map(|milestone| milestone.add_child.as_deref())
        .collect()
}

type Reference = (RuleKind, String);

fn named<const COUNT: usize>(keys: [(RuleKind, Option<String>); COUNT]) -> impl Iterator<Item = Reference> {
    keys.into_iter().filter_map(|(kind, name)| Some((kind, name?)))
}

pub(super) fn references_of_type(rule: &CaseTypeRule) -> Vec<Reference> {
    let of_step = |step: &Step| {
        let (work, wait) =
            (step.run_in_background.clone().unwrap_or_default(), step.wait.clone().unwrap_or_default());
        named([
            (RuleKind::Sla, step.sla.clone()),
            (RuleKind::Activity, step.activity.clone().or(work.activity)),
            (RuleKind::QueueProcessor, work.queue_processor),
            (
                RuleKind::CaseType,
                step.create_children.as_ref().map(|children| children.kind.clone()).or(wait.kind),
            ),
            (RuleKind::Calendar, wait.calendar),
        ])
    };
    outer_slas(rule).map(|name| (RuleKind::Sla, name.clone())).chain(steps(rule).flat_map(of_step)).collect()
}

pub(super) fn references_of_sla(rule: &SlaRule) -> Vec<Reference> {
    let of_milestone = |it: &Milestone| {
        named([(RuleKind::Activity, it.activity.clone()), (RuleKind::CaseType, it.add_child.clone())])
    };
    named([(RuleKind::Calendar, rule.calendar.clone())])
        .chain(milestones(rule).flat_map(of_milestone))
        .collect()
}

/// What only several rules together can get wrong. Returns the rule to blame along with the error.
pub(crate) fn check_together(
    types: &BTreeMap<String, CaseTypeRule>,
    slas: &BTreeMap<String, SlaRule>,
    calendars: &BTreeMap<String, CalendarRule>,
) -> Result<(), (Reference, Error)> {
    for (name, rule) in slas {
        if let Some(calendar) = rule.calendar.as_ref().and_then(|name| calendars.get(name)) {
            check_order(name, rule, Some(calendar))
                .map_err(|error| ((RuleKind::Sla, name.clone()), error))?;
        }
    }
    for (name, rule) in types {
        let from_data = outer_slas(rule).find(|sla| {
            slas.get(*sla).and_then(|sla| sla.ready.as_ref()).is_some_and(|ready| ready.at_field.is_some())
        });
        let checked = match from_data {
            Some(sla) => Err(Error::invalid(format!(
                "the sla \"{sla}\" is ready at a time in the data, which only a step's can be"
            ))),
            None => super::case_loops::check_children(name, types, slas),
        };
        checked.map_err(|error| {
            ((RuleKind::CaseType, name.clone()), error.at(format!("case type \"{name}\"")))
        })?;
    }
    Ok(())
}
