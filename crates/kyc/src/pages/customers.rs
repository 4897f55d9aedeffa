//! The list of customers, and all that is known of one.

use backroom_app::{Address, load};
use backroom_model::ListedCase;
use backroom_model::operations::{CreateCase, DownloadAttachment, Operation};
use backroom_model::text::cut;

use super::*;
use crate::model::*;
use crate::operations::*;

pub(super) fn list() -> Vec<AnyView> {
    let address = Address::get();
    let request = move || ListCustomers {
        search: address.field("search"),
        cursor: address.field("cursor"),
        limit: Some(50),
    };
    let customers = load(request, 0, |page| {
        if page.items.is_empty() {
            return empty(
                "No customers here",
                "Add one below, or open due diligence with their details as its data.",
                "",
            );
        }
        let row = |it: Customer| {
            vec![
                customer_link(&it.id, &it.name),
                plain(it.id),
                plain(it.kind),
                or_dash(it.group),
                plain(it.country),
                risk_badge(&it.risk),
                or_dash(it.next_review),
            ]
        };
        let columns = [
            ("Name", "name"),
            ("Id", ""),
            ("Kind", ""),
            ("Group", ""),
            ("Country", ""),
            ("Risk", ""),
            ("Next review", "figure"),
        ];
        group(
            "card",
            vec![table(&columns, page.items.into_iter().map(row).collect()), pager("cursor", page.next)],
        )
    });
    let add = for_operators(|| card("Add a customer", nothing(), vec![form(None)]));
    vec![search_box("Search customers", "search", "A name, id or group", &[], false), customers, add]
}

fn form(customer: Option<&Customer>) -> AnyView {
    let known = customer.cloned().unwrap_or_default();
    let id = match customer {
        Some(_) => hidden(vec![("customer", known.id)]),
        None => field("Id", "customer").required().input(),
    };
    let inputs = vec![
        id,
        field("Name", "name").value(known.name).required().input(),
        field("Kind", "kind").value(known.kind).choice(&["person", "organisation"]),
        field("Group", "group").value(known.group.unwrap_or_default()).input(),
        field("Country", "country").value(known.country).hint("Its two-letter code").required().input(),
        field("Own risk", "risk").value(known.own_risk).choice(&RISKS),
        field("Next review", "next_review:optional")
            .value(known.next_review.map(|day| day.to_string()).unwrap_or_default())
            .example("2030-01-31")
            .input(),
        hidden(vec![("_then", format!("{HOME}/customers/{{id}}"))]),
    ];
    simple_form(SaveCustomer::ABOUT.name, inputs, label(icondata_lu::LuSave, "Save customer"))
}

pub(super) fn details(id: &str) -> Vec<AnyView> {
    let (id, address) = (StoredValue::new(id.to_owned()), Address::get());
    let request =
        move || ListChanges { customer: id.get_value(), cursor: address.field("cursor"), limit: Some(50) };
    let changes = load(request, 0, |page| {
        let row = |it: AnswerChange| {
            let [before, after] = [it.old_answer, it.new_answer].map(|answer| {
                text(
                    "as-written",
                    answer.map_or_else(|| "–".to_owned(), |answer| cut(&answer, 300).to_string()),
                )
            });
            vec![
                time(it.saved_at),
                link(&paths::case(&it.case_id), &it.case_id),
                plain(format!("{}: {}", it.kyc_type, it.item)),
                plain(it.change),
                before,
                after,
            ]
        };
        let columns =
            [("When", "name"), ("Case", ""), ("Item", ""), ("Change", ""), ("Before", ""), ("After", "")];
        let rows = table_or(&columns, page.items.into_iter().map(row).collect(), "No answer has been saved.");
        card("Change history", nothing(), vec![rows, pager("cursor", page.next)])
    });
    let file = load(
        move || GetCustomer { customer: id.get_value() },
        0,
        |CustomerFile { customer, answers, documents, cases }| {
            let profile = if answers.is_empty() {
                note("Their answers are saved here when due diligence is approved.")
            } else {
                answer_table(&answers)
            };
            vec![
                page_header(&customer.name, trail(), Vec::new()),
                summary(&customer),
                card("Policy profile", nothing(), vec![profile]),
                case_card(&customer, cases),
                document_card(&customer, documents),
            ]
            .into_any()
        },
    );
    vec![file, changes]
}

