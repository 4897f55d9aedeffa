//! What an activity is told about its attempt, and the transaction that it may work in.

use std::sync::Arc;
use std::time::Instant;

use backroom_model::{Error, Result};
use chrono::{DateTime, SecondsFormat, Utc};
use serde::de::DeserializeOwned;
use sqlx::{PgConnection, Postgres};
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::Resources;
use super::log::Log;

pub(crate) type Transaction = sqlx::Transaction<'static, Postgres>;

/// An attempt's transaction, once the activity has asked for it.
pub(crate) struct Begun {
    pub transaction: Transaction,
    /// The server process that runs it, or why it could not take its access group.
    pub backend: sqlx::Result<i32>,
}

/// What an attempt leaves for the engine.
#[derive(Default)]
pub(crate) struct Leavings {
    pub begun: Option<Begun>,
    pub log: Option<Log>,
    /// Present when the attempt is watched.
    pub steps: Option<Vec<(Instant, String)>>,
}

/// One try at one item, or at one run of a job scheduler.
pub struct Attempt {
    pub(crate) id: i64,
    pub(crate) number: u32,
    pub(crate) revision: u32,
    pub(crate) key: Option<Arc<str>>,
    pub(crate) due_at: Option<DateTime<Utc>>,
    pub(crate) access_group: Option<Arc<str>>,
    /// With its id, this is the origin of the items that it queues.
    pub(crate) source: Arc<str>,
    /// The ids of all the items that share its transaction.
    pub(crate) sharers: Vec<i64>,
    pub(crate) resources: Arc<Resources>,
    /// The engine takes them back through the lock, once the activity has dropped this.
    pub(crate) leavings: OwnedMutexGuard<Leavings>,
}

impl Attempt {
    /// The item's or the run's id.
    pub fn id(&self) -> i64 {
        self.id
    }

    /// 1 for the first attempt, and for the first after a requeue.
    pub fn number(&self) -> u32 {
        self.number
    }

    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// For a run of a job scheduler, the time that it is for.
    pub fn due_at(&self) -> Option<DateTime<Utc>> {
        self.due_at
    }

    pub(super) fn due_text(&self) -> Option<String> {
        self.due_at.map(|time| time.to_rfc3339_opts(SecondsFormat::AutoSi, true))
    }

    /// The same for every attempt of this item until its payload is edited, and for no other item.
    pub fn idempotency_key(&self) -> String {
        format!("{}-{}-{}", self.resources.installation, self.id, self.revision)
    }

    /// The transaction that will record the item as processed, begun on the first call. Work done
    /// in it takes effect exactly once, and is rolled back if the attempt fails.
    pub async fn transaction(&mut self) -> &mut PgConnection {
        self.begin(self.access_group.clone()).await
    }

    pub(crate) async fn begin(&mut self, role: Option<Arc<str>>) -> &mut PgConnection {
        let begun = match self.leavings.begun.take() {
            Some(begun) => begun,
            None => {
                let mut transaction = self.resources.begin().await;
                let query = sqlx::query_scalar(
                    "select pg_backend_pid() from set_config('role', coalesce($1, current_setting('role')), true) role,
                         set_config('backroom.origin', $2 || '/' || $3, true) origin,
                         set_config('backroom.due_at', coalesce($4, ''), true) due_at",
                );
                let backend = query
                    .bind(role.as_deref())
                    .bind(&*self.source)
                    .bind(self.id)
                    .bind(self.due_text())
                    .fetch_one(&mut *transaction)
                    .await;
                Begun { transaction, backend }
            }
        };
        &mut self.leavings.begun.insert(begun).transaction
    }

    /// Takes a lock in its transaction, with Backroom's own rights, and then `takes_role` if it has one.
    pub(crate) async fn hold(&mut self, subject: &str, takes_role: bool) -> sqlx::Result<()> {
        let (resources, role) = (self.resources.clone(), self.access_group.clone().filter(|_| takes_role));
        let connection = self.begin(None).await;
        let statements = async {
            sqlx::query("select backroom.hold($1)").bind(subject).execute(&mut *connection).await?;
            if let Some(role) = role {
                sqlx::query("select set_config('role', $1, true)").bind(&*role).execute(connection).await?;
            }
            Ok(())
        };
        resources.in_time(statements).await
    }

    /// Adds a line to the item's log, which keeps the last 100 of each attempt.
    pub fn log(&mut self, line: impl AsRef<str>) {
        self.shared_log().push(line.as_ref());
    }

    /// Begins a step, which a trace shows as lasting until the next. It keeps the first 50 of an attempt.
    pub fn step(&mut self, name: impl std::fmt::Display) {
        if let Some(steps) = self.leavings.steps.as_mut().filter(|steps| steps.len() < 50) {
            steps.push((Instant::now(), super::log::clean(&name.to_string(), 200)));
        }
    }

    pub(super) fn shared_log(&mut self) -> Log {
        self.leavings.log.get_or_insert_default().clone()
    }

    /// A setting's value as it is in force now.
    pub fn setting<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let value = self
            .resources
            .setting(name)
            .ok_or_else(|| Error::not_found(format!("there is no setting named \"{name}\"")))?;
        serde_json::from_value(value).map_err(|cause| Error::invalid(format!("setting \"{name}\": {cause}")))
    }

    /// The bytes of an attachment that the payload lists.
    pub async fn attachment(&mut self, id: i64) -> Result<Vec<u8>> {
        crate::store::attachments::content(self.transaction().await, id).await
    }

    /// A first attempt with no key, and the means to get its leavings back.
    pub(crate) async fn new(
        id: i64,
        resources: Arc<Resources>,
        source: Arc<str>,
    ) -> (Self, Arc<Mutex<Leavings>>) {
        let slot = Arc::new(Mutex::default());
        let leavings = slot.clone().lock_owned().await;
        (
            Self {
                id,
                number: 1,
                revision: 0,
                key: None,
                due_at: None,
                access_group: None,
                source,
                sharers: Vec::new(),
                resources,
                leavings,
            },
            slot,
        )
    }
}
