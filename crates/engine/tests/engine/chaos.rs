//! A seeded run of everything at once: slow commits, rollbacks, failures, requeues, hot keys, nodes
//! that come and go, and lost connections. Set `CHAOS_SEED` to try another run.

use std::time::Duration;

use backroom_engine::{ActivityResult, Attempt, NewItem, Payload, enqueue_many};
use backroom_model::ItemFilter;
use backroom_testkit::{TestDatabase, until_equal};
use fastrand::Rng;
use serde_json::json;

use crate::support::*;

const PRODUCERS: u64 = 4;
const RULE: &str = "max_attempts = 2\ninitial_delay = '5ms'\npartitions = 6\nthreads = 3";

/// Each producer has keys of its own, so the order within them is known. Returns how many committed.
async fn produce(db: &TestDatabase, producer: u64, mut random: Rng) -> i64 {
    let (mut n, mut committed) = (0, 0);
    for _ in 0..60 {
        let mut transaction = db.pool().begin().await.unwrap();
        let is_hot = random.u8(..10) == 0;
        let items: Vec<NewItem> = (0..if is_hot { 150 } else { random.usize(1..12) })
            .map(|_| {
                n += 1;
                let key = format!("{producer}-{}", if is_hot { 0 } else { random.u8(..6) });
                NewItem::new(&json!({"n": n, "key": key})).unwrap().key(key)
            })
            .collect();
        enqueue_many(&mut *transaction, "p", &items).await.unwrap();
        tokio::time::sleep(Duration::from_millis(random.u64(..10).pow(2))).await;
        if random.u8(..8) > 0 {
            transaction.commit().await.unwrap();
            committed += items.len() as i64;
        }
    }
    committed
}

async fn disturb(
    db: &TestDatabase,
    mut random: Rng,
    node: impl Fn() -> backroom_engine::NodeBuilder,
) -> Vec<backroom_engine::Node> {
    let mut nodes = vec![node().start().await.unwrap()];
    for _ in 0..20 {
        match random.u8(..6) {
            0 | 1 if nodes.len() < 3 => nodes.push(node().start().await.unwrap()),
            2 if nodes.len() > 1 => nodes.swap_remove(random.usize(..nodes.len())).shutdown().await,
            3 => {
                db.run(
                    "select pg_terminate_backend(pid) from (
                         select pid from pg_stat_activity
                         where datname = current_database() and application_name like 'backroom node%'
                         order by state_change desc limit 3
                     ) busiest",
                )
                .await;
            }
            _ => drop(requeue(db, ItemFilter::default()).await),
        }
        tokio::time::sleep(Duration::from_millis(random.u64(20..200))).await;
    }
    nodes
}

async fn run(db: &TestDatabase, node: impl Fn() -> backroom_engine::NodeBuilder) {
    let seed = std::env::var("CHAOS_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut random = Rng::with_seed(seed);
    let producers = futures::future::join_all(
        (0..PRODUCERS).map(|producer| produce(db, producer, random.fork())).collect::<Vec<_>>(),
    );
    let (committed, _nodes) = tokio::join!(producers, disturb(db, random, node));
    let left = async || {
        requeue(db, ItemFilter::default()).await;
        db.count("backroom.items").await
    };
    until_equal("items left", 0, left).await;
    let committed = committed.iter().sum();
    db.assert_once_each_in_key_order(committed).await;
    assert_eq!(db.figures().await.processed as i64, committed);
    assert_nothing_left_behind(db).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn sql_items_take_effect_once_and_in_key_order() {
    // A turn is never taken twice, so these failures pass.
    let statement = "insert into seen (payload) values ($1) returning 1 / (turn % 150 > 3)::int";
    let db = TestDatabase::with_sql(statement, RULE).await;
    run(&db, || db.node()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn items_outside_a_transaction_start_in_key_order() {
    let db = TestDatabase::with_rust(RULE).await;
    // Such an item may run again when a connection is lost, but never after a later one of its key.
    db.run(
        "create function note(item jsonb) returns void language sql as $$
             insert into seen (payload) select item
             where item is distinct from (select payload from seen where payload -> 'key' = item -> 'key' order by turn desc limit 1)
         $$;
         create index on seen ((payload -> 'key'), turn)",
    )
    .await;
    let pool = db.pool().clone();
    let note = move |payload: Payload, attempt: Attempt| {
        let pool = pool.clone();
        async move {
            sqlx::query("select note($1::jsonb)").bind(payload.as_str()).execute(&pool).await?;
            let fails = attempt.id() % 40 == 0 && fastrand::u8(..3) > 0;
            if fails { Err("bad luck".into()) } else { ActivityResult::Ok(()) }
        }
    };
    run(&db, || db.node().activity("a", note.clone())).await;
}
