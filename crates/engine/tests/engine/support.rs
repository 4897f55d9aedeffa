//! Activities and steps that several tests share.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use backroom_engine::store::broken;
use backroom_engine::{ActivityResult, Attempt, NodeBuilder, Payload};
use backroom_model::BrokenItem;
use backroom_model::operations::{
    BrokenFilter, EditBrokenItem, GetBrokenItem, ListHistory, RemoveBrokenItems, RequeueBrokenItems,
};
use backroom_testkit::{TestDatabase, until_equal};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

pub const RECORD: &str = "insert into seen (payload) values ($1)";
/// Fails, after writing its row, for a payload with `"bad": true`.
pub const RECORD_UNLESS_BAD: &str =
    "insert into seen (payload) values ($1) returning 1 / (payload -> 'bad' is distinct from 'true')::int";

/// Makes node 1 the owner of processor 1, for tests that call the engine's functions themselves.
pub const STAND_IN_OWNER: &str =
    "insert into backroom.nodes (name, node_types, connection_name, expires_at) values ('n', '{}', '', now() + '1h');
     insert into backroom.leases (processor_id, node_id, slots, handed_over, accepts, has_room, busy_threads)
     values (1, 1, -1, '[]', true, true, 0)";

pub async fn record(payload: Payload, mut attempt: Attempt) -> ActivityResult {
    let insert = sqlx::query("insert into seen (payload) values ($1::jsonb)").bind(payload.as_str());
    insert.execute(attempt.transaction().await).await?;
    Ok(())
}

/// An activity that holds each item with `"hold": true` until it is opened, and then records it.
#[derive(Clone, Default)]
pub struct Gate {
    opened: CancellationToken,
    held: Arc<AtomicUsize>,
}

impl Gate {
    pub fn on(&self, node: NodeBuilder) -> NodeBuilder {
        let gate = self.clone();
        node.activity("a", move |payload: Value, attempt| {
            let gate = gate.clone();
            async move {
                if payload["hold"] == true {
                    gate.held.fetch_add(1, SeqCst);
                    gate.opened.cancelled().await;
                }
                record(Payload::new(&payload)?, attempt).await
            }
        })
    }

    /// How many attempts have reached it.
    pub fn held(&self) -> usize {
        self.held.load(SeqCst)
    }

    pub async fn until_held(&self, attempts: usize) {
        until_equal("attempts at the gate", attempts, async || self.held()).await;
    }

    pub fn open(&self) {
        self.opened.cancel();
    }
}

pub async fn queue(db: &TestDatabase, payload: &str, key: Option<&str>) -> i64 {
    let query = sqlx::query_scalar("select backroom.enqueue('p', $1, key => $2)").bind(payload).bind(key);
    query.fetch_one(db.pool()).await.unwrap()
}

/// The `n` of each row of `seen`, in order.
pub async fn seen(db: &TestDatabase) -> Vec<i32> {
    db.value("select array(select (payload ->> 'n')::int from seen order by turn)").await
}

pub async fn broken_item(db: &TestDatabase, id: i64) -> BrokenItem {
    db.until_count(&format!("backroom.broken_items where id = {id}"), 1).await;
    broken::get(&mut *db.connection().await, &GetBrokenItem { processor: "p".into(), id }).await.unwrap()
}

pub async fn error_of(db: &TestDatabase, id: i64) -> String {
    broken_item(db, id).await.item.error.unwrap()
}

/// Returns whether the payload changed.
pub async fn edit_and_requeue(db: &TestDatabase, id: i64, payload: &str) -> bool {
    let request =
        EditBrokenItem { processor: "p".into(), id, payload: payload.parse().unwrap(), requeue: true };
    broken::edit(&mut *db.connection().await, &request).await.unwrap().changed
}

pub async fn requeue(db: &TestDatabase, filter: BrokenFilter) -> u64 {
    let request = RequeueBrokenItems { processor: "p".into(), ids: None, filter: Some(filter) };
    broken::requeue(&mut *db.connection().await, &request).await.unwrap().count
}

pub async fn remove(db: &TestDatabase, ids: &[i64]) -> u64 {
    let request = RemoveBrokenItems { processor: "p".into(), ids: Some(ids.to_vec()), filter: None };
    broken::remove(&mut *db.connection().await, &request).await.unwrap().count
}

/// Waits until the node has sent this many more heartbeats, which is how a test lets time pass.
pub async fn after_heartbeats(db: &TestDatabase, beats: i64) {
    let from: i64 = db.value("select max(beat) from backroom.nodes").await;
    backroom_testkit::until("heartbeats", async || {
        db.value::<i64>("select max(beat) from backroom.nodes").await >= from + beats
    })
    .await;
}

pub async fn assert_nothing_left_behind(db: &TestDatabase) {
    for table in ["blocked_keys", "failed_attempts", "large_payloads", "original_payloads"] {
        db.until_count(&format!("backroom.{table}"), 0).await;
    }
}

pub async fn history(
    db: &TestDatabase,
    request: ListHistory,
) -> backroom_model::Page<backroom_model::ProcessedItem> {
    let request = ListHistory { processor: "p".into(), ..request };
    backroom_engine::store::items::history(&mut *db.connection().await, &request).await.unwrap()
}