fn table_or(columns: &[(&'static str, &'static str)], rows: Vec<Vec<AnyView>>, otherwise: &str) -> AnyView {
    if rows.is_empty() { note(otherwise) } else { table(columns, rows) }
}

fn summary(customer: &Customer) -> AnyView {
    let about = facts(vec![
        ("Id", plain(&customer.id)),
        ("Kind", plain(&customer.kind)),
        (
            "Group",
            customer
                .group
                .as_ref()
                .map_or_else(|| plain("–"), |name| link(&paths::with(HOME, &[("search", name)]), name)),
        ),
        ("Country", plain(&customer.country)),
        ("Next review", or_dash(customer.next_review)),
    ]);
    card(
        "Customer",
        risk_badge(&customer.risk),
        vec![about, for_operators(|| editor("Edit", form(Some(customer))))],
    )
}

fn case_card(customer: &Customer, cases: Vec<ListedCase>) -> AnyView {
    let row = |case: ListedCase| {
        let questionnaire = (case.kind == "due-diligence").then(|| {
            label(icondata_lu::LuListChecks, "Questionnaire")
                .about(&case.id)
                .leads_to(&format!("{HOME}/cases/{}", case.id))
        });
        let place = case.stage.filter(|_| case.resolved_at.is_none()).unwrap_or(case.status);
        vec![
            link(&paths::case(&case.id), &case.id),
            plain(case.kind),
            plain(place),
            time(case.updated_at),
            questionnaire.into_any(),
        ]
    };
    let columns = [
        ("Case", "name"),
        ("Type", ""),
        ("Stands at", "wide"),
        ("Updated", "figure"),
        ("Actions", "actions"),
    ];
    let start = |words: &str, kind: &str, data: (&'static str, String)| {
        label(icondata_lu::LuPlus, words).runs(
            CreateCase::ABOUT.name,
            vec![("type", kind.to_owned()), data, ("_then", paths::case("") + "{id}")],
        )
    };
    let actions = for_operators(|| {
        let mut buttons =
            vec![start("Start due diligence", "due-diligence", ("data.customer", customer.id.clone()))];
        buttons.extend(
            customer
                .group
                .clone()
                .map(|name| start("Onboard their group", "group-onboarding", ("data.group", name))),
        );
        let inputs =
            vec![hidden(vec![("customer", customer.id.clone())]), field("Reason", "reason:optional").input()];
        let review =
            simple_form(RequestReview::ABOUT.name, inputs, label(icondata_lu::LuScanSearch, "Request"));
        group("stack", vec![group("buttons", buttons), editor("Request a review", review)])
    });
    card(
        "Due diligence and reviews",
        nothing(),
        vec![table_or(&columns, cases.into_iter().map(row).collect(), "They have had no case."), actions],
    )
}

fn document_card(customer: &Customer, documents: Vec<Document>) -> AnyView {
    let row = |it: Document| {
        let download = it.attachment.map(|id| {
            label(icondata_lu::LuDownload, "Download")
                .about(&it.name)
                .downloads(&paths::download(DownloadAttachment::ABOUT.name, id))
        });
        vec![plain(it.name), plain(it.revision.to_string()), or_dash(it.expires_on), download.into_any()]
    };
    let columns = [("Name", "name"), ("Revision", "figure"), ("Expires", "figure"), ("Actions", "actions")];
    let add = for_operators(|| {
        let inputs = vec![
            hidden(vec![("customer", customer.id.clone())]),
            field("Document", "name").example("Passport").required().input(),
            field("Expires", "expires_on:optional").example("2030-01-31").input(),
        ];
        editor(
            "Add or renew a document",
            simple_form(SaveDocument::ABOUT.name, inputs, label(icondata_lu::LuSave, "Save document")),
        )
    });
    card(
        "Documents",
        nothing(),
        vec![table_or(&columns, documents.into_iter().map(row).collect(), "They have no document."), add],
    )
}
