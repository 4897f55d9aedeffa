//! The standard processor, whose items name their own activities.

use backroom_engine::{NewItem, enqueue};
use backroom_testkit::TestDatabase;

use crate::support::*;

async fn start() -> TestDatabase {
    TestDatabase::with_rules(&format!(
        "[activity.open]\nsql = '{RECORD}'\nallow_by_name = true\n[activity.closed]\nsql = '{RECORD}'
         [activity.a]\nrust = true\nallow_by_name = true\n[queue_processor.p]\nactivity = 'open'"
    ))
    .await
}

#[tokio::test]
async fn only_allowed_activities_can_be_named_and_a_misnamed_one_breaks_its_item() {
    let db = start().await;
    let item = || NewItem::new(&1).unwrap();
    for (processor, item, cause) in [
        ("standard", item(), "needs an activity"),
        ("standard", item().activity("closed"), "allow_by_name"),
        ("p", item().activity("open"), "only an item of the standard processor"),
    ] {
        let refusal = enqueue(db.pool(), processor, item).await.unwrap_err();
        assert!(refusal.message.contains(cause), "{refusal}");
    }
    db.run("select backroom.enqueue('standard', '1', activity => name) from unnest('{open,opne,later}'::text[]) name").await;
    db.apply(&format!("[activity.later]\nsql = '{RECORD}'")).await;
    let _node = db.node().start().await.unwrap();
    db.until_state("broken", 2).await;
    db.until_count("backroom.items", 2).await;
    assert_eq!(db.count("seen").await, 1);
    assert_eq!(
        db.count("backroom.broken_items where error like '%no activity named \"opne\"%' and attempts = 1")
            .await,
        1
    );
}

#[tokio::test]
async fn items_are_left_to_a_node_that_has_their_activity_in_key_order() {
    let db = start().await;
    let _lacking = db.node().start().await.unwrap();
    db.run(
        "select backroom.enqueue('standard', json_build_object('n', n, 'key', key), key, activity => activity)
         from generate_series(1, 600) n, lateral (select nullif(n % 40, 0)::text, ('{a,open,open}'::text[])[n % 3 + 1]) item (key, activity)",
    )
    .await;
    backroom_testkit::until("an item waits", async || {
        db.count("backroom.failed_attempts where error like 'no live node%'").await > 0
    })
    .await;

    let _able = db.node().activity("a", record).start().await.unwrap();
    db.until_drained().await;
    db.assert_once_each_in_key_order(600).await;
}

#[tokio::test]
async fn it_can_be_declared_but_not_dropped() {
    let db = start().await;
    let declared = db.apply("rule_set = 's'\n[queue_processor.standard]\ndescription = 'Runs the activity that each item names.'\nthreads = 6").await;
    assert_eq!(
        declared,
        ["Changed queue processor \"standard\": threads from 5 to 6, rule_set from null to \"s\"."]
    );
    assert!(db.apply("rule_set = 's'").await.is_empty());
    enqueue(db.pool(), "standard", NewItem::new(&1).unwrap().activity("open")).await.unwrap();
}
