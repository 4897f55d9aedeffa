//! One case: where it stands, what it is waiting for, and all that belongs to it.

use backroom_model::operations::*;
use backroom_model::text::{cut, thousands};
use backroom_model::{Case, CaseEvent, CaseItem};
use leptos::prelude::*;

use super::list::case_table;
use super::{case_link, clock_table, status_badge, steps};
use crate::address::Address;
use crate::load::load;
use crate::pages::Place;
use crate::paths;
use crate::visit::{Console, sentence};
use crate::widgets::*;

pub(crate) fn case(Place { name, .. }: Place) -> Option<Vec<AnyView>> {
    let (id, address, every) = (StoredValue::new(name.clone()), Address::get(), RwSignal::new(1));
    let details = load(
        move || GetCase { id: id.get_value() },
        every,
        move |case| {
            every.set(1 + case.data.as_str().len() as u32 / 100_000);
            let clocks = (!case.clocks.is_empty())
                .then(|| card("Service levels", nothing(), vec![clock_table(case.clocks.clone(), false)]));
            vec![
                summary(&case),
                steps::waiting_for(&case),
                clocks.into_any(),
                items(&case.items),
                data(&case),
                attachments(case.attachments),
            ]
            .into_any()
        },
    );
    let request = move || ListCases {
        parent: Some(id.get_value()),
        cursor: address.field("children"),
        limit: Some(20),
        ..Default::default()
    };
    let children = load(request, 2, |page| {
        if page.items.is_empty() {
            nothing()
        } else {
            card("Children", nothing(), case_table(page, "children"))
        }
    });
    let request =
        move || ListCaseHistory { id: id.get_value(), cursor: address.field("cursor"), limit: Some(50) };
    let history = load(request, 1, |page| {
        let row = |event: CaseEvent| vec![time(event.at), plain(event.actor), text("as-written", event.text)];
        let columns = [("When", "name"), ("By", ""), ("What happened", "wide")];
        card(
            "History",
            nothing(),
            vec![table(&columns, page.items.into_iter().map(row).collect()), pager("cursor", page.next)],
        )
    });
    Some(vec![page_header(name.to_uppercase(), super::trail(), Vec::new()), details, children, history])
}

/// The fields that make a change fail if the case is no longer as it is shown.
pub(super) fn as_shown(case: &Case) -> Vec<(&'static str, String)> {
    vec![("id", case.id.clone()), ("version:json", case.version.to_string())]
}

fn may_change(case: &Case) -> bool {
    case.resolved_at.is_none() && Console::get().may_operate()
}

fn summary(case: &Case) -> AnyView {
    let current = case.stages.iter().position(|stage| Some(&stage.name) == case.stage.as_ref());
    let is_in_line = current.is_some_and(|current| !case.stages[current].alternate);
    let stage = |(index, stage): (usize, &backroom_model::CaseStage)| {
        let is_current = Some(index) == current;
        (is_current || !stage.alternate).then(|| {
            let is_passed = is_in_line && Some(index) < current || is_current && case.resolved_at.is_some();
            view! { <li class:passed=is_passed aria-current=is_current.then_some("step")>{stage.name.clone()}</li> }
        })
    };
    let mut about = vec![
        ("Type", link(&paths::with(paths::CASES, &[("type", &case.kind)]), &case.kind)),
        ("Urgency", plain(case.urgency.to_string())),
        ("Created", time(case.created_at)),
    ];
    about.extend(case.resolved_at.map(|at| ("Resolved", time(at))));
    about.extend(case.parent.as_deref().map(|id| ("Parent", case_link(id))));
    let children = format!("{} open of {}", thousands(case.open_children), thousands(case.children));
    about.extend(
        (case.children > 0)
            .then(|| ("Children", link(&paths::with(paths::CASES, &[("parent", &case.id)]), children))),
    );
    for area in Console::get().applications.get_value() {
        let pages = area.case_pages.iter().filter(|page| page.0 == case.kind);
        about.extend(
            pages.map(|page| ("See also", link(&format!("{}{}", area.path, paths::case(&case.id)), &page.1))),
        );
    }
    let stages = view! { <ol class="life-cycle" aria-label="Stages">{case.stages.iter().enumerate().filter_map(stage).collect_view()}</ol> };
    let changes = if may_change(case) { changes(case) } else { nothing() };
    card(
        "Case",
        status_badge(&case.status, case.resolved_at.is_some()),
        vec![stages.into_any(), facts(about), changes],
    )
}

fn changes(case: &Case) -> AnyView {
    let form = |operation, mut inputs: Vec<AnyView>, button: Label| {
        inputs.extend([field("Note", "note:optional").input(), hidden(as_shown(case))]);
        simple_form(operation, inputs, button)
    };
    let stages = case.stages.iter().map(|stage| (stage.name.clone(), stage.name.clone())).collect();
    let mut back = vec![field("Stage", "stage").value(case.stage.clone().unwrap_or_default()).select(stages)];
    back.extend(
        (!case.has_latest_type)
            .then(|| field("Under the latest version of its type", "upgrade:json").checkbox()),
    );
    let status = field("Status", "status").value("Resolved-Withdrawn").required().input();
    let chosen = RwSignal::new(None);
    let file = changing(move || {
        chosen.get().map_or_else(nothing, |(name, bytes)| hidden(vec![("name", name), ("base64", bytes)]))
    });
    let parts = vec![
        editor("Send back", form(SendCaseBack::ABOUT.name, back, label(icondata_lu::LuUndo2, "Send back"))),
        editor(
            "Resolve",
            form(ResolveCase::ABOUT.name, vec![status], label(icondata_lu::LuCheck, "Resolve")),
        ),
        editor(
            "Attach a file",
            form(
                AttachToCase::ABOUT.name,
                vec![file_field("File", 30, chosen), file],
                label(icondata_lu::LuPlus, "Attach"),
            ),
        ),
    ];
    group("editors", parts)
}

fn items(items: &[CaseItem]) -> AnyView {
    let row = |item: &CaseItem| {
        let error = item
            .error
            .as_ref()
            .map_or_else(nothing, |error| text("line trouble", cut(&sentence(error), 300)));
        let name = link(&paths::item(&item.processor, item.id), format!("Item {}", item.id));
        vec![
            name,
            plain(&item.processor),
            item_badge(&item.state),
            vec![plain(cut(&item.about, 120)), error].into_any(),
        ]
    };
    let columns = [("Item", "name"), ("Processor", ""), ("State", ""), ("For", "wide")];
    if items.is_empty() {
        nothing()
    } else {
        card("Items", nothing(), vec![table(&columns, items.iter().map(row).collect())])
    }
}

fn data(case: &Case) -> AnyView {
    let edit = may_change(case).then(|| {
        let area = field("Data", "data:json").value(for_editing(&case.data)).bare().required().text_area();
        let save = group("buttons", vec![label(icondata_lu::LuCheck, "Save").class("primary").button()]);
        let fields =
            hidden(as_shown(case).into_iter().chain([("replace:json", "true".to_owned())]).collect());
        editor("Edit data", operation_form(UpdateCase::ABOUT.name, "stack", vec![fields, area, save]))
    });
    card(
        "Data",
        nothing(),
        vec![view! { <JsonView payload=case.data.clone() /> }.into_any(), edit.into_any()],
    )
}
