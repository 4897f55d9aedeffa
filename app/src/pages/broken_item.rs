//! One broken item: why it broke, its payload, and the means to mend it.

use backroom_model::operations::{EditBrokenItem, GetBrokenItem, Operation};
use backroom_model::text::{counted, cut};
use backroom_model::{BrokenItem, ErrorKind, FailedAttempt, Item, ItemState, Payload, Permission};
use leptos::prelude::*;

use super::mending::{REMOVAL, REMOVE, REQUEUE};
use crate::visit::Console;
use crate::widgets::{
    Confirm, Empty, Field, Icon, JsonView, OperationForm, PageHeader, Problem, TextArea, Time, for_editing,
};
use crate::{backend, paths};

pub(crate) fn broken_item() -> AnyView {
    super::for_address(|processor, id| id.map_or_else(super::not_found, |id| page(processor, id)))
}

fn page(processor: String, id: i64) -> AnyView {
    let console = Console::get();
    let trail = vec![
        ("Queue processors".to_owned(), paths::QUEUE_PROCESSORS.to_owned()),
        (processor.clone(), paths::items(&processor, ItemState::Broken)),
    ];
    let processor = StoredValue::new(processor);
    let found = Resource::new(
        move || console.changes.get(),
        move |_| backend::call(GetBrokenItem { processor: processor.get_value(), id }),
    );
    let content = move || {
        Suspend::new(async move {
            match found.await {
                Ok(broken) => details(&processor.get_value(), broken),
                Err(error) if error.kind == ErrorKind::NotFound => not_broken(&processor.get_value()),
                Err(error) => view! { <Problem error /> }.into_any(),
            }
        })
    };
    view! {
        <PageHeader title=format!("Item {id}") trail />
        <Transition>{content}</Transition>
    }
    .into_any()
}

fn not_broken(processor: &str) -> AnyView {
    let scheduled = Console::get().url(&paths::items(processor, ItemState::Scheduled));
    view! {
        <Empty title="This item is not broken">
            <p>"It may be " <a href=scheduled>"waiting for a retry"</a> ", or have been requeued, processed or removed."</p>
        </Empty>
    }
    .into_any()
}

fn details(processor: &str, broken: BrokenItem) -> AnyView {
    let BrokenItem { item, original_payload, history, blocks } = broken;
    let may_mend = Console::get().may(Permission::Operate);
    let original = original_payload.map(|payload| {
        view! { <details class="fold"><summary>"Original payload"</summary><JsonView payload /></details> }
    });
    let editor =
        item.payload.as_ref().filter(|_| may_mend).map(|payload| editor(processor, item.id, payload));
    view! {
        <section class="card padded" aria-label="Cause">
            <p class="error-text"><Icon icon=icondata_lu::LuCircleX /><span>{item.error.as_deref().map(|error| cut(error, 300))}</span></p>
            {facts(processor, &item, blocks)}
            {may_mend.then(|| actions(processor, item.id))}
        </section>
        <div class="columns">
            <section class="card padded">
                <h2>"Payload"</h2>
                {item.payload.map(|payload| view! { <JsonView payload /> })} {editor} {original}
            </section>
            <section class="card padded">
                <h2>"Failed attempts"</h2>
                <ol class="attempts">{history.into_iter().map(attempt).collect_view()}</ol>
            </section>
        </div>
    }
    .into_any()
}

fn facts(processor: &str, item: &Item, blocks: u64) -> AnyView {
    let blocked = Console::get().url(&paths::items(processor, ItemState::Blocked));
    let option = |(name, value): (&String, &String)| {
        let name = crate::visit::sentence(&name.replace('_', " ")).trim_end_matches('.').to_owned();
        view! { <div><dt>{name}</dt><dd>{value.clone()}</dd></div> }
    };
    let options = item.options.iter().map(option).collect_view();
    let key = item.key.clone().map(|key| {
        view! {
            <div><dt>"Key"</dt><dd>{key}</dd></div>
            <div><dt>"Blocks"</dt><dd><a href=blocked>{counted(blocks, "item")}</a></dd></div>
        }
    });
    view! {
        <dl class="facts">
            <div><dt>"Broke"</dt><dd>{item.broken_at.map(|at| view! { <Time at /> })}</dd></div>
            <div><dt>"Queued"</dt><dd><Time at=item.queued_at /></dd></div>
            <div><dt>"Attempts"</dt><dd>{item.attempts}</dd></div>
            {key} {options}
        </dl>
    }
    .into_any()
}

fn actions(processor: &str, id: i64) -> AnyView {
    let (then, processor) = (paths::items(processor, ItemState::Broken), processor.to_owned());
    view! {
        <OperationForm operation=REQUEUE class="buttons" then>
            <Field name="processor" value=processor />
            <Field name="ids[]" value=id.to_string() />
            <button><Icon icon=icondata_lu::LuRotateCcw />"Requeue"</button>
            <Confirm id="remove" operation=REMOVE label="Remove" icon=icondata_lu::LuTrash2
                action="Remove 1 item" consequence=REMOVAL is_destructive=true />
        </OperationForm>
    }
    .into_any()
}

fn editor(processor: &str, id: i64, payload: &Payload) -> AnyView {
    let (then, processor, text) =
        (paths::items(processor, ItemState::Broken), processor.to_owned(), for_editing(payload));
    view! {
        <details class="fold editor">
            <summary>"Edit payload"</summary>
            <OperationForm operation=EditBrokenItem::ABOUT.name then>
                <Field name="processor" value=processor />
                <Field name="id:json" value=id.to_string() />
                <TextArea name="payload:json" label="Payload" text />
                <div class="buttons">
                    <button class="primary" name="requeue:json" value="true">"Save and requeue"</button>
                    <button name="_then" value="">"Save"</button>
                    <span class="muted">"The original is kept."</span>
                </div>
            </OperationForm>
        </details>
    }
    .into_any()
}

fn attempt(FailedAttempt { number, failed_at, node, error, log }: FailedAttempt) -> AnyView {
    view! {
        <li>
            <strong>{if number == 0 { "Came back later".to_owned() } else { format!("Attempt {number}") }}</strong>
            <span class="muted"><Time at=failed_at /> {format!(" on {node}")}</span>
            <p>{error}</p>
            {(!log.is_empty()).then(|| view! { <details class="fold"><summary>"Log"</summary><pre>{log.join("\n")}</pre></details> })}
        </li>
    }
    .into_any()
}
