//! The landing page: totals, and a live row for each queue processor.

use backroom_model::text::{counted, thousands};
use backroom_model::{ItemState, QueueProcessor, QueueProcessorState};
use leptos::prelude::*;
use leptos_router::NavigateOptions;
use leptos_router::hooks::{use_navigate, use_query_map};

use super::processor_row::{ProcessorHeadings, ProcessorRow, rate_text};
use crate::live::Live;
use crate::paths;
use crate::visit::Console;
use crate::widgets::{Empty, Icon, PageHeader, Tile};

const FIRST_RULES: &str = "[activity.record-order]
sql = \"insert into orders (data) values ($1)\"

[queue_processor.orders]
activity = \"record-order\"";

pub(crate) fn queue_processors() -> AnyView {
    let (live, query, navigate) = (Live::get(), use_query_map(), use_navigate());
    let filter = Memo::new(move |_| query.with(|query| query.get("filter").unwrap_or_default()));
    let set_filter = move |text: String| {
        let path = format!("{}?filter={}", paths::QUEUE_PROCESSORS, paths::escape(&text));
        navigate(&path, NavigateOptions { replace: true, scroll: false, ..Default::default() });
    };
    let has_none = Memo::new(move |_| live.total(|_| 1) <= 1);
    view! {
        <PageHeader title="Queue processors">
            <form class="filter" role="search">
                <Icon icon=icondata_lu::LuSearch />
                <input type="search" name="filter" aria-label="Filter" placeholder="Filter" value=filter prop:value=filter
                    on:input:target=move |event| set_filter(event.target().value()) />
            </form>
        </PageHeader>
        {tiles()}
        {table(filter)}
        <Show when=move || has_none.get()>
            <Empty title="No queue processors of your own yet">
                <p>"Declare one in a rules file:"</p>
                <pre>{FIRST_RULES}</pre>
                <p>"Then run " <code>"backroom apply rules.toml"</code> ". It appears here at once."</p>
            </Empty>
        </Show>
    }
    .into_any()
}

fn tiles() -> AnyView {
    let (console, live) = (Console::get(), Live::get());
    let all = console.url(paths::QUEUE_PROCESSORS);
    let in_state =
        move |state: QueueProcessorState| live.total(|processor| u64::from(processor.state == state));
    let states = move || {
        let states = QueueProcessorState::ALL;
        let part = |state| format!("{} {}", thousands(in_state(state)), state.label().to_lowercase());
        states.into_iter().filter(|state| in_state(*state) > 0).map(part).collect::<Vec<_>>().join(", ")
    };
    let item_tile = |label: &'static str, state: ItemState| {
        let total = move || live.total(|processor| processor.count(state));
        let is_estimate = move || live.total(|processor| u64::from(processor.is_estimate(state))) > 0;
        let note = move || match live.total(|processor| u64::from(processor.count(state) > 0)) {
            0 => "none".to_owned(),
            processors => format!("in {}", counted(processors, "processor")),
        };
        view! {
            <Tile label href=format!("{all}?filter=is:{}", state.as_str())
                value=Signal::derive(move || format!("{}{}", if is_estimate() { "~" } else { "" }, thousands(total())))
                note=Signal::derive(note) is_bad=Signal::derive(move || state == ItemState::Broken && total() > 0) />
        }
    };
    let rate =
        move || rate_text(live.page.with(|page| page.items.iter().map(|processor| processor.rate).sum()));
    let processed =
        move || format!("{} processed in all", thousands(live.total(|processor| processor.processed)));
    view! {
        <div class="tiles">
            <Tile label="Queue processors" href=all.clone() value=Signal::derive(move || thousands(live.total(|_| 1))) note=Signal::derive(states) />
            {item_tile("Broken items", ItemState::Broken)}
            {item_tile("Ready items", ItemState::Ready)}
            <Tile label="Rate" href=format!("{all}?filter=is:busy") value=Signal::derive(rate) note=Signal::derive(processed) />
        </div>
    }
    .into_any()
}

fn table(filter: Memo<String>) -> AnyView {
    let live = Live::get();
    // Which rows match is settled when the filter or the set of processors changes, so none jumps.
    let total = Memo::new(move |_| live.total(|_| 1));
    let names = Memo::new(move |_| {
        // Reading it, unlike tracking it, makes it follow the figures.
        total.get();
        let filter = filter.get().to_lowercase();
        live.page.with_untracked(|page| {
            let matching = page.items.iter().filter(|processor| matches(processor, &filter));
            matching.map(|processor| processor.name.clone()).collect::<Vec<_>>()
        })
    });
    view! {
        <div class="card">
            <table class="processors">
                <ProcessorHeadings />
                <tbody>
                    <For each=move || names.get() key=String::clone let:name>
                        <ProcessorRow name />
                    </For>
                </tbody>
            </table>
            <Show when=move || names.with(Vec::is_empty)>
                <Empty title="Nothing matches the filter">
                    <p>"It takes words, and " <code>"is:broken"</code> ", " <code>"is:ready"</code> " or " <code>"is:busy"</code> "."</p>
                </Empty>
            </Show>
            <Show when=move || live.page.with(|page| page.next.is_some())>
                <p class="pager muted">"These are the first 1,000. The API and the command line list them all."</p>
            </Show>
        </div>
    }
    .into_any()
}

/// Whether a processor meets every word of a filter that is in lower case.
fn matches(processor: &QueueProcessor, filter: &str) -> bool {
    let rule = &processor.rule;
    let texts = [
        Some(&*processor.name),
        rule.description.as_deref(),
        rule.group.as_deref(),
        Some(processor.state.label()),
    ];
    filter.split_whitespace().all(|word| match word.strip_prefix("is:") {
        Some("busy") => processor.rate > 0.0 || processor.busy_threads > 0,
        Some(state) => ItemState::named(state).is_some_and(|state| processor.count(state) > 0),
        None => texts.iter().flatten().any(|text| text.to_lowercase().contains(word)),
    })
}
