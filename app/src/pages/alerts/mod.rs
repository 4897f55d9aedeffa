//! Alerts: those that are open or have cleared, when they are raised, and where they are sent.

mod channels;
mod thresholds;

use backroom_model::operations::ListAlerts;
use backroom_model::{Alert, AlertKind, ItemState, RuleKind};
use leptos::prelude::*;

use super::Place;
use crate::address::Address;
use crate::load::load;
use crate::paths;
use crate::widgets::*;

pub(crate) fn alerts(Place { tab, .. }: Place) -> Option<Vec<AnyView>> {
    let content = match tab.as_str() {
        "" => list(false),
        "cleared" => list(true),
        "thresholds" => thresholds::thresholds(),
        "channels" => channels::channels(),
        _ => return None,
    };
    let pages =
        [("", "Open"), ("cleared", "Cleared"), ("thresholds", "Thresholds"), ("channels", "Channels")];
    Some(vec![page_header("Alerts", Vec::new(), Vec::new()), area_tabs(paths::ALERTS, &tab, &pages), content])
}

fn list(cleared: bool) -> AnyView {
    let address = Address::get();
    load(
        move || ListAlerts { cleared, cursor: address.field("cursor"), limit: Some(50) },
        2,
        move |page| match (page.items.is_empty(), cleared) {
            (true, false) => empty(
                "No alert is open",
                "An alert opens by itself when a threshold is passed, says what to do, and clears by itself.",
                "",
            ),
            (true, true) => {
                empty("No alert has cleared", "One that has cleared is kept here for a month.", "")
            }
            _ => group(
                "stack steady",
                page.items.into_iter().map(alert_callout).chain([pager("cursor", page.next)]).collect(),
            ),
        },
    )
}

pub(super) fn alert_callout(alert: Alert) -> AnyView {
    let name = alert.rule.as_deref().unwrap_or_default();
    let (tone, way) = match (alert.kind, alert.about) {
        (AlertKind::LostNode | AlertKind::NoNode | AlertKind::NoSchedulerNode, _) => {
            (Tone::Bad, Some(("See the nodes", paths::NODES.to_owned())))
        }
        (AlertKind::NewCause, Some(cause)) => (Tone::Bad, Some(("Mend them", paths::cause(name, cause)))),
        (AlertKind::NewCause | AlertKind::RisingBroken, _) => {
            (Tone::Bad, Some(("See the causes", paths::items(name, ItemState::Broken))))
        }
        (AlertKind::SlowItem, Some(id)) => (Tone::Warn, Some(("See the item", paths::item(name, id)))),
        (AlertKind::FailedRun, _) => (Tone::Bad, Some(("See the runs", paths::scheduler(name)))),
        (AlertKind::SlowRun, Some(id)) => {
            (Tone::Warn, Some(("See the run", paths::work(RuleKind::JobScheduler, name, id))))
        }
        (AlertKind::SlowRun | AlertKind::LateRun, _) => {
            (Tone::Warn, Some(("See the runs", paths::scheduler(name))))
        }
        (AlertKind::FailingListener, _) => (Tone::Bad, Some(("See the listener", paths::listener(name)))),
        (AlertKind::SilentListener, _) => (Tone::Warn, Some(("See the listener", paths::listener(name)))),
        (AlertKind::SetAside, _) => (Tone::Bad, Some(("Mend them", paths::set_aside(name)))),
        (AlertKind::OldTransaction, _) => (Tone::Warn, None),
        (kind, _) => (
            if kind == AlertKind::Outage { Tone::Bad } else { Tone::Warn },
            Some(("See the data flow", paths::processor(name))),
        ),
    };
    let way =
        way.filter(|(_, path)| alert.cleared_at.is_none() && *path != Address::get().path.get_untracked());
    let button = way.map(|(text, path)| label(icondata_lu::LuArrowRight, text).leads_to(&path));
    let mut details = vec![plain(format!("{}, raised ", alert.kind.words().0)), time(alert.raised_at)];
    match alert.cleared_at {
        Some(at) => details.extend([plain(", cleared "), time(at)]),
        None => details.push(plain(format!(". {}", alert.advice))),
    }
    callout(
        if alert.cleared_at.is_some() { Tone::Plain } else { tone },
        alert.message,
        details.into_any(),
        button.into_iter().collect(),
    )
}
