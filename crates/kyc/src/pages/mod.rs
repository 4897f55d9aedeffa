//! The KYC area of the console: pages that are rendered on the server, with plain forms.

mod countries;
mod customers;
mod questionnaire;
mod regulations;

use backroom_app::widgets::*;
use backroom_app::{Application, Outline, paths};
use leptos::prelude::*;

const HOME: &str = "/kyc";
const RISKS: [&str; 3] = ["low", "medium", "high"];

pub fn console() -> Application {
    let outline = Outline {
        label: "KYC".to_owned(),
        path: HOME.to_owned(),
        case_pages: vec![("due-diligence".to_owned(), "Questionnaire".to_owned())],
        tour: Vec::new(),
    };
    Application { outline, page }
}

fn page(path: &[&str]) -> Option<Vec<AnyView>> {
    Some(match *path {
        [] => area("", customers::list()),
        ["customers", id] => customers::details(id),
        ["cases", id] => questionnaire::page(id),
        ["countries"] => area("countries", countries::page()),
        ["regulations"] => area("regulations", regulations::page()),
        ["roll-out"] => area("roll-out", vec![regulations::roll_out()]),
        _ => return None,
    })
}

fn area(tab: &str, content: Vec<AnyView>) -> Vec<AnyView> {
    let tabs = [
        ("", "Customers"),
        ("countries", "Countries"),
        ("regulations", "Regulations"),
        ("roll-out", "Roll-out"),
    ];
    [page_header("KYC", Vec::new(), Vec::new()), area_tabs(HOME, tab, &tabs)]
        .into_iter()
        .chain(content)
        .collect()
}

fn trail() -> Vec<(String, String)> {
    vec![("KYC".to_owned(), HOME.to_owned())]
}

fn customer_link(id: &str, label: &str) -> AnyView {
    link(&format!("{HOME}/customers/{}", paths::escape(id)), label)
}

fn risk_badge(risk: &str) -> AnyView {
    badge(
        match risk {
            "high" => Tone::Bad,
            "medium" => Tone::Warn,
            _ => Tone::Good,
        },
        risk,
    )
}

fn or_dash(value: Option<impl ToString>) -> AnyView {
    plain(value.map_or_else(|| "–".to_owned(), |value| value.to_string()))
}

/// A form, or a button, that only an operator is shown.
fn for_operators(part: impl FnOnce() -> AnyView) -> AnyView {
    if may_operate() { part() } else { nothing() }
}

fn answer_table(items: &[crate::model::Item]) -> AnyView {
    let row = |item: &crate::model::Item| {
        vec![
            plain(&item.question),
            plain(&item.kyc_type),
            text("as-written", item.answer.as_deref().unwrap_or("–")),
        ]
    };
    table(&[("Question", "name"), ("KYC type", ""), ("Answer", "wide")], items.iter().map(row).collect())
}
