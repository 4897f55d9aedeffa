//! The page that says what a bulk action or an export would touch, and asks before it does.

use backroom_model::operations::*;
use backroom_model::text::counted;
use backroom_model::{BulkVerb, ItemFilter, ItemState, Payload, Result};
use leptos::prelude::*;

use super::scope::{Scope, Verb, label_of, name_of};
use crate::address::Address;
use crate::load::load;
use crate::pages::{Place, afresh, not_found};
use crate::paths;
use crate::visit::Console;
use crate::widgets::*;

pub(crate) fn new_bulk_action(_: Place) -> Option<Vec<AnyView>> {
    let address = Address::get();
    Some(vec![afresh(address.query, move |_| page(address).unwrap_or_else(not_found))])
}

fn page(address: Address) -> Option<AnyView> {
    let mut scope = Scope::at(address, address.field("processor"), address.text("state").parse().ok()?);
    let verb: Verb = address.text("action").parse().ok();
    let ids: Vec<i64> = address
        .query
        .get()
        .iter()
        .filter(|field| field.0 == "id")
        .filter_map(|field| field.1.parse().ok())
        .collect();
    if !ids.is_empty() {
        scope.search = Some(format!("id:{}", ids.iter().map(i64::to_string).collect::<Vec<_>>().join(",")));
    }
    let trail =
        vec![(scope.processor.clone().unwrap_or_else(|| "Broken items".to_owned()), scope.list_path())];
    let header = page_header(label_of(verb).text, trail, Vec::new());
    let body = match change(address) {
        _ if !scope.verbs().contains(&verb) => {
            note("Your role may not do this, or it does not apply to such items.")
        }
        _ if ids.is_empty() && address.field("selected").is_some() => {
            empty("Nothing is selected", "Go back, and tick some items.", "")
        }
        Err(error) => view! { <Problem error /> }.into_any(),
        Ok(change) if verb == Some(BulkVerb::Change) => vec![
            change_form(address, &scope),
            change.map_or_else(nothing, |change| previewed(scope.clone(), verb, Some(change))),
        ]
        .into_any(),
        Ok(_) => previewed(scope.clone(), verb, None),
    };
    Some(vec![header, group("stack narrow", vec![which(&scope), body])].into_any())
}

fn which(scope: &Scope) -> AnyView {
    let mut about = vec![
        ("Processor", plain(scope.processor.as_deref().unwrap_or("All"))),
        ("State", plain(scope.state.as_str())),
    ];
    about.extend(
        scope.search.as_ref().map(|search| ("Matching", code(backroom_model::text::cut(search, 200)))),
    );
    let cause = scope.cause.map(|id| {
        load(
            move || ListCauses { id: Some(id), ..Default::default() },
            0,
            |page| {
                page.items.first().map_or_else(nothing, |cause| {
                    text("error-text", cause.example_error.as_ref().unwrap_or(&cause.pattern))
                })
            },
        )
    });
    let path = paths::with(
        &scope.list_path(),
        &[
            ("search", scope.search.as_deref().unwrap_or_default()),
            ("cause", &scope.cause.map(|id| id.to_string()).unwrap_or_default()),
        ],
    );
    card("Which items", link(&path, "See them"), [facts(about)].into_iter().chain(cause).collect())
}

fn change(address: Address) -> Result<Option<PayloadChange>> {
    let value = address
        .field("remove")
        .is_none()
        .then(|| Payload::json_or_text(address.text("value").trim()))
        .transpose()?;
    Ok(address.field("path").map(|path| PayloadChange {
        path,
        unset: value.is_none(),
        value,
        requeue: false,
    }))
}

