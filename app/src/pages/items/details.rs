//! One item: where it stands and why, its payload, and the means to act on it.

use backroom_model::operations::{
    CancelItem, EditBrokenItem, GetItem, ListCauses, Operation, StartBulkAction,
};
use backroom_model::text::{counted, cut, duration};
use backroom_model::{BulkVerb, Item, ItemDetails, ItemState, Payload, RuleKind};
use leptos::prelude::*;

use super::scope::{Scope, label_of};
use super::table::reason;
use super::timeline::timeline;
use crate::address::Address;
use crate::load::load;
use crate::pages::Place;
use crate::pages::processors::{LiveProcessor, trail};
use crate::paths;
use crate::visit::Console;
use crate::widgets::*;

pub(crate) fn item(Place { name, id, .. }: Place) -> Option<Vec<AnyView>> {
    let (id, processor, every) = (id?, LiveProcessor::named(&name), RwSignal::new(1));
    let trail = trail().into_iter().chain([(name.clone(), paths::processor(&name))]).collect();
    let name = StoredValue::new(name);
    let content = load(
        move || GetItem { processor: name.get_value(), id },
        every,
        move |details| {
            // A large payload is not worth sending each second, and a processed item changes no more.
            every.set(details.item.as_ref().map_or(0, |item| 1 + item.size / 100_000));
            let trial = Address::get()
                .text("cause")
                .parse()
                .map_or_else(|_| nothing(), |cause| trial(&details, name.get_value(), cause));
            let history = card("Timeline", nothing(), vec![timeline(&details)]);
            vec![trial, standing(&details, processor), group("columns", vec![payload(&details), history])]
                .into_any()
        },
    );
    Some(vec![page_header(format!("Item {id}"), trail, Vec::new()), content])
}

/// The result of "Try one first", and the way on from it.
fn trial(details: &ItemDetails, processor: String, cause: i64) -> AnyView {
    let scope = Scope {
        processor: Some(processor.clone()),
        state: ItemState::Broken,
        search: None,
        cause: Some(cause),
    };
    let back =
        label(icondata_lu::LuArrowLeft, "Back to the cause").leads_to(&paths::cause(&processor, cause));
    match details.item.as_ref().map(|item| (item.state, item.attempts)) {
        Some((ItemState::Ready | ItemState::Blocked, 0)) => {
            callout(Tone::Plain, "It was requeued, and has no result yet.".to_owned(), nothing(), vec![back])
        }
        Some(_) => callout(
            Tone::Bad,
            "It failed again, so the others may too.".to_owned(),
            plain("Fix the cause or the payloads before you requeue them."),
            vec![back],
        ),
        None => load(
            move || ListCauses { id: Some(cause), ..Default::default() },
            0,
            move |page| {
                let rest = page.items.first().filter(|_| Console::get().may_operate()).map(|cause| {
                    label(
                        icondata_lu::LuRotateCcw,
                        format!("Requeue the other {}", counted(cause.count, "item")),
                    )
                    .class("primary")
                    .leads_to(&scope.path_to(Some(BulkVerb::Requeue)))
                });
                callout(
                    Tone::Good,
                    "It was processed this time.".to_owned(),
                    nothing(),
                    rest.into_iter().collect(),
                )
            },
        ),
    }
}

fn standing(details: &ItemDetails, processor: LiveProcessor) -> AnyView {
    let key = |key: &Option<String>| key.as_ref().map(|key| ("Key", plain(key)));
    let (state, mut parts, mut about) = match (&details.item, &details.running, &details.processed) {
        (_, Some(running), _) => (
            badge(Tone::Good, "Running"),
            Vec::new(),
            vec![("Node", link(paths::NODES, &running.node)), ("Started", time(running.started_at))],
        ),
        (Some(item), ..) => match item.state {
            ItemState::Broken => (
                badge(Tone::Bad, "Broken"),
                vec![text("error-text", item.error.clone().unwrap_or_default())],
                Vec::new(),
            ),
            ItemState::Removed => {
                (badge(Tone::Plain, "Removed"), vec![note("It can be restored for a day.")], Vec::new())
            }
            state => (
                badge(Tone::Waiting, state.as_str()),
                vec![group("", vec![reason(processor, item)])],
                Vec::new(),
            ),
        },
        (None, _, done) => {
            let about = done.iter().flat_map(|done| {
                [("Node", plain(&done.node)), ("Took", plain(duration(done.seconds)))]
                    .into_iter()
                    .chain(key(&done.key))
            });
            (badge(Tone::Good, "Processed"), Vec::new(), about.collect())
        }
    };
    if let Some(item) = &details.item {
        about.extend([
            ("Queued", time(item.queued_at)),
            ("Queued by", origin(item.origin.as_deref().unwrap_or_default())),
            ("Failed attempts", plain(item.attempts.to_string())),
        ]);
        about.extend(key(&item.key));
        let blocked = paths::with(
            &paths::items(&item.processor, ItemState::Blocked),
            &[("search", &format!("key:{}", serde_json::Value::from(item.key.clone())))],
        );
        about.extend(
            (details.blocks > 0).then(|| ("Blocks", link(&blocked, counted(details.blocks, "item")))),
        );
        about.extend(
            item.cause
                .map(|cause| ("Cause", link(&paths::cause(&item.processor, cause), "All with this cause"))),
        );
        let options = [
            ("activity", "Activity"),
            ("priority", "Priority"),
            ("unique_key", "Unique key"),
            ("access_group", "Access group"),
        ];
        about.extend(
            options.into_iter().filter_map(|(name, label)| Some((label, plain(item.options.get(name)?)))),
        );
    }
    about.extend(details.source.as_ref().map(|source| {
        let line = source.line.map(|line| format!(", line {line}")).unwrap_or_default();
        (
            "Came from",
            link(
                &paths::arrival(&source.listener, source.arrival),
                format!("{}{line}", cut(&source.title, 80)),
            ),
        )
    }));
    parts.push(facts(about));
    parts.extend(details.item.as_ref().map(|item| actions(item, details.running.is_some())));
    card("State", state, parts)
}

