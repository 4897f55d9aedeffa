//! What can be asked of the application. Once registered, each has its permission check, audit row and REST route.

use std::collections::BTreeMap;

use backroom_admin::{Admin, Perform};
use backroom_model::Permission::{Operate, Read};
use backroom_model::operations::{About, Done, Operation};
use backroom_model::text::counted;
use backroom_model::{Actor, Page, Result};
use chrono::NaiveDate;
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use sqlx::PgConnection;

use crate::model::*;
use crate::store::{customers, diligence, regulations};

/// Each has its request, its reply, how it is reached, its body and, for a change, the sentence that says what it did.
macro_rules! operations {
    ($(
        $(#[$note:meta])* $request:ident { $($(#[$field_note:meta])* $field:ident: $kind:ty,)* }
        => $reply:ty, $about:expr, $body:path $(, $summary:expr)?;
    )*) => {
        $(
            $(#[$note])*
            #[derive(Clone, Debug, Default, Serialize, Deserialize)]
            #[serde(deny_unknown_fields)]
            pub struct $request {
                $($(#[$field_note])* pub $field: $kind,)*
            }

            impl Operation for $request {
                type Reply = $reply;
                const ABOUT: About = $about;

                $(fn summary(&self, reply: &$reply) -> String {
                    let summary: fn(&Self, &$reply) -> String = $summary;
                    summary(self, reply)
                })?
            }

            impl Perform for $request {
                fn perform<'a>(&'a self, connection: &'a mut PgConnection, actor: &'a Actor) -> BoxFuture<'a, Result<$reply>> {
                    Box::pin($body(connection, self, actor))
                }
            }
        )*

        pub fn register(admin: Admin) -> Admin {
            admin$(.with::<$request>())*
        }
    };
}

operations! {
    /// By id. `search` looks in ids, names and groups.
    ListCustomers { search: Option<String>, cursor: Option<String>, limit: Option<u32>, }
        => Page<Customer>, About::get("kyc-list-customers", Read, "/kyc/customers"), customers::list;
    GetCustomer { customer: String, }
        => CustomerFile, About::get("kyc-get-customer", Read, "/kyc/customers/{customer}"), customers::get;
    /// Newest first.
    ListChanges { customer: String, cursor: Option<String>, limit: Option<u32>, }
        => Page<AnswerChange>, About::get("kyc-list-changes", Read, "/kyc/customers/{customer}/changes"), customers::changes;
    /// Adds one, or changes the fields that it gives.
    SaveCustomer {
        customer: String, name: Option<String>, kind: Option<String>, group: Option<String>, country: Option<String>,
        risk: Option<String>, next_review: Option<NaiveDate>,
    } => Customer, About::post("kyc-save-customer", Operate, "/kyc/customers"), customers::save,
        |_, customer| format!("Saved the customer {}.", customer.id);
    /// Adds a document, or a revision of the one with that name.
    SaveDocument { customer: String, name: String, expires_on: Option<NaiveDate>, }
        => Document, About::post("kyc-save-document", Operate, "/kyc/customers/{customer}/documents"), customers::save_document,
        |request, document| format!("Saved revision {} of a document of {}.", document.revision, request.customer);
    RequestReview { customer: String, reason: Option<String>, }
        => Done, About::post("kyc-request-review", Operate, "/kyc/customers/{customer}/request-review"), customers::request_review,
        |request, _| format!("Asked for a review of {}.", request.customer);
    ListCountries { cursor: Option<String>, limit: Option<u32>, }
        => Page<Country>, About::get("kyc-list-countries", Read, "/kyc/countries"), customers::countries;
    /// Adds one, or changes the fields that it gives.
    SaveCountry { code: String, name: Option<String>, risk: Option<String>, }
        => SavedCountry, About::post("kyc-save-country", Operate, "/kyc/countries"), customers::save_country,
        |request, saved| format!("Saved {}.{}", request.code.to_uppercase(), if saved.has_new_risk { " Each of its customers gets a review." } else { "" });

    GetQuestionnaire { case: String, }
        => Questionnaire, About::get("kyc-get-questionnaire", Read, "/kyc/cases/{case}"), diligence::questionnaire;
    SaveAnswers {
        case: String,
        /// Answers by their items' ids. An empty one clears what was there.
        #[serde(default)] data: BTreeMap<String, String>,
        /// Whether to complete the assignment, if no question is left.
        #[serde(default)] submit: bool,
    } => SavedAnswers, About::post("kyc-save-answers", Operate, "/kyc/cases/{case}/answers"), diligence::save_answers,
        |request, saved| match (saved.is_submitted, saved.missing) {
            (true, _) => format!("Sent {} for review.", request.case),
            (_, 0) => format!("Saved the answers of {}.", request.case),
            (_, missing) => format!("Saved the answers of {}, which has {} left.", request.case, counted(missing.into(), "question")),
        };

    GetRegulations {} => Stack, About::get("kyc-get-regulations", Read, "/kyc/regulations"), regulations::latest;
    /// Adds or replaces `items`, and takes out those in `remove`.
    PublishRegulations { #[serde(default)] items: Vec<Item>, #[serde(default)] remove: Vec<String>, reason: String, }
        => Stack, About::post("kyc-publish-regulations", Operate, "/kyc/regulations"), regulations::publish,
        |_, stack| format!("Published version {} of the regulations.", stack.version);
    GetRollOut {} => RollOut, About::get("kyc-get-roll-out", Read, "/kyc/roll-out"), regulations::roll_out;
}
