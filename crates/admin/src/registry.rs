//! The table that joins each operation to its body.

use backroom_cases::{By, store as case_store};
use backroom_engine::store::{
    alert_channels, alerts, apply, attachments, bulk, causes, charts, data_flows, history, items, log_levels,
    nodes, overrides, processors, rules, schedulers, schedules, single_rules, traces,
};
use backroom_listeners::store::listeners::{self, Command};
use backroom_listeners::store::{arrivals, retrying, set_aside};
use backroom_model::RuleKind::{JobScheduler, Listener, QueueProcessor};
use backroom_model::operations::*;
use backroom_model::{Actor, Error, Payload, Result, Role, RuleKind};
use futures::future::BoxFuture;
use sqlx::PgConnection;

use crate::{Admin, audit, export, tokens, users};

/// An operation with a body. Call it through [`Admin`], which checks the permission.
pub trait Perform: Operation {
    /// A change runs in the transaction that writes its audit row.
    fn perform<'a>(
        &'a self,
        connection: &'a mut PgConnection,
        actor: &'a Actor,
    ) -> BoxFuture<'a, Result<Self::Reply>>;
}

/// An actor, as records name them.
pub struct Caller {
    name: String,
    acts_for_all: bool,
}

impl From<&Actor> for Caller {
    fn from(actor: &Actor) -> Self {
        // A token is an application's, which acts for users of its own.
        Self {
            name: actor.to_string(),
            acts_for_all: actor.kind != "user" || actor.role == Role::Administrator,
        }
    }
}

impl Caller {
    pub fn for_cases(&self) -> By<'_> {
        By { name: &self.name, acts_for_all: self.acts_for_all }
    }
}

macro_rules! register {
    ($($operation:ty => |$connection:ident, $request:pat_param $(, $by:ident)?| $body:expr,)*) => {
        $(impl Perform for $operation {
            fn perform<'a>(&'a self, $connection: &'a mut PgConnection, _actor: &'a Actor) -> BoxFuture<'a, Result<Self::Reply>> {
                let $request = self;
                $(let $by = Caller::from(_actor);)?
                Box::pin(async move { $body.await })
            }
        })*

        pub(crate) const ENTRIES: &[Entry] = &[$(Entry::of::<$operation>()),*];
    };
}

