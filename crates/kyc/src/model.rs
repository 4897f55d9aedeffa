//! What the operations reply with.

use backroom_model::ListedCase;
use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Customer {
    pub id: String,
    pub name: String,
    /// `person` or `organisation`.
    pub kind: String,
    #[serde(alias = "group_name")]
    pub group: Option<String>,
    pub country: String,
    /// The higher of `own_risk` and their country's.
    pub risk: String,
    pub own_risk: String,
    pub next_review: Option<NaiveDate>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CustomerFile {
    pub customer: Customer,
    /// Their policy profile.
    pub answers: Vec<Item>,
    /// The latest hundred of each.
    pub documents: Vec<Document>,
    pub cases: Vec<ListedCase>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Document {
    pub id: i64,
    pub name: String,
    pub expires_on: Option<NaiveDate>,
    pub revision: u32,
    pub attachment: Option<i64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AnswerChange {
    pub id: i64,
    pub saved_at: DateTime<Utc>,
    pub case_id: String,
    pub kyc_type: String,
    pub item: String,
    /// `added`, `updated` or `deleted`.
    pub change: String,
    pub old_answer: Option<String>,
    pub new_answer: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Country {
    pub code: String,
    pub name: String,
    pub risk: String,
    pub customers: u64,
}

/// A question of a KYC type. It applies to the customers who meet each condition that it has.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Item {
    pub id: String,
    pub kyc_type: String,
    pub question: String,
    pub kind: Option<String>,
    pub least_risk: Option<String>,
    pub country: Option<String>,
    /// In a questionnaire or a profile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stack {
    pub version: u32,
    pub hash: String,
    pub note: String,
    pub published_at: DateTime<Utc>,
    pub items: Vec<Item>,
}

/// A version of the stack, and how many cases in flight are on it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Version {
    pub version: u32,
    pub hash: String,
    pub note: String,
    pub published_at: DateTime<Utc>,
    pub cases: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RollOut {
    /// The cases in flight on the latest hash, and on any other.
    pub current: u64,
    pub behind: u64,
    /// Whether KYCWatchDog has started the update to the latest version.
    pub has_started: bool,
    pub is_held_off: bool,
    /// The latest twenty, newest first.
    pub versions: Vec<Version>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Questionnaire {
    pub customer: Customer,
    pub hash: String,
    pub is_latest: bool,
    pub missing: u32,
    pub questions: Vec<Item>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavedAnswers {
    pub missing: u32,
    pub is_submitted: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavedCountry {
    pub has_new_risk: bool,
}

/// The due-diligence data of a case, as it was approved.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Approval {
    pub case: String,
    pub at: DateTime<Utc>,
    pub hash: String,
    pub customer: Customer,
    pub questions: Vec<Item>,
}

/// Items by their KYC type, with the types in the order in which they first appear.
pub(crate) fn by_type(items: &[Item]) -> Vec<(&str, Vec<&Item>)> {
    let mut types: Vec<(&str, Vec<&Item>)> = Vec::new();
    for item in items {
        match types.iter_mut().find(|known| known.0 == item.kyc_type) {
            Some(known) => known.1.push(item),
            None => types.push((&item.kyc_type, vec![item])),
        }
    }
    types
}
