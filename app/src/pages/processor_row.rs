//! One queue processor's live row, and its switch.

use backroom_model::operations::{
    DisableQueueProcessor, EnableQueueProcessor, Operation, StartQueueProcessor,
};
use backroom_model::text::{age, thousands};
use backroom_model::{ItemState, Permission, QueueProcessor, QueueProcessorState};
use leptos::prelude::*;

use crate::live::Live;
use crate::paths;
use crate::visit::Console;
use crate::widgets::{Field, Icon, OperationForm, Sparkline, StateBadge};

/// A processor that follows the event stream.
#[derive(Clone, Copy)]
pub(super) struct LiveProcessor(Memo<Option<QueueProcessor>>);

impl LiveProcessor {
    pub fn named(name: &str) -> Self {
        let (live, name) = (Live::get(), name.to_owned());
        Self(Memo::new(move |_| live.processor(&name)))
    }

    /// One part of it, which tells its readers only when that part changes.
    pub fn part<T>(self, part: impl Fn(&QueueProcessor) -> T + Send + Sync + 'static) -> Memo<T>
    where
        T: Default + PartialEq + Send + Sync + 'static,
    {
        Memo::new(move |_| self.0.with(|processor| processor.as_ref().map(&part).unwrap_or_default()))
    }

    pub fn badge(self) -> AnyView {
        let state = self.part(|processor| Some(processor.state));
        (move || state.get().map(|state| view! { <StateBadge state /> })).into_any()
    }

    /// The button that disables it or lets it run again, for those who may.
    pub fn switch(self) -> Option<AnyView> {
        let (name, state) =
            (self.part(|processor| processor.name.clone()), self.part(|processor| Some(processor.state)));
        let choose = move || match state.get() {
            Some(QueueProcessorState::Disabled) => {
                (EnableQueueProcessor::ABOUT.name, "Enable", icondata_lu::LuPlay)
            }
            Some(QueueProcessorState::Stopped) => {
                (StartQueueProcessor::ABOUT.name, "Start", icondata_lu::LuPlay)
            }
            _ => (DisableQueueProcessor::ABOUT.name, "Disable", icondata_lu::LuPause),
        };
        let form = || {
            view! {
                <OperationForm operation=Signal::derive(move || choose().0) class="switch">
                    <Field name="processor" value=name />
                    <button hidden=move || state.get() == Some(QueueProcessorState::Dropped) aria-label=move || format!("{} {}", choose().1, name.get())>
                        {move || view! { <Icon icon=choose().2 /> {choose().1} }}
                    </button>
                </OperationForm>
            }
        };
        Console::get().may(Permission::Operate).then(|| form().into_any())
    }
}

pub(super) fn rate_text(rate: f64) -> String {
    match rate {
        ..=0.0 => "0/s".to_owned(),
        ..10.0 => format!("{:.1}/s", rate.max(0.1)),
        _ => format!("{}/s", thousands(rate.round() as u64)),
    }
}

/// What is wrong, if anything.
pub(super) fn trouble(processor: &QueueProcessor) -> Option<String> {
    let rule = &processor.rule;
    match processor.state {
        QueueProcessorState::NoNode => {
            Some(format!("No live {} node can run its activity. Items are kept.", rule.node_type))
        }
        QueueProcessorState::Paused => {
            Some("Its activity cannot be reached. It is being probed, and no attempts are used.".to_owned())
        }
        QueueProcessorState::Dropped => {
            Some("Its rule was dropped. Declare it again to run its items.".to_owned())
        }
        _ => processor.last_error.clone(),
    }
}

#[component]
pub(super) fn ProcessorHeadings() -> AnyView {
    let figures = ["Threads", "Ready", "Oldest", "Scheduled", "Blocked", "Broken", "Last 5 min"];
    view! {
        <thead>
            <tr>
                <th scope="col">"Name"</th>
                <th scope="col">"State"</th>
                {figures.map(|heading| view! { <th scope="col" class="figure">{heading}</th> })}
                <th scope="col"><span class="unseen">"Actions"</span></th>
            </tr>
        </thead>
    }
    .into_any()
}

#[component]
pub(super) fn ProcessorRow(name: String) -> AnyView {
    let (console, processor) = (Console::get(), LiveProcessor::named(&name));
    let count = |label: &'static str, state: ItemState| {
        let is_zero = processor.part(move |processor| processor.count(state) == 0);
        view! {
            <td class="figure" data-label=label>
                <a class=format!("count {}", state.as_str()) class:zero=is_zero href=console.url(&paths::items(&name, state))>
                    {processor.part(move |processor| processor.count_text(state))}
                </a>
            </td>
        }
    };
    let counts = [
        ("Ready", ItemState::Ready),
        ("Scheduled", ItemState::Scheduled),
        ("Blocked", ItemState::Blocked),
        ("Broken", ItemState::Broken),
    ];
    let [ready, scheduled, blocked, broken] = counts.map(|(label, state)| count(label, state));
    let trouble = processor.part(trouble);
    view! {
        <tr>
            <th scope="row" class="subject">
                <a href=console.url(&paths::items(&name, ItemState::Broken))>{name.clone()}</a>
                <span class="notes">
                    <span class="muted">{processor.part(|processor| processor.rule.description.clone())}</span>
                    <span class="trouble" title=trouble>{trouble}</span>
                </span>
            </th>
            <td data-label="State">{processor.badge()}</td>
            <td class="figure" data-label="Threads">{processor.part(QueueProcessor::threads_text)}</td>
            {ready}
            <td class="figure" data-label="Oldest">
                {processor.part(|processor| processor.oldest_ready_seconds.map_or_else(|| "–".to_owned(), age))}
            </td>
            {scheduled} {blocked} {broken}
            <td class="figure" data-label="Last 5 min">
                <span class="rate">
                    <Sparkline periods=processor.part(|processor| processor.recent.clone()) />
                    <span>{processor.part(|processor| rate_text(processor.rate))}</span>
                </span>
            </td>
            <td class="actions">{processor.switch()}</td>
        </tr>
    }
    .into_any()
}
