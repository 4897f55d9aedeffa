//! The table that joins each operation to its body.

use backroom_engine::store::{apply, broken, items, overrides, processors, rules};
use backroom_model::operations::*;
use backroom_model::{Actor, Error, ItemState, Payload, Result, RuleKind};
use futures::future::BoxFuture;
use sqlx::PgConnection;

use crate::{Admin, audit, tokens, users};

/// An operation with a body. Call it through [`Admin`], which checks the permission.
pub trait Perform: Operation {
    #[doc(hidden)]
    fn perform<'a>(&'a self, connection: &'a mut PgConnection) -> BoxFuture<'a, Result<Self::Reply>>;
}

macro_rules! register {
    ($($operation:ty => |$connection:ident, $request:ident| $body:expr,)*) => {
        $(impl Perform for $operation {
            fn perform<'a>(&'a self, $connection: &'a mut PgConnection) -> BoxFuture<'a, Result<Self::Reply>> {
                let $request = self;
                Box::pin(async move { $body.await })
            }
        })*

        const ENTRIES: &[Entry] = &[$(Entry { about: <$operation>::ABOUT, call: call::<$operation> }),*];
    };
}

register! {
    ApplyRules => |db, request| apply::apply(db, &request.rules, request.mode),
    ExportRules => |db, request| rules::export(db, request),
    ListSettings => |db, request| overrides::list_settings(db, request),
    SetSetting => |db, request| overrides::set_setting(db, request),
    ResetSetting => |db, request| overrides::reset(db, RuleKind::Setting, &request.name, None),
    ListNodes => |db, request| processors::list_nodes(db, request),
    ListQueueProcessors => |db, request| processors::list(db, request),
    GetQueueProcessor => |db, request| processors::get(db, request),
    EnableQueueProcessor => |db, request| {
        processors::set_enabled(db, &request.processor, true, request.reason.clone(), request.expires_in)
    },
    DisableQueueProcessor => |db, request| {
        processors::set_enabled(db, &request.processor, false, request.reason.clone(), request.expires_in)
    },
    StopQueueProcessor => |db, request| processors::set_stopped(db, &request.processor, request.node.as_deref(), true),
    StartQueueProcessor => |db, request| processors::set_stopped(db, &request.processor, request.node.as_deref(), false),
    OverrideQueueProcessor => |db, request| overrides::override_processor(db, request),
    ResetQueueProcessor => |db, request| {
        overrides::reset(db, RuleKind::QueueProcessor, &request.processor, request.keys.as_deref())
    },
    CancelItem => |db, request| items::cancel(db, request),
    Enqueue => |db, request| enqueue(db, request),
    ListItems => |db, request| items::list(db, request),
    ListBrokenItems => |db, request| items::list(db, &broken_only(request)),
    ListHistory => |db, request| items::history(db, request),
    GetBrokenItem => |db, request| broken::get(db, request),
    EditBrokenItem => |db, request| broken::edit(db, request),
    RequeueBrokenItems => |db, request| broken::requeue(db, request),
    RemoveBrokenItems => |db, request| broken::remove(db, request),
    CreateToken => |db, request| tokens::create(db, request),
    ListTokens => |db, request| tokens::list(db, request),
    RevokeToken => |db, request| tokens::revoke(db, request),
    InviteUser => |db, request| users::invite(db, request.role, false),
    ListUsers => |db, request| users::list(db, request),
    RemoveUser => |db, request| users::remove(db, request),
    ListAudit => |db, request| audit::list(db, request),
}

async fn enqueue(connection: &mut PgConnection, request: &Enqueue) -> Result<Queued> {
    let ids = backroom_engine::enqueue_many(connection, &request.processor, &request.items).await?;
    Ok(Queued { id: ids.first().copied().flatten().filter(|_| ids.len() == 1), ids })
}

fn broken_only(request: &ListBrokenItems) -> ListItems {
    let ListBrokenItems { processor, cursor, limit } = request.clone();
    ListItems { processor, state: ItemState::Broken, cursor, limit }
}

/// A request that has not been decoded.
#[derive(Clone, Copy)]
pub enum Input<'a> {
    Json(&'a str),
    /// A URL's query.
    Query(&'a str),
}

impl<'a> Input<'a> {
    pub(crate) fn text(self) -> &'a str {
        let (Self::Json(text) | Self::Query(text)) = self;
        text
    }
}

pub(crate) struct Entry {
    pub about: About,
    pub call: for<'a> fn(&'a Admin, &'a Actor, Input<'a>) -> BoxFuture<'a, Result<Answer>>,
}

pub fn operations() -> impl Iterator<Item = About> {
    ENTRIES.iter().map(|entry| entry.about)
}

pub(crate) fn find(name: &str) -> Result<&'static Entry> {
    let entry = ENTRIES.iter().find(|entry| entry.about.name == name);
    entry.ok_or_else(|| Error::not_found(format!("there is no operation named {name:?}")))
}

fn call<'a, O: Perform>(
    admin: &'a Admin,
    actor: &'a Actor,
    input: Input<'a>,
) -> BoxFuture<'a, Result<Answer>> {
    Box::pin(async move {
        let request: Result<O, String> = match input {
            // Callers assemble this JSON, so a place in it would mean nothing to whoever sent its parts.
            Input::Json(text) => serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(
                text,
            ))
            .map_err(|cause| {
                let place = format!(" at line {} column {}", cause.inner().line(), cause.inner().column());
                cause.to_string().replace(&place, "")
            }),
            Input::Query(text) => serde_urlencoded::from_str(text).map_err(|cause| cause.to_string()),
        };
        let request =
            request.map_err(|cause| Error::invalid(format!("the request is not valid: {cause}")))?;
        let reply = admin.call(actor, &request).await?;
        Ok(Answer { summary: request.summary(&reply), reply: Payload::new(&reply)? })
    })
}