fn origin(origin: &str) -> AnyView {
    let parent = |rest: &str| {
        rest.split_once('/').and_then(|(name, id)| Some((name.to_owned(), id.parse::<i64>().ok()?)))
    };
    let parts = origin.split_once(':');
    match (parts.and_then(|(_, rest)| parent(rest)), parts) {
        (Some((name, id)), Some(("item", _))) => {
            link(&paths::item(&name, id), format!("Item {id} of {name}"))
        }
        (Some((name, id)), Some(("run", _))) => {
            link(&paths::work(RuleKind::JobScheduler, &name, id), format!("Run {id} of {name}"))
        }
        (_, Some(("listener", rest))) => {
            let name = rest.split('/').next().unwrap_or_default();
            link(&paths::listener(name), format!("The listener {name}"))
        }
        (_, Some(("case", id))) => link(&paths::case(id), format!("The case {id}")),
        (_, Some(("role", rest))) => plain(format!("SQL, as {}", rest.replacen('/', ", from ", 1))),
        (None, Some(("cli", user))) => plain(format!("The command line, as {user}")),
        (None, Some((kind @ ("user" | "token"), name))) => plain(format!("The {kind} {name}")),
        _ => plain(origin),
    }
}

fn actions(item: &Item, is_running: bool) -> AnyView {
    let scope = Scope {
        processor: Some(item.processor.clone()),
        state: item.state,
        search: Some(format!("id:{}", item.id)),
        cause: None,
    };
    let processor = ("processor", item.processor.clone());
    let button = |verb: Option<BulkVerb>| match verb {
        // These lose nothing, so they need not ask.
        Some(action @ (BulkVerb::Requeue | BulkVerb::RunNow | BulkVerb::Restore)) => {
            let fields = vec![
                processor.clone(),
                ("action", action.as_str().to_owned()),
                ("state", item.state.as_str().to_owned()),
                ("ids:json", format!("[{}]", item.id)),
            ];
            Some(label_of(verb).runs(StartBulkAction::ABOUT.name, fields))
        }
        Some(BulkVerb::Cancel) if is_running => {
            let (consequence, fields) = (
                "Its activity is stopped, and it becomes broken.",
                vec![processor.clone(), ("id:json", item.id.to_string())],
            );
            Some(label(icondata_lu::LuBan, "Cancel the attempt").confirms(
                "cancel".to_owned(),
                consequence,
                CancelItem::ABOUT.name,
                fields,
            ))
        }
        Some(BulkVerb::Change) => None,
        verb => Some(label_of(verb).leads_to(&scope.path_to(verb))),
    };
    group("buttons", scope.verbs().into_iter().filter_map(button).collect())
}

fn payload(details: &ItemDetails) -> AnyView {
    let Some((item, payload)) = details.item.as_ref().and_then(|item| Some((item, item.payload.clone()?)))
    else {
        return card("Payload", nothing(), vec![note("A payload is not kept once its item is processed.")]);
    };
    let editor = (item.state == ItemState::Broken && Console::get().may_operate())
        .then(|| payload_editor(item, &payload));
    let original = details
        .original_payload
        .clone()
        .map(|payload| fold("Original payload", vec![view! { <JsonView payload /> }.into_any()]));
    card(
        "Payload",
        nothing(),
        [view! { <JsonView payload /> }.into_any()].into_iter().chain(editor).chain(original).collect(),
    )
}

fn payload_editor(item: &Item, payload: &Payload) -> AnyView {
    let fields = hidden(vec![("processor", item.processor.clone()), ("id:json", item.id.to_string())]);
    let area = field("Payload", "payload:json").value(for_editing(payload)).bare().required().text_area();
    let buttons = vec![
        label(icondata_lu::LuRotateCcw, "Save and requeue").class("primary").submit(("requeue:json", "true")),
        label(icondata_lu::LuCheck, "Save").button(),
        note("The original is kept."),
    ];
    editor(
        "Edit payload",
        operation_form(EditBrokenItem::ABOUT.name, "stack", vec![fields, area, group("buttons", buttons)]),
    )
}
