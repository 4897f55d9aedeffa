//! Rust activities: typed payloads, panics, and the item's transaction.

use backroom_engine::{ActivityResult, Attempt, Payload};
use backroom_model::QueueProcessorState;
use backroom_testkit::TestDatabase;
use serde::Deserialize;

use crate::support::*;

#[derive(Deserialize)]
struct Order {
    n: u32,
}

async fn take(order: Order, mut attempt: Attempt) -> ActivityResult {
    let insert =
        sqlx::query("insert into seen (payload) values (jsonb_build_object('n', $1, 'attempt', $2))");
    insert.bind(order.n as i32).bind(attempt.number() as i32).execute(attempt.transaction().await).await?;
    match order.n {
        1 => panic!("order {} is cursed", order.n),
        2 if attempt.number() == 1 => Err("not yet".into()),
        3 => {
            let _swallowed = sqlx::query("select 1 / 0").execute(attempt.transaction().await).await;
            Ok(())
        }
        _ => Ok(()),
    }
}

#[tokio::test]
async fn panics_errors_and_misfits_are_failed_attempts_that_leave_no_row() {
    let db = TestDatabase::with_rust("max_attempts = 2\ninitial_delay = '0s'").await;
    db.queue_numbered(3, 0).await;
    let misfit = queue(&db, r#"{"n": "four"}"#, None).await;
    let _node = db.node().activity("a", take).start().await.unwrap();

    assert_eq!(error_of(&db, 1).await, "the activity panicked: order 1 is cursed");
    assert!(error_of(&db, 3).await.contains("transaction is aborted"));
    assert!(error_of(&db, misfit).await.contains("does not fit the activity: invalid type: string \"four\""));
    db.until_count("backroom.items", 3).await;
    assert_eq!(
        db.value::<String>("select json_agg(payload)::text from seen").await,
        r#"[{"n": 2, "attempt": 2}]"#
    );
}

#[tokio::test]
async fn items_wait_for_a_node_that_has_the_function_and_the_type() {
    let db = TestDatabase::with_rust("").await;
    queue(&db, "1", None).await;
    let _without_function = db.node().start().await.unwrap();
    let _of_another_type = db.node().activity("a", record).node_types(["WebUser"]).start().await.unwrap();
    after_heartbeats(&db, 3).await;
    let figures = db.figures().await;
    assert_eq!((figures.state, figures.ready), (QueueProcessorState::NoNode, 1));

    let _able = db.node().activity("a", async |_: Payload, _| Ok(())).start().await.unwrap();
    db.until_drained().await;
}
