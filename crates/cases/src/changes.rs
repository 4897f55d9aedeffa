//! Creating a case, and the changes to one that concern no one step.

use backroom_engine::explain;
use backroom_engine::store::attachments;
use backroom_model::operations::{AttachToCase, CreateCase, ResolveCase, SendCaseBack, UpdateCase};
use backroom_model::text::cut;
use backroom_model::{Case, Error, ErrorKind, Result, check_status};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sqlx::{Connection, PgConnection, PgTransaction};

use crate::By;
use crate::life::{Life, Move};
use crate::store::{cases, life};

const PATIENCE: &str = "3s";
const LARGEST_ATTACHMENT: usize = 45 << 20;

pub(crate) fn conflict(message: String) -> Error {
    Error::new(ErrorKind::Conflict, message)
}

/// What every change says of its case.
pub(crate) struct Change<'a> {
    pub id: &'a str,
    pub version: Option<i64>,
    pub note: &'a Option<String>,
    pub by: By<'a>,
}

/// Makes a change to an open case, all or nothing, and gives the case as it is afterwards.
macro_rules! change {
    ($connection:ident, $request:ident, $by:ident, |$case:ident| $body:expr) => {{
        let change = $crate::changes::Change {
            id: &$request.id,
            version: $request.version,
            note: &$request.note,
            by: $by,
        };
        let mut transaction = sqlx::Connection::begin($connection).await.map_err(backroom_engine::explain)?;
        let changing = async {
            let mut $case = change.lock(&mut transaction).await?;
            $body;
            $crate::store::cases::get(&mut transaction, &$request.id).await
        };
        let changed = changing.await;
        $crate::changes::end(transaction, changed).await
    }};
}
pub(crate) use change;

/// A transaction that is only dropped keeps its locks until its connection is next used.
pub(crate) async fn end<T>(transaction: PgTransaction<'_>, result: Result<T>) -> Result<T> {
    let ended = if result.is_ok() { transaction.commit().await } else { transaction.rollback().await };
    result.and_then(|value| ended.map(|()| value).map_err(explain))
}

impl<'a> Change<'a> {
    pub async fn lock(&self, connection: &'a mut PgConnection) -> Result<Life<'a>> {
        let mut case = Life::lock(connection, self.id, self.by.name, self.version, PATIENCE).await?;
        // One that SQL created may still be waiting for a node.
        case.start().await?;
        if case.is_resolved {
            return Err(conflict(format!("case {} is resolved", case.id)));
        }
        match self.note.as_deref().map(str::trim).filter(|note| !note.is_empty()) {
            Some(note) if note.chars().count() > 5000 => {
                Err(Error::invalid("a note may have 5,000 characters"))
            }
            Some(note) => case.note(&format!("Note: {note}")).await.map(|()| case),
            None => Ok(case),
        }
    }
}

pub async fn create(connection: &mut PgConnection, request: &CreateCase, by: By<'_>) -> Result<Case> {
    let mut transaction = connection.begin().await.map_err(explain)?;
    let data = request.data.as_ref().map_or("{}", |data| data.as_str());
    let creating = async {
        let id =
            life::insert(&mut transaction, &request.kind, data, request.parent.as_deref(), by.name).await?;
        Life::lock(&mut transaction, &id, by.name, None, PATIENCE).await?.start().await?;
        cases::get(&mut transaction, &id).await
    };
    let created = creating.await;
    end(transaction, created).await
}

pub async fn update(connection: &mut PgConnection, request: &UpdateCase, by: By<'_>) -> Result<Case> {
    if request.replace && request.version.is_none() {
        return Err(Error::invalid(
            "replace needs the version that was read, or it could undo another change",
        ));
    }
    change!(connection, request, by, |case| case.change_data(request.data.as_ref(), request.replace).await?)
}

pub async fn send_back(connection: &mut PgConnection, request: &SendCaseBack, by: By<'_>) -> Result<Case> {
    change!(connection, request, by, |case| {
        if request.upgrade {
            case.rule = life::upgrade(case.db, case.number).await?.into();
        }
        let names =
            case.rule.stages.iter().map(|stage| format!("\"{}\"", stage.name)).collect::<Vec<_>>().join(", ");
        let unknown = || {
            Error::invalid(format!(
                "{} has no stage \"{}\". Its stages are {names}.",
                case.id,
                cut(&request.stage, 100)
            ))
        };
        let stage = case.rule.stage_named(&request.stage).ok_or_else(unknown)?;
        let (later, is_open_to_all) = (
            case.stages_from(stage),
            case.rule.stages[stage].alternate || case.rule.stage_after(None) == Some(stage),
        );
        // A stage that is new to it may stand before those that it has been through.
        if !is_open_to_all && !life::has_entered_any(case.db, case.number, later).await? {
            return Err(conflict(format!("{} has not reached the stage \"{}\" yet", case.id, request.stage)));
        }
        case.note(if request.upgrade {
            "Sent back, under the latest version of its type."
        } else {
            "Sent back."
        })
        .await?;
        case.go(Move::Stage(stage)).await?
    })
}

pub async fn resolve(connection: &mut PgConnection, request: &ResolveCase, by: By<'_>) -> Result<Case> {
    request.status.as_deref().map_or(Ok(()), check_status)?;
    change!(connection, request, by, |case| case.go(Move::Resolve(request.status.clone())).await?)
}

pub async fn attach(connection: &mut PgConnection, request: &AttachToCase, by: By<'_>) -> Result<Case> {
    let content = BASE64_STANDARD
        .decode(&request.base64)
        .map_err(|cause| Error::invalid(format!("base64: {cause}")))?;
    let content_type = request.content_type.as_deref().unwrap_or("application/octet-stream");
    if content.len() > LARGEST_ATTACHMENT
        || ![request.name.trim(), content_type].iter().all(|text| (1..=255).contains(&text.len()))
    {
        return Err(Error::invalid(
            "an attachment has up to 45 MiB, and a name and a content type of 1 to 255 bytes",
        ));
    }
    change!(connection, request, by, |case| {
        attachments::add(case.db, &format!("case:{}", case.id), &request.name, content_type, &content)
            .await?;
        case.note(&format!("Attached {}.", request.name)).await?
    })
}