fn change_form(address: Address, scope: &Scope) -> AnyView {
    let kept =
        scope.fields().into_iter().chain([("action", name_of(Some(BulkVerb::Change)).to_owned())]).collect();
    let inputs = vec![
        field("Field", "path")
            .value(address.text("path"))
            .example("customer.country")
            .hint("Or lines[0].sku")
            .required()
            .input(),
        field("New value", "value")
            .value(address.text("value"))
            .example("GB")
            .hint("JSON, or else text")
            .input(),
    ];
    let remove = field("Take the field out instead", "remove").value(address.text("remove")).checkbox();
    let form = view! {
        <QueryForm class="stack">{hidden(kept)} {group("fields", inputs)} {group("buttons", vec![label(icondata_lu::LuEye, "Preview").button(), remove])}</QueryForm>
    };
    let Scope { processor, state, search, cause } = scope.clone();
    let request = move || FindItems {
        processor: processor.clone(),
        state,
        search: search.clone(),
        cause,
        cursor: None,
        limit: Some(1),
    };
    let sample = address.field("path").is_none().then(|| {
        load(request, 0, |page| match page.items.into_iter().next().and_then(|item| item.payload) {
            Some(payload) => view! { {note("One of their payloads:")} <JsonView payload /> }.into_any(),
            None => nothing(),
        })
    });
    card("The change", nothing(), sample.into_iter().chain([form.into_any()]).collect())
}

fn previewed(scope: Scope, verb: Verb, change: Option<PayloadChange>) -> AnyView {
    // An export is counted as an action that releases nothing would be.
    let counted_as = [BulkVerb::Requeue, BulkVerb::Cancel, BulkVerb::Restore]
        .into_iter()
        .find(|verb| verb.applies_to(scope.state));
    let request = StartBulkAction {
        filter: Some(ItemFilter { search: scope.search.clone(), cause: scope.cause, ..Default::default() }),
        run_at: (verb == Some(BulkVerb::Reschedule)).then(|| "1h".to_owned()),
        change,
        ..StartBulkAction::new(
            verb.or(counted_as).unwrap_or(BulkVerb::Remove),
            scope.processor.clone(),
            scope.state,
        )
    };
    let asked = PreviewBulkAction(request.clone());
    load(
        move || asked.clone(),
        0,
        move |preview| {
            let items = format!(
                "{}{}",
                if preview.is_complete { "" } else { "at least " },
                counted(preview.count, "item")
            );
            match verb {
                _ if preview.count == 0 && preview.is_complete => {
                    empty("No item matches now", "They may have run, or been mended.", "")
                }
                Some(_) => confirmation(&scope, &request, &preview, &items),
                None => export(&scope, &items),
            }
        },
    )
}

fn export(scope: &Scope, items: &str) -> AnyView {
    let path = format!("{}/{}", paths::DOWNLOADS, ExportItems::ABOUT.name);
    let file = |(text, format): (&str, ExportFormat)| {
        label(icondata_lu::LuDownload, text).downloads(&scope.on(&path, ("format", format.as_str())))
    };
    let files = [("CSV", ExportFormat::Csv), ("JSON Lines", ExportFormat::JsonLines)].map(file).into();
    card(
        format!("Export {items}"),
        nothing(),
        vec![note("Each comes with its whole payload, and stays where it is."), group("buttons", files)],
    )
}

fn consequence(verb: BulkVerb, state: ItemState) -> &'static str {
    match verb {
        BulkVerb::Requeue => "Each gets fresh attempts, and keeps its history and its place in its key.",
        BulkVerb::Change => {
            "Each original is kept. A payload that the change does not fit stays as it is, and stays broken."
        }
        BulkVerb::RunNow => "Each becomes ready at once, whether it waits for its time or for a retry.",
        BulkVerb::Reschedule => {
            "Each waits until then. One that is running is stopped, and starts again then."
        }
        BulkVerb::Cancel => {
            "Each becomes broken, and can be requeued from there. One that is running is stopped."
        }
        BulkVerb::Remove if state == ItemState::Ready => {
            "One that is running is stopped. This can be undone for a day."
        }
        BulkVerb::Remove => "This can be undone for a day.",
        BulkVerb::Restore => "One that was broken is broken again. Any other runs when its time has come.",
    }
}

