//! What `until_idle` waits for.

use std::time::Duration;

use backroom_testkit::TestDatabase;

use crate::support::*;

#[tokio::test]
async fn it_waits_for_a_long_line_and_not_for_what_cannot_run() {
    let db = TestDatabase::with_sql(RECORD_UNLESS_BAD, "initial_delay = '1h'").await;
    queue(&db, r#"{"bad": true}"#, Some("failing")).await;
    queue(&db, "{}", Some("failing")).await;
    db.run("select backroom.enqueue('p', '{}', run_at => now() + '1h')").await;
    db.queue_numbered(1500, 1).await;
    let _node = db.node().start().await.unwrap();

    tokio::time::timeout(Duration::from_secs(60), db.database.until_idle()).await.unwrap().unwrap();
    assert_eq!([db.count("seen").await, db.count("backroom.items").await], [1500, 3]);
}
