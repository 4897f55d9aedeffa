//! What surrounds every page of a signed-in user: navigation, the live mark and notices.

use backroom_model::Overview;
use backroom_model::text::thousands;
use leptos::prelude::*;

use crate::address::Address;
use crate::live::Live;
use crate::visit::Console;
use crate::widgets::{Brand, Icon, NoticeBar};
use crate::{Outline, keys, paths};

pub(crate) struct Area {
    pub label: &'static str,
    /// It follows `g`.
    pub key: &'static str,
    icon: icondata_core::Icon,
    /// Its own page's path, then how those of its other pages start.
    pub paths: &'static [&'static str],
    /// What of it needs a person.
    trouble: fn(&Overview) -> u64,
}

const fn area(
    label: &'static str,
    key: &'static str,
    icon: icondata_core::Icon,
    paths: &'static [&'static str],
) -> Area {
    Area { label, key, icon, paths, trouble: |_| 0 }
}

pub(crate) static AREAS: [Area; 10] = [
    area("Overview", "o", icondata_lu::LuLayoutDashboard, &[paths::OVERVIEW]),
    area(
        "Queue processors",
        "q",
        icondata_lu::LuLayers,
        &[paths::QUEUE_PROCESSORS, paths::NEW_QUEUE_PROCESSOR],
    ),
    Area {
        trouble: |overview| overview.queue_processors.items.iter().map(|processor| processor.broken).sum(),
        ..area("Broken items", "b", icondata_lu::LuWrench, &[paths::BROKEN_ITEMS])
    },
    Area {
        trouble: |overview| overview.failing_schedulers,
        ..area(
            "Job schedulers",
            "j",
            icondata_lu::LuCalendarClock,
            &[paths::JOB_SCHEDULERS, paths::NEW_JOB_SCHEDULER, paths::SCHEDULE_TIMELINE],
        )
    },
    Area {
        trouble: |overview| overview.troubled_listeners,
        ..area("Listeners", "l", icondata_lu::LuInbox, &[paths::LISTENERS, paths::NEW_LISTENER])
    },
    Area {
        trouble: |overview| overview.late_clocks,
        ..area(
            "Cases",
            "c",
            icondata_lu::LuBriefcase,
            &[paths::CASES, paths::NEW_CASE, paths::WORK, paths::SERVICE_LEVELS],
        )
    },
    area("Nodes", "n", icondata_lu::LuServer, &[paths::NODES]),
    area("Trace", "t", icondata_lu::LuActivity, &[paths::TRACES]),
    Area {
        trouble: |overview| overview.open_alerts,
        ..area("Alerts", "a", icondata_lu::LuBell, &[paths::ALERTS])
    },
    area("Administration", "s", icondata_lu::LuSettings, &[paths::ADMINISTRATION]),
];

fn area_link(area: &'static Area) -> AnyView {
    let (address, live) = (Address::get(), Live::get());
    let trouble = Memo::new(move |_| live.overview.with(area.trouble));
    let is_current = move || area.paths.iter().any(|start| address.path.read().starts_with(start));
    view! {
        <a href=Console::get().url(area.paths[0]) aria-current=move || is_current().then_some("true")>
            <Icon icon=area.icon />
            {area.label}
            " "
            <span class="pill" hidden=move || trouble.get() == 0>{move || thousands(trouble.get())}</span>
        </a>
    }
    .into_any()
}

fn added_link(area: Outline) -> AnyView {
    let is_current = area.has(&Address::get().path.get_untracked());
    view! {
        <a href=Console::get().url(&area.path) rel="external" aria-current=is_current.then_some("true")>
            <Icon icon=icondata_lu::LuAppWindow />
            {area.label.clone()}
        </a>
    }
    .into_any()
}

#[component]
pub(crate) fn Frame(children: Children) -> AnyView {
    let (console, live) = (Console::get(), Live::get());
    keys::listen();
    let first_address = console.url(&untrack(|| Address::get().with(&[])));
    let is_connected = Memo::new(move |_| live.is_connected());
    let user = console.actor.get_value().map(|actor| {
        view! {
            <span class="user">
                <strong>{actor.name}</strong>
                <span class="muted">{actor.role.as_str()}</span>
            </span>
        }
    });
    view! {
        <div class="frame">
            <header class="sidebar">
                <a class="skip" href="#main" rel="external">"Skip to the page"</a>
                <Brand />
                <nav aria-label="Areas">{AREAS.iter().map(area_link).chain(console.applications.get_value().into_iter().map(added_link)).collect_view()}</nav>
                <div class="sidebar-foot">
                    <span class="connection" class:lost=move || !is_connected.get() role="status">
                        {move || match (console.is_hydrated.get(), is_connected.get()) {
                            (false, _) => "Not live".to_owned(),
                            (true, true) => "Live".to_owned(),
                            (true, false) => format!("Reconnecting. As of {} UTC", live.as_of().to_rfc3339().get(11..19).unwrap_or_default()),
                        }}
                    </span>
                    <keys::Help />
                    <form method="post" action=console.url(paths::SIGN_OUT)>
                        {user}
                        <button class="quiet" aria-label="Sign out" title="Sign out">
                            <Icon icon=icondata_lu::LuLogOut />
                        </button>
                    </form>
                </div>
            </header>
            <main id="main" tabindex="-1" data-address=first_address>{children()}</main>
            <NoticeBar />
        </div>
    }
    .into_any()
}
