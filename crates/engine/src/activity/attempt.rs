//! What an activity is told about its attempt, and the transaction that it may work in.

use std::sync::Arc;

use backroom_model::{Error, Result};
use serde::de::DeserializeOwned;
use sqlx::{PgConnection, Postgres};
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::Resources;

pub(crate) type Transaction = sqlx::Transaction<'static, Postgres>;

/// An attempt's transaction, once the activity has asked for it.
pub(crate) struct Begun {
    pub transaction: Transaction,
    /// The server process that runs it, or why it could not take its access group.
    pub backend: sqlx::Result<i32>,
}

/// One try at one item.
pub struct Attempt {
    pub(crate) id: i64,
    pub(crate) number: u32,
    pub(crate) revision: u32,
    pub(crate) key: Option<Arc<str>>,
    pub(crate) access_group: Option<Arc<str>>,
    pub(crate) resources: Arc<Resources>,
    /// The engine takes the transaction back through the lock, once the activity has dropped this.
    pub(crate) transaction: OwnedMutexGuard<Option<Begun>>,
}

impl Attempt {
    /// The item's id.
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

    /// The same for every attempt of this item until its payload is edited, and for no other item.
    pub fn idempotency_key(&self) -> String {
        format!("{}-{}-{}", self.resources.installation, self.id, self.revision)
    }

    /// The transaction that will record the item as processed, begun on the first call. Work done
    /// in it takes effect exactly once, and is rolled back if the attempt fails.
    pub async fn transaction(&mut self) -> &mut PgConnection {
        let begun = match self.transaction.take() {
            Some(begun) => begun,
            None => {
                let mut transaction = self.resources.begin().await;
                let query = sqlx::query_scalar(
                    "select pg_backend_pid() from set_config('role', coalesce($1, current_setting('role')), true)",
                );
                let backend = query.bind(self.access_group.as_deref()).fetch_one(&mut *transaction).await;
                Begun { transaction, backend }
            }
        };
        &mut self.transaction.insert(begun).transaction
    }

    /// A setting's value as it is in force now.
    pub fn setting<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let value = self
            .resources
            .setting(name)
            .ok_or_else(|| Error::not_found(format!("there is no setting named \"{name}\"")))?;
        serde_json::from_value(value).map_err(|cause| Error::invalid(format!("setting \"{name}\": {cause}")))
    }

    /// A place for an attempt's transaction, and the means to get it back.
    pub(crate) async fn transaction_slot() -> (OwnedMutexGuard<Option<Begun>>, Arc<Mutex<Option<Begun>>>) {
        let slot = Arc::new(Mutex::new(None));
        (slot.clone().lock_owned().await, slot)
    }
}
