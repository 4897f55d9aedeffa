//! How this node is to run each processor, given the rules in force and the activities that it has.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use backroom_model::{ActivityRule, Error, QueueProcessorRule, Result};
use serde::Deserialize;
use serde_json::Value;

use super::builder::Settings;
use crate::activity::Activity;
use crate::flow::{BY_RULE, Plan};
use crate::store::rules::InForce;

const USUAL_TIMEOUT: Duration = Duration::from_secs(15 * 60);

/// `None` when the processor is switched off, is for other nodes, or needs an activity that this one lacks.
pub(super) fn plan(
    processor: &InForce,
    activities: &HashMap<String, Value>,
    settings: &Settings,
) -> Result<Option<Plan>> {
    let rule = QueueProcessorRule::deserialize(&processor.rule).map_err(Error::internal)?;
    if processor.is_halted || !rule.enabled || !settings.node_types.contains(&rule.node_type) {
        return Ok(None);
    }
    let watch = processor.watch.as_ref().map(|watch| watch.0.clone());
    let plan_for = |name: &str, activity: &Value| {
        let declared = ActivityRule::deserialize(activity).map_err(Error::internal)?;
        Ok(Plan {
            rule: rule.clone(),
            activity: Activity::new(&declared, settings.functions.get(name), settings.commands.get(name))?,
            timeout: declared.timeout.map_or(USUAL_TIMEOUT, |span| span.0),
            lock: declared.lock,
            watch: watch.clone(),
            named: HashMap::new(),
        })
    };
    if let Some(activity) = activities.get(&rule.activity) {
        return plan_for(&rule.activity, activity).map(|plan| plan.activity.is_some().then_some(plan));
    }
    // The rules changed between the two reads, and will be read again.
    if !rule.activity.is_empty() {
        return Ok(None);
    }
    let mut named = HashMap::new();
    for (name, activity) in activities {
        let plan = Arc::new(plan_for(name, activity)?);
        if activity["allow_by_name"] == true {
            named.insert(name.clone(), plan.clone());
        }
        named.insert(format!("{BY_RULE}{name}"), plan);
    }
    Ok(Some(Plan { rule, activity: None, timeout: USUAL_TIMEOUT, lock: None, watch, named }))
}
