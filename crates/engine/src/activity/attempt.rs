//! What an activity is told about its attempt, and the transaction that it may work in.

use std::sync::Arc;

use sqlx::{PgConnection, Postgres};
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::Resources;

pub(crate) type Transaction = sqlx::Transaction<'static, Postgres>;

/// One try at one item.
pub struct Attempt {
    pub(crate) id: i64,
    pub(crate) number: u32,
    pub(crate) revision: u32,
    pub(crate) key: Option<Arc<str>>,
    pub(crate) resources: Arc<Resources>,
    /// The engine takes the transaction back through the lock, once the activity has dropped this.
    pub(crate) transaction: OwnedMutexGuard<Option<Transaction>>,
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
        let transaction = match self.transaction.take() {
            Some(begun) => begun,
            None => self.resources.begin().await,
        };
        self.transaction.insert(transaction)
    }

    /// A place for an attempt's transaction, and the means to get it back.
    pub(crate) async fn transaction_slot()
    -> (OwnedMutexGuard<Option<Transaction>>, Arc<Mutex<Option<Transaction>>>) {
        let slot = Arc::new(Mutex::new(None));
        (slot.clone().lock_owned().await, slot)
    }
}
