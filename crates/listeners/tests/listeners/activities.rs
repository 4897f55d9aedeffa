//! The activities that run before a file, and after its items.

use backroom_engine::store::bulk;
use backroom_model::operations::StartBulkAction;
use backroom_model::{BulkVerb, ItemState};
use serde_json::{Value, json};

use crate::support::Folder;

const RULES: &str = "before_file = 'before'\nafter_file = 'after'
    [activity.before]\nsql = '''insert into seen (payload) select $1 || '{\"n\": \"before\"}' where 1 / (select divisor from switch) = 1 '''
    [activity.after]\nsql = '''insert into seen (payload) values ($1 || '{\"n\": \"after\"}')'''";

#[tokio::test]
async fn they_run_once_each_around_the_records_with_the_totals() {
    let it = Folder::new(RULES).await;
    it.db
        .run(
            "create table switch as select 1 as divisor; alter table seen add check (payload ->> 'n' <> '2')",
        )
        .await;
    let _node = it.start().await;
    it.take("a.csv", "n,m\n1,\n2,\n3\n4,\n").await;
    it.db.until_count("seen", 4).await;
    let order: Vec<String> = it
        .db
        .value("select array(select translate(payload ->> 'n', '14', 'xx') from seen order by turn)")
        .await;
    assert_eq!(order, ["before", "x", "x", "after"]);
    let totals = json!({ "listener": "l", "arrival": 1, "file": "a.csv", "records": 4, "items": 3, "processed": 2, "broken": 1, "removed": 0, "set_aside": 1 });
    assert_eq!(
        it.db.value::<Value>("select payload - 'n' from seen where payload ->> 'n' = 'after'").await,
        totals
    );
}

#[tokio::test]
async fn a_file_waits_for_its_failed_activity_and_holds_up_no_other() {
    let it = Folder::new(&format!("{RULES}\n[queue_processor.standard]\nmax_attempts = 1")).await;
    it.db.run("create table switch as select 0 as divisor").await;
    let _node = it.start().await;
    it.put("a.csv", "n\n1\n");
    it.until_it_says("before_file activity, which is broken").await;
    it.db.run("update switch set divisor = 1").await;
    it.take("b.csv", "n\n2\n").await;
    assert_eq!(it.db.count("seen where payload ->> 'n' = '1'").await, 0);
    bulk::start(
        &mut *it.db.connection().await,
        &StartBulkAction {
            filter: Some(Default::default()),
            ..StartBulkAction::new(BulkVerb::Requeue, Some("standard".into()), ItemState::Broken)
        },
        "cli:test",
    )
    .await
    .unwrap();
    it.db.until_count("seen", 6).await;
    assert_eq!(it.seen("n").await, ["1", "2", "after", "after", "before", "before"]);
}

#[tokio::test]
async fn a_producer_cannot_name_what_only_a_rule_may() {
    let it = Folder::new(RULES).await;
    for name in ["before", "/before"] {
        assert!(
            it.db
                .try_run(&format!("select backroom.enqueue('standard', '{{}}', activity => '{name}')"))
                .await
                .is_err(),
            "{name}"
        );
    }
    let (role, vouch) =
        (format!("{}_app", it.db.name), "select backroom.enqueue_by_rule('before', '{}', '')");
    it.db.run(&format!("grant execute on all functions in schema backroom to {role}")).await;
    assert!(
        it.db
            .try_run(&format!("set local role {role}; {vouch}"))
            .await
            .unwrap_err()
            .to_string()
            .contains("permission denied")
    );
}

#[tokio::test]
async fn a_file_that_is_deleted_while_it_waits_is_set_aside_and_can_be_sent_again() {
    let it = Folder::new(&format!("{RULES}\n[queue_processor.standard]\nmax_attempts = 1")).await;
    it.db.run("create table switch as select 0 as divisor").await;
    let _node = it.start().await;
    it.put("a.csv", "n\n1\n");
    it.until_it_says("which is broken").await;
    std::fs::remove_dir_all(it.arrivals().await[0].place.as_ref().unwrap()).unwrap();
    it.until_filed(1).await;
    assert_eq!(it.set_aside().await[0].reason, "it has gone from its folder");
    it.db.run("update switch set divisor = 1").await;
    assert_eq!(it.take("a.csv", "n\n1\n").await.items, 1);
}
