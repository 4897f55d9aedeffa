//! Opening a case for what a listener has taken. A reply joins the case that it answers.

use backroom_model::text::cut;
use backroom_model::{Attachment, CaseTypeRule, Error, Payload, Result};
use serde::Deserialize;
use sqlx::PgConnection;

use crate::commands::PATIENCE;
use crate::life::Life;
use crate::store::{life, mail};

/// A header can list any number.
const MOST_IDS: usize = 100;

#[derive(Deserialize)]
pub(crate) struct Opening {
    #[serde(rename = "type")]
    kind: String,
    /// These two say whether the listener wrote the fields of `data` that are read here, or its sender did.
    is_mail: bool,
    has_attachments: bool,
    data: Payload,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Mail {
    from: Option<Address>,
    subject: Option<String>,
    text: Option<String>,
    message_id: Option<String>,
    in_reply_to: serde_json::Value,
    references: Vec<String>,
    attachments: Vec<Attachment>,
}

#[derive(Deserialize)]
struct Address {
    address: Option<String>,
}

impl Mail {
    /// Those that it answers, the nearest first.
    fn answered(&self) -> Vec<&str> {
        let nearest = self
            .in_reply_to
            .as_array()
            .map_or(std::slice::from_ref(&self.in_reply_to), Vec::as_slice)
            .iter()
            .filter_map(|id| id.as_str());
        nearest.chain(self.references.iter().rev().map(String::as_str)).take(MOST_IDS).collect()
    }

    fn sender(&self) -> Option<&str> {
        self.from.as_ref()?.address.as_deref()
    }

    /// The words of its subject that could be a case's id.
    fn mentioned(&self) -> Vec<&str> {
        let words = self.subject.iter().flat_map(|subject| {
            subject.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-')
        });
        words.filter(|word| word.contains('-')).take(MOST_IDS).collect()
    }
}

pub(crate) async fn open(
    db: &mut PgConnection,
    item: i64,
    Opening { kind, is_mail, has_attachments, data }: Opening,
) -> Result<()> {
    let mail: Mail = if has_attachments {
        serde_json::from_str(data.as_str()).map_err(|cause| Error::invalid(cause.to_string()))?
    } else {
        Mail::default()
    };
    let (by, from) = ("listener", mail.sender().unwrap_or("an unknown sender"));
    let answered = if is_mail {
        mail::case_answered(db, &kind, &mail.answered(), &mail.mentioned(), mail.sender()).await?
    } else {
        None
    };
    let mut parent = None;
    if let Some(id) = answered {
        let case = Life::lock(db, &id, by, None, PATIENCE).await?;
        if !case.is_resolved {
            let [subject, text] =
                [&mail.subject, &mail.text].map(|text| text.as_deref().unwrap_or_default().trim());
            let words = format!("A reply came from {from}: {}\n\n{}", cut(subject, 300), cut(text, 9000));
            mail::keep_reply(case.db, &case.id, item, &data).await?;
            return file(case, &kind, item, &mail, words.trim()).await;
        }
        // Nobody looks at a resolved case.
        parent = Some(id);
    }
    let id = mail::insert_answering(db, &kind, &data, parent.as_deref(), by).await?;
    let words = if is_mail {
        format!("It came as a mail from {from}.")
    } else {
        "It came from a listener.".to_owned()
    };
    file(Life::lock(db, &id, by, None, PATIENCE).await?, &kind, item, &mail, &words).await
}

async fn file(mut case: Life<'_>, kind: &str, item: i64, mail: &Mail, words: &str) -> Result<()> {
    life::note(case.db, case.number, case.by, words, Some((CaseTypeRule::PROCESSOR, item))).await?;
    let attachments: Vec<i64> = mail.attachments.iter().map(|file| file.id).collect();
    mail::adopt(case.db, case.number, kind, mail.message_id.as_deref(), &attachments).await?;
    case.start().await
}
