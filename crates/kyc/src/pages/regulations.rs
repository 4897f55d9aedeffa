//! The regulations, publishing a change to them, and its roll-out to the cases in flight.

use backroom_app::load;
use backroom_model::operations::Operation;
use backroom_model::text::{counted, thousands};

use super::*;
use crate::model::{Item, RollOut, Version, by_type};
use crate::operations::{GetRegulations, GetRollOut, PublishRegulations};

pub(super) fn page() -> Vec<AnyView> {
    let stack = load(
        || GetRegulations {},
        0,
        |stack| {
            let row = |item: &Item| {
                vec![
                    plain(&item.id),
                    plain(&item.kyc_type),
                    plain(&item.question),
                    plain(applies_to(item)),
                    for_operators(|| remove(&item.id)),
                ]
            };
            let columns = [
                ("Item", "name"),
                ("KYC type", ""),
                ("Question", "wide"),
                ("Applies to", ""),
                ("Actions", "actions"),
            ];
            let rows = by_type(&stack.items).into_iter().flat_map(|(_, items)| items).map(row).collect();
            card(format!("Version {}", stack.version), short(&stack.hash), vec![table(&columns, rows)])
        },
    );
    let publish = for_operators(|| card("Add or replace an item", nothing(), vec![form()]));
    vec![note("These regulations are illustrations, and no compliance advice."), stack, publish]
}

fn short(hash: &str) -> AnyView {
    code(hash.get(..12).unwrap_or(hash))
}

fn applies_to(item: &Item) -> String {
    let who = match item.kind.as_deref() {
        Some("person") => "People",
        Some(_) => "Organisations",
        None => "Everyone",
    };
    let country = item.country.as_ref().map(|code| format!(" in {code}"));
    let risk = item.least_risk.as_ref().map(|risk| format!(" from {risk} risk"));
    format!("{who}{}{}", country.unwrap_or_default(), risk.unwrap_or_default())
}

fn then_watch() -> (&'static str, String) {
    ("_then", format!("{HOME}/roll-out"))
}

fn remove(id: &str) -> AnyView {
    let fields = vec![("remove.0", id.to_owned()), ("reason", format!("Took out {id}.")), then_watch()];
    let consequence =
        "This publishes a new version. Cases in flight keep their answers to it in policy memory.";
    label(icondata_lu::LuTrash2, "Take out").about(id).confirms(
        format!("remove-{id}"),
        consequence,
        PublishRegulations::ABOUT.name,
        fields,
    )
}

fn form() -> AnyView {
    let or_any = |values: &[&str]| {
        [("", "any")]
            .into_iter()
            .chain(values.iter().map(|value| (*value, *value)))
            .map(|(value, label)| (value.to_owned(), label.to_owned()))
            .collect()
    };
    let inputs = vec![
        field("Item", "items.0.id")
            .example("tax-residence")
            .hint("An id that exists keeps its answers")
            .required()
            .input(),
        field("KYC type", "items.0.kyc_type").example("Tax").required().input(),
        field("Question", "items.0.question").example("Where is tax paid?").required().input(),
        field("Kind of customer", "items.0.kind:optional").select(or_any(&["person", "organisation"])),
        field("Least risk", "items.0.least_risk:optional").select(or_any(&RISKS[1..])),
        field("Country", "items.0.country:optional").hint("Its code, or empty for all").input(),
        field("Reason", "reason").required().input(),
        hidden(vec![then_watch()]),
    ];
    simple_form(PublishRegulations::ABOUT.name, inputs, label(icondata_lu::LuSend, "Publish"))
}

pub(super) fn roll_out() -> AnyView {
    load(
        || GetRollOut {},
        0,
        |RollOut { current, behind, has_started, is_held_off, versions }| {
            let watch = |name: &str| label(icondata_lu::LuLayers, name).leads_to(&paths::processor(name));
            let state = match (behind, has_started, is_held_off) {
                (0, ..) => callout(
                    Tone::Good,
                    "Every case in flight is on the latest regulations.".to_owned(),
                    plain(format!("That is {}.", counted(current, "case"))),
                    vec![watch("SPU Core")],
                ),
                (_, has_started, is_held_off) => {
                    let why = match (has_started, is_held_off) {
                        (true, _) => "SPU Master and SPU Core are bringing them up to date.",
                        (false, true) => {
                            "KYCWatchDog holds off while the setting RegulatoryImportInProgress is true."
                        }
                        (false, false) => "KYCWatchDog starts the update at its next run.",
                    };
                    let progress = view! { <div>{why}</div> <progress aria-label="Cases on the latest regulations" max=current + behind value=current></progress> {reload_after(2)} };
                    callout(
                        Tone::Warn,
                        format!("{} of {} behind.", thousands(behind), counted(current + behind, "case")),
                        progress.into_any(),
                        vec![watch("SPU Master"), watch("SPU Core")],
                    )
                }
            };
            let row = |it: Version| {
                vec![
                    plain(it.version.to_string()),
                    short(&it.hash),
                    plain(it.note),
                    time(it.published_at),
                    plain(thousands(it.cases)),
                ]
            };
            let columns = [
                ("Version", "name"),
                ("Hash", ""),
                ("Reason", "wide"),
                ("Published", "figure"),
                ("Cases in flight", "figure"),
            ];
            vec![
                state,
                card("Versions", nothing(), vec![table(&columns, versions.into_iter().map(row).collect())]),
            ]
            .into_any()
        },
    )
}
