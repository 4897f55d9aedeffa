//! The questionnaire of a due-diligence case, with whatever its stage lets a person do.

use backroom_app::load;
use backroom_model::operations::{AdvanceCase, ApproveCase, GetCase, Operation, RejectCase};
use backroom_model::{Case, StepKind};

use super::*;
use crate::model::{Item, Questionnaire, by_type};
use crate::operations::{GetQuestionnaire, SaveAnswers};

pub(super) fn page(id: &str) -> Vec<AnyView> {
    let header = page_header(format!("Questionnaire of {}", id.to_uppercase()), trail(), Vec::new());
    let id = StoredValue::new(id.to_owned());
    // The case is read first, so that a decision is refused if the answers have changed since they were shown.
    let content = load(
        move || GetCase { id: id.get_value() },
        0,
        move |case| {
            load(
                move || GetQuestionnaire { case: id.get_value() },
                0,
                move |questionnaire| show(&case, &questionnaire),
            )
        },
    );
    vec![header, content]
}

fn show(
    case: &Case,
    Questionnaire { customer, is_latest, missing, questions, .. }: &Questionnaire,
) -> AnyView {
    let stage = case.stage.as_deref().filter(|_| case.resolved_at.is_none());
    let about = facts(vec![
        ("Customer", customer_link(&customer.id, &customer.name)),
        ("Case", link(&paths::case(&case.id), &case.id)),
        ("Stands at", plain(stage.unwrap_or(&case.status))),
        ("Regulations", plain(if *is_latest { "The latest" } else { "An earlier version" })),
        ("Unanswered", plain(missing.to_string())),
    ]);
    let answers = match stage {
        Some("Collect") if may_operate() => form(&case.id, questions),
        _ => card("Answers", nothing(), vec![answer_table(questions), for_operators(|| decision(case))]),
    };
    vec![card("Due diligence", risk_badge(&customer.risk), vec![about]), answers].into_any()
}

fn form(case: &str, questions: &[Item]) -> AnyView {
    // Only what was changed is sent, so two people can answer different questions at once.
    let input = |item: &Item| {
        let (name, answer) = (format!("data.{}", item.id), item.answer.clone().unwrap_or_default());
        let was = view! { <input type="hidden" name=format!("_was.{name}") value=answer.clone() /> };
        vec![was.into_any(), field(&item.question, name).value(answer).text_area()]
    };
    let section = |(kyc_type, items): (&str, Vec<&Item>)| {
        card(kyc_type, nothing(), vec![group("stack", items.into_iter().flat_map(input).collect())])
    };
    let mut parts: Vec<AnyView> = by_type(questions).into_iter().map(section).collect();
    let buttons = vec![
        label(icondata_lu::LuSend, "Send for review").class("primary").submit(("submit:json", "true")),
        label(icondata_lu::LuSave, "Save").button(),
    ];
    parts.extend([hidden(vec![("case", case.to_owned())]), group("buttons", buttons)]);
    operation_form(SaveAnswers::ABOUT.name, "stack", parts)
}

fn decision(case: &Case) -> AnyView {
    let as_shown = hidden(vec![("id", case.id.clone()), ("version:json", case.version.to_string())]);
    match case.steps.first().map(|step| step.kind) {
        Some(StepKind::Assignment) => simple_form(
            AdvanceCase::ABOUT.name,
            vec![as_shown],
            label(icondata_lu::LuCheck, "Send for approval"),
        ),
        Some(StepKind::Approval) => {
            let buttons = vec![
                label(icondata_lu::LuCheck, "Approve").class("primary").button(),
                label(icondata_lu::LuX, "Reject").submit(("_operation", RejectCase::ABOUT.name)),
            ];
            let parts = vec![
                as_shown,
                field("Attach a PDF of what is approved", "data.pdf:json").checkbox(),
                group("buttons", buttons),
            ];
            operation_form(ApproveCase::ABOUT.name, "stack", parts)
        }
        Some(_) => group("stack", vec![note("It is being worked on in the background."), reload_after(2)]),
        None => nothing(),
    }
}