register! {
    ApplyRules => |db, request| apply::apply(db, &request.rules, request.mode),
    ExportRules => |db, request| rules::export(db, request),
    ListSettings => |db, request| overrides::list_settings(db, request),
    SetSetting => |db, request| overrides::set_setting(db, request),
    ResetSetting => |db, request| overrides::reset(db, RuleKind::Setting, &request.name, None),
    ListActivities => |db, request| rules::list_activities(db, request),
    GetOverview => |db, _| nodes::overview(db),
    ListNodes => |db, request| nodes::list(db, request),
    DrainNode => |db, request| nodes::set_drained(db, &request.name, true),
    ResumeNode => |db, request| nodes::set_drained(db, &request.name, false),
    CreateQueueProcessor => |db, request| processors::create(db, request),
    GetDataFlow => |db, request| data_flows::get(db, request),
    GetChart => |db, request| charts::get(db, request),
    ListQueueProcessors => |db, request| processors::list(db, request),
    GetQueueProcessor => |db, request| processors::get(db, request),
    EnableQueueProcessor => |db, it| overrides::set_enabled(db, QueueProcessor, &it.processor, true, (&it.reason, it.expires_in)),
    DisableQueueProcessor => |db, it| overrides::set_enabled(db, QueueProcessor, &it.processor, false, (&it.reason, it.expires_in)),
    StopQueueProcessor => |db, request| processors::set_stopped(db, &request.processor, request.node.as_deref(), true),
    StartQueueProcessor => |db, request| processors::set_stopped(db, &request.processor, request.node.as_deref(), false),
    OverrideQueueProcessor => |db, it| overrides::override_rule(db, QueueProcessor, &it.processor, &it.values, (&it.reason, it.expires_in)),
    ResetQueueProcessor => |db, request| {
        overrides::reset(db, QueueProcessor, &request.processor, request.keys.as_deref())
    },
    CancelItem => |db, request| items::cancel(db, request),
    Enqueue => |db, request, by| enqueue(db, request, &by.name),
    ListItems => |db, request| items::find(db, &request.into()),
    ListBrokenItems => |db, request| items::find(db, &request.into()),
    FindItems => |db, request| items::find(db, request),
    ExportItems => |db, request| export::items(db, request),
    ListCauses => |db, request| causes::list(db, request),
    ListHistory => |db, request| history::list(db, request),
    GetItem => |db, request| items::get(db, request),
    EditBrokenItem => |db, request| items::edit(db, request),
    PreviewBulkAction => |db, request| bulk::preview(db, &request.0),
    StartBulkAction => |db, request, by| bulk::start(db, request, &by.name),
    RequeueBrokenItems => |db, request, by| bulk::start(db, &request.into(), &by.name),
    RemoveBrokenItems => |db, request, by| bulk::start(db, &request.into(), &by.name),
    ListBulkActions => |db, request| bulk::list(db, request),
    GetBulkAction => |db, request| bulk::get(db, request.id),
    CancelBulkAction => |db, request| bulk::cancel(db, request.id),
    ResumeBulkAction => |db, request| bulk::resume(db, request),
    UndoBulkAction => |db, request, by| bulk::undo(db, request.id, &by.name),
    StartTrace => |db, request, by| traces::start(db, request, &by.name),
    StopTrace => |db, request| traces::stop(db, request.id),
    ListTraces => |db, request| traces::list(db, request),
    GetTrace => |db, request| traces::get(db, request.id),
    ListTraceEvents => |db, request| traces::events(db, request),
    ExportTrace => |db, request| traces::export(db, request),
    ListLogCategories => |db, request| log_levels::list(db, request),
    SetLogLevel => |db, request| log_levels::set(db, request),
    ListAlerts => |db, request| alerts::list(db, request),
    ListAlertThresholds => |db, request| alerts::list_thresholds(db, request),
    SetAlertThreshold => |db, request| alerts::set_threshold(db, request),
    ResetAlertThreshold => |db, request| alerts::reset_threshold(db, request),
    ListAlertChannels => |db, request| alert_channels::list(db, request),
    AddAlertChannel => |db, request| alert_channels::add(db, request),
    RemoveAlertChannel => |db, request| alert_channels::remove(db, request),
    DropQueueProcessor => |db, request| single_rules::drop_rule(db, QueueProcessor, &request.processor),
    ListRuleNames => |db, request| rules::list_names(db, request),
    ListJobSchedulers => |db, request| schedulers::list(db, request),
    GetJobScheduler => |db, request| schedulers::get(db, &request.scheduler),
    CreateJobScheduler => |db, request| schedulers::create(db, request),
    EnableJobScheduler => |db, it| overrides::set_enabled(db, JobScheduler, &it.scheduler, true, (&it.reason, it.expires_in)),
    DisableJobScheduler => |db, it| overrides::set_enabled(db, JobScheduler, &it.scheduler, false, (&it.reason, it.expires_in)),
    OverrideJobScheduler => |db, it| overrides::override_rule(db, JobScheduler, &it.scheduler, &it.values, (&it.reason, it.expires_in)),
    ResetJobScheduler => |db, request| overrides::reset(db, JobScheduler, &request.scheduler, request.keys.as_deref()),
    RunJobScheduler => |db, request, by| schedulers::run_now(db, &request.scheduler, &by.name),
    CancelRuns => |db, request| schedulers::cancel(db, request),
    ListRuns => |db, request| schedulers::runs(db, request),
    PreviewSchedule => |db, request| schedules::preview(db, request),
    GetScheduleTimeline => |db, request| schedules::timeline(db, request),
    DropJobScheduler => |db, request| single_rules::drop_rule(db, JobScheduler, &request.scheduler),
    ListListeners => |db, request| listeners::list(db, request),
    GetListener => |db, request| listeners::get(db, &request.listener),
    GetListenerChart => |db, request| listeners::chart(db, request),
    CreateListener => |db, request| listeners::create(db, request),
    EditListener => |db, request| listeners::edit(db, request),
    DisableListener => |db, it| overrides::set_enabled(db, Listener, &it.listener, false, (&it.reason, it.expires_in)),
    EnableListener => |db, it| overrides::set_enabled(db, Listener, &it.listener, true, (&it.reason, it.expires_in)),
    StopListener => |db, request| listeners::command(db, &request.listener, Command::Stop),
    StartListener => |db, request| listeners::command(db, &request.listener, Command::Start),
    RestartListener => |db, request| listeners::command(db, &request.listener, Command::Restart),
    TestListener => |db, request| listeners::command(db, &request.listener, Command::Test),
    OverrideListener => |db, it| overrides::override_rule(db, Listener, &it.listener, &it.values, (&it.reason, it.expires_in)),
    ResetListener => |db, request| overrides::reset(db, Listener, &request.listener, request.keys.as_deref()),
    PreviewFile => |db, request| backroom_listeners::preview(db, request),
    ListArrivals => |db, request| arrivals::list(db, request),
    ListArrivalItems => |db, request| arrivals::items(db, request),
    DownloadAttachment => |db, request| attachments::download(db, request),
    ListSetAside => |db, request| set_aside::list(db, request),
    DownloadSetAside => |db, request| set_aside::download(db, request),
    RetrySetAside => |db, request| retrying::retry(db, request),
    MendSetAside => |db, request| retrying::mend(db, request),
    RemoveSetAside => |db, request| set_aside::remove(db, request),
    DropListener => |db, request| single_rules::drop_rule(db, Listener, &request.listener),
    ListCaseTypes => |db, request| case_store::cases::types(db, request),
    ListCases => |db, request| case_store::cases::list(db, request),
    GetCase => |db, request| backroom_cases::get(db, &request.id),
    ListCaseHistory => |db, request| case_store::cases::history(db, request),
    CreateCase => |db, request, by| backroom_cases::create(db, request, by.for_cases()),
    UpdateCase => |db, request, by| backroom_cases::update(db, request, by.for_cases()),
    AdvanceCase => |db, request, by| backroom_cases::advance(db, request, by.for_cases()),
    ApproveCase => |db, request, by| backroom_cases::approve(db, request, by.for_cases()),
    RejectCase => |db, request, by| backroom_cases::reject(db, request, by.for_cases()),
    ReassignCase => |db, request, by| backroom_cases::reassign(db, request, by.for_cases()),
    SendCaseBack => |db, request, by| backroom_cases::send_back(db, request, by.for_cases()),
    ResolveCase => |db, request, by| backroom_cases::resolve(db, request, by.for_cases()),
    AttachToCase => |db, request, by| backroom_cases::attach(db, request, by.for_cases()),
    ListWorklists => |db, request| case_store::work::lists(db, request),
    ListWork => |db, request, by| case_store::work::list(db, request, &by.name),
    ListNotices => |db, request, by| case_store::work::notices(db, request, &by.name),
    TakeNextWork => |db, request, by| backroom_cases::take_next(db, request, by.for_cases()),
    ListServiceLevels => |db, request| case_store::service_levels::list(db, request),
    ListClocks => |db, request| case_store::service_levels::clocks(db, request),
    GetAttainment => |db, request| case_store::service_levels::attainment(db, request),
    CreateToken => |db, request| tokens::create(db, request),
    ListTokens => |db, request| tokens::list(db, request),
    RevokeToken => |db, request| tokens::revoke(db, request),
    InviteUser => |db, request| users::invite(db, request.role, false),
    ListUsers => |db, request| users::list(db, request),
    SetUserRole => |db, request| users::set_role(db, request),
    RemoveUser => |db, request| users::remove(db, request),
    ListAudit => |db, request| audit::list(db, request),
}

async fn enqueue(connection: &mut PgConnection, request: &Enqueue, by: &str) -> Result<Queued> {
    let ids =
        backroom_engine::store::enqueue::enqueue_as(connection, Some(by), &request.processor, &request.items)
            .await?;
    Ok(Queued { id: ids.first().copied().flatten().filter(|_| ids.len() == 1), ids })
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

#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub about: About,
    pub call: for<'a> fn(&'a Admin, &'a Actor, Input<'a>) -> BoxFuture<'a, Result<Answer>>,
}

impl Entry {
    pub const fn of<O: Perform>() -> Self {
        Self { about: O::ABOUT, call: call::<O> }
    }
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
            Input::Query(text) => serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(
                url::form_urlencoded::parse(text.as_bytes()),
            ))
            .map_err(|cause| cause.to_string()),
        };
        let request =
            request.map_err(|cause| Error::invalid(format!("the request is not valid: {cause}")))?;
        let reply = admin.call(actor, &request).await?;
        Ok(Answer { summary: request.summary(&reply), reply: Payload::new(&reply)? })
    })
}
