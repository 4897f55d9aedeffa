//! Activities and steps that several tests share.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use backroom_engine::store::{bulk, items, overrides};
use backroom_engine::{ActivityResult, Attempt, NodeBuilder, Payload};
use backroom_model::operations::{EditBrokenItem, GetItem, ListHistory, StartBulkAction};
use backroom_model::{BulkAction, BulkVerb, ItemDetails, ItemFilter, ItemState, RuleKind};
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

pub async fn details(db: &TestDatabase, id: i64) -> ItemDetails {
    items::get(&mut *db.connection().await, &GetItem { processor: "p".into(), id }).await.unwrap()
}

pub async fn broken_item(db: &TestDatabase, id: i64) -> ItemDetails {
    db.until_count(&format!("backroom.broken_items where id = {id}"), 1).await;
    details(db, id).await
}

pub async fn error_of(db: &TestDatabase, id: i64) -> String {
    broken_item(db, id).await.item.unwrap().error.unwrap()
}

/// Returns whether the payload changed.
pub async fn edit_and_requeue(db: &TestDatabase, id: i64, payload: &str) -> bool {
    let request =
        EditBrokenItem { processor: "p".into(), id, payload: payload.parse().unwrap(), requeue: true };
    items::edit(&mut *db.connection().await, &request).await.unwrap().changed
}

/// A bulk action on all of `p`'s items in a state.
pub fn on_all(verb: BulkVerb, state: ItemState) -> StartBulkAction {
    StartBulkAction {
        filter: Some(ItemFilter::default()),
        ..StartBulkAction::new(verb, Some("p".into()), state)
    }
}

pub fn on_ids(verb: BulkVerb, state: ItemState, ids: &[i64]) -> StartBulkAction {
    StartBulkAction { ids: Some(ids.to_vec()), filter: None, ..on_all(verb, state) }
}

/// Does the first slice of a bulk action.
pub async fn begin(db: &TestDatabase, request: &StartBulkAction) -> BulkAction {
    let mut transaction = db.pool().begin().await.unwrap();
    let action = bulk::start(&mut transaction, request, "cli:test").await.unwrap();
    transaction.commit().await.unwrap();
    action
}

/// Does the rest, whether or not a node is running.
pub async fn finish(db: &TestDatabase, id: i64) -> BulkAction {
    let mut connection = db.connection().await;
    while let Some(pause) = bulk::advance(&mut connection, Some(id)).await.unwrap() {
        tokio::time::sleep(pause).await;
    }
    bulk::get(&mut connection, id).await.unwrap()
}

pub async fn act(db: &TestDatabase, request: StartBulkAction) -> BulkAction {
    finish(db, begin(db, &request).await.id).await
}

pub async fn requeue(db: &TestDatabase, filter: ItemFilter) -> u64 {
    act(db, StartBulkAction { filter: Some(filter), ..on_all(BulkVerb::Requeue, ItemState::Broken) })
        .await
        .count
}

pub async fn remove(db: &TestDatabase, ids: &[i64]) -> u64 {
    act(db, on_ids(BulkVerb::Remove, ItemState::Broken, ids)).await.count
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
    db.run("update backroom.removed_items set removed_at = now() - interval '25h'; select backroom.trim()")
        .await;
    for table in ["removed_items", "blocked_keys", "failed_attempts", "large_payloads", "original_payloads"] {
        db.until_count(&format!("backroom.{table}"), 0).await;
    }
}

pub async fn history(
    db: &TestDatabase,
    request: ListHistory,
) -> backroom_model::Page<backroom_model::ProcessedItem> {
    let request = ListHistory { processor: "p".into(), ..request };
    backroom_engine::store::history::list(&mut *db.connection().await, &request).await.unwrap()
}

pub async fn set_enabled(db: &TestDatabase, enabled: bool) {
    let connection = &mut *db.connection().await;
    overrides::set_enabled(connection, RuleKind::QueueProcessor, "p", enabled, (&None, None)).await.unwrap();
}