fn confirmation(scope: &Scope, request: &StartBulkAction, preview: &BulkPreview, items: &str) -> AnyView {
    let verb = request.action;
    let action = format!("{} {items}{}", verb.words()[0], if verb == BulkVerb::RunNow { " now" } else { "" });
    // What breaks after the count was made is not what the operator agreed to.
    let filter = ItemFilter {
        broken_before: (scope.state == ItemState::Broken).then_some(preview.as_of),
        ..request.filter.clone().unwrap_or_default()
    };
    let mut fields = vec![
        ("action", verb.as_str().to_owned()),
        ("processor:optional", scope.processor.clone().unwrap_or_default()),
        ("state", scope.state.as_str().to_owned()),
        ("filter:json", serde_json::to_string(&filter).unwrap_or_default()),
        ("_then", scope.list_path()),
    ];
    let mut parts: Vec<AnyView> = preview.examples.iter().map(example).collect();
    parts.push(note(consequence(verb, scope.state)));
    let go = Label { text: action.clone(), ..label_of(Some(verb)) }
        .class(if matches!(verb, BulkVerb::Remove | BulkVerb::Cancel) { "danger" } else { "primary" });
    let mut buttons = vec![go.clone().button()];
    match (verb, &request.change) {
        (_, Some(change)) => {
            fields.extend([
                ("change.path", change.path.clone()),
                ("change.unset:json", change.unset.to_string()),
            ]);
            fields
                .extend(change.value.as_ref().map(|value| ("change.value:json", value.as_str().to_owned())));
            let and_requeue = Label { text: format!("Change and requeue {items}"), ..go }
                .submit(("change.requeue:json", "true"));
            buttons = vec![and_requeue, label(icondata_lu::LuPencil, "Only change them").button()];
        }
        (BulkVerb::Requeue, _) if preview.count > 1 => {
            parts.push(
                field("Pace", "rate:optional")
                    .example("100/s")
                    .hint("Leave it empty for all at once. A paced requeue pauses if its items fail again.")
                    .input(),
            );
        }
        (BulkVerb::Reschedule, _) => parts.push(
            field("Run at", "run_at")
                .example("2h")
                .hint("A length of time from now, or a time such as 2030-01-31 09:00 UTC")
                .required()
                .input(),
        ),
        (BulkVerb::Remove, _) if preview.releases > 0 || !preview.has_all_releases => {
            let released = format!(
                "It releases {}{}.",
                if preview.has_all_releases { "" } else { "at least " },
                counted(preview.releases, "blocked item")
            );
            parts.push(callout(
                Tone::Warn,
                released,
                plain("They will run without the items before them, and undoing does not take that back."),
                Vec::new(),
            ));
        }
        (BulkVerb::Remove, _) => parts.push(note("It releases no blocked items.")),
        _ => {}
    }
    buttons.push(
        view! { <a class="button quiet" href=Console::get().url(&scope.list_path())>"Back"</a> }.into_any(),
    );
    let form = view! { <OperationForm operation=StartBulkAction::ABOUT.name class="stack">{hidden(fields)} {parts} {group("buttons", buttons)}</OperationForm> };
    card(format!("{action}?"), nothing(), vec![form.into_any()])
}

/// A payload's lines, with those that go and those that come marked.
fn example(ChangedPayload { id, before, after }: &ChangedPayload) -> AnyView {
    let Some(after) = after else {
        return text(
            "overridden",
            format!("The change does not fit item {id}, or makes no difference to it."),
        );
    };
    let (before, after): (Vec<&str>, Vec<&str>) = (before.lines().collect(), after.lines().collect());
    let start = before.iter().zip(&after).take_while(|(old, new)| old == new).count();
    let end = before[start..]
        .iter()
        .rev()
        .zip(after[start..].iter().rev())
        .take_while(|(old, new)| old == new)
        .count();
    let lines = |lines: &[&str]| lines.iter().map(|line| format!("{line}\n")).collect::<String>();
    view! {
        <div>
            {note(format!("Item {id}"))}
            <pre class="difference">
                {lines(&before[start.saturating_sub(3)..start])}
                <del>{lines(&before[start..before.len() - end])}</del>
                <ins>{lines(&after[start..after.len() - end])}</ins>
                {lines(&after[after.len() - end..][..end.min(3)])}
            </pre>
        </div>
    }
    .into_any()
}
