//! Rule sets, overrides, settings, and stopping a data flow.

use backroom_engine::store::{overrides, processors, rules};
use backroom_engine::{
    ActivityResult, Attempt, ErrorKind, NewItem, Payload, enqueue, parse_rules, write_rules,
};
use backroom_model::operations::{ApplyMode, ExportRules, ListQueueProcessors, SetSetting};
use backroom_model::{QueueProcessorState, RuleKind};
use backroom_testkit::{TestDatabase, until_equal};
use serde_json::{Value, json};

use crate::support::*;

const SHOP: &str = "rule_set = 'shop'\n[activity.a]\nsql = 'select'\n";
const P: &str = "[queue_processor.p]\nactivity = 'a'\n";

async fn override_with(
    db: &TestDatabase,
    values: Value,
    expires_in: Option<&str>,
) -> backroom_engine::Result<usize> {
    let note = (&Some("sale".into()), expires_in.map(|time| time.parse().unwrap()));
    overrides::override_rule(
        &mut *db.connection().await,
        RuleKind::QueueProcessor,
        "p",
        values.as_object().unwrap(),
        note,
    )
    .await
    .map(|reply| reply.overrides.len())
}

#[tokio::test]
async fn an_override_masks_a_deploy_shows_as_a_difference_and_can_be_reset() {
    let db = TestDatabase::with_rules(&format!("{SHOP}{P}")).await;
    assert_eq!(
        override_with(&db, json!({"threads": 9, "initial_delay": "60s", "jitter": 0.5}), None).await,
        Ok(2)
    );
    let deploy = format!("{SHOP}{P}threads = 6\nmax_attempts = 4");
    let changes =
        "queue processor \"p\": max_attempts from 3 to 4, threads from 5 to 6 (masked by an override of 9).";
    assert_eq!(db.try_apply(&deploy, ApplyMode::DryRun).await.unwrap(), [format!("Would change {changes}")]);
    assert_eq!(db.apply(&deploy).await, [format!("Changed {changes}")]);

    let figures = db.figures().await;
    let threads = &figures.overrides[1];
    assert_eq!(
        (figures.rule.threads, &threads.declared, threads.reason.as_deref()),
        (9, &json!(6), Some("sale"))
    );
    let mut connection = db.connection().await;
    for (keys, left) in [(Some(["threads".to_owned()].as_slice()), 1), (None, 0)] {
        assert_eq!(
            overrides::reset(&mut connection, RuleKind::QueueProcessor, "p", keys)
                .await
                .unwrap()
                .overrides
                .len(),
            left
        );
    }
    assert_eq!(db.figures().await.rule.threads, 6);

    for (values, cause) in [
        (json!({"threds": 2}), "Did you mean \"threads\"?"),
        (json!({"threads": 0}), "threads: 0 is out of range"),
        (json!({"rate_limit": "fast"}), "is not a rate"),
        (json!({"access_group": "postgres"}), "cannot be overridden"),
    ] {
        let refusal = override_with(&db, values, None).await.unwrap_err();
        assert!(refusal.message.contains(cause), "{refusal}");
    }
}

#[tokio::test]
async fn an_override_expires() {
    let db = TestDatabase::with_sql(RECORD, "").await;
    override_with(&db, json!({"enabled": false}), Some("1s")).await.unwrap();
    override_with(&db, json!({"threads": 2}), Some("1h")).await.unwrap();
    assert!(!db.figures().await.rule.enabled);
    queue(&db, "1", None).await;
    let _node = db.node().start().await.unwrap();
    db.until_drained().await;
    assert_eq!(
        db.figures().await.overrides.iter().map(|change| &*change.key).collect::<Vec<_>>(),
        ["threads"]
    );
}

#[tokio::test]
async fn a_set_changes_only_its_own_rules_and_dropping_one_keeps_its_items() {
    let db = TestDatabase::with_rules(&format!("{SHOP}{P}")).await;
    db.apply("rule_set = 'mail'\n[queue_processor.q]\nactivity = 'a'").await;
    queue(&db, "1", None).await;
    for intruder in [format!("rule_set = 'mail'\n{P}"), format!("{P}threads = 1")] {
        assert_eq!(db.try_apply(&intruder, ApplyMode::Apply).await.unwrap_err().kind, ErrorKind::Conflict);
    }
    let refusal = db.try_apply("rule_set = 'shop'", ApplyMode::Apply).await.unwrap_err();
    assert!(refusal.message.contains("\"q\" names the activity \"a\""), "{refusal}");

    assert_eq!(db.apply(SHOP).await, ["Dropped queue processor \"p\"."]);
    assert_eq!(db.apply("rule_set = 'mail'").await, ["Dropped queue processor \"q\"."]);
    let _node = db.node().start().await.unwrap();
    after_heartbeats(&db, 3).await;
    let listed =
        processors::list(&mut *db.connection().await, &ListQueueProcessors::default()).await.unwrap().items;
    assert_eq!(
        listed.iter().map(|p| (&*p.name, p.state, p.ready)).collect::<Vec<_>>(),
        [("p", QueueProcessorState::Dropped, 1), ("standard", QueueProcessorState::Running, 0)]
    );
    assert_eq!(
        enqueue(db.pool(), "p", NewItem::new(&2).unwrap()).await.unwrap_err().kind,
        ErrorKind::NotFound
    );

    db.apply(&format!("{SHOP}{P}")).await;
    db.until_drained().await;
}

#[tokio::test]
async fn restarting_an_old_node_reverts_nothing() {
    let db = TestDatabase::with_rules("").await;
    let (old, new) =
        (format!("{SHOP}{P}"), format!("{SHOP}{P}threads = 8\n[queue_processor.q]\nactivity = 'a'"));
    for rules in [&old, &new, &old] {
        db.node().rules(parse_rules(rules, "rules").unwrap()).start().await.unwrap().shutdown().await;
    }
    assert_eq!((db.figures().await.rule.threads, db.count("backroom.rules where dropped").await), (8, 0));
    assert_eq!(db.apply(&old).await.len(), 2);
}

#[tokio::test]
async fn an_export_round_trips() {
    let declared = format!(
        "{SHOP}lock = 'l'\n{P}rate_limit = '5/10m'\nmax_concurrency = 3\ninitial_delay = '90s'\nmax_delay = '45d'
        [setting.'a b']\nvalue = {{ n = 9007199254740993, list = [1.5, 'x'] }}
        [activity.h]\nhttp = 'http://127.0.0.1/'\nheaders = {{ A = 'a', B = {{ secret = 'BACKROOM_SECRET_B' }} }}"
    );
    let db = TestDatabase::with_rules(&declared).await;
    override_with(&db, json!({"threads": 9}), None).await.unwrap();
    for rule_set in [Some("shop".to_owned()), None] {
        let exported =
            rules::export(&mut *db.connection().await, &ExportRules { rule_set: rule_set.clone() })
                .await
                .unwrap();
        let text = write_rules(&exported).unwrap();
        let expected = backroom_engine::Rules { rule_set, ..parse_rules(&declared, "rules").unwrap() };
        let mut read_back = parse_rules(&text, "export").unwrap();
        assert_eq!(read_back.queue_processor.remove("standard").is_some(), expected.rule_set.is_none());
        assert_eq!(read_back, expected);
        assert!(db.apply(&text).await.is_empty());
    }
}

#[tokio::test]
async fn a_flow_stops_on_one_node_or_all_and_its_running_items_finish() {
    let (db, gate) = (TestDatabase::with_rust("").await, Gate::default());
    let set = async |node, stop| {
        processors::set_stopped(&mut db.pool().begin().await.unwrap(), "p", node, stop).await
    };
    let commit = async |node, stop| {
        processors::set_stopped(&mut *db.connection().await, "p", node, stop).await.unwrap()
    };
    let _north = gate.on(db.node().name("north")).start().await.unwrap();
    queue(&db, r#"{"hold": true}"#, None).await;
    gate.until_held(1).await;
    let _south = gate.on(db.node().name("south")).start().await.unwrap();
    assert_eq!(set(Some("west"), true).await.unwrap_err().kind, ErrorKind::NotFound);

    assert_eq!(commit(Some("north"), true).await.stopped_on, ["north"]);
    db.until_count("backroom.leases where processor_id = 1 and node_id = 2 and slots = -1", 1).await;
    commit(None, true).await;
    assert_eq!(set(Some("north"), false).await.unwrap_err().kind, ErrorKind::Conflict);
    db.until_owners(0).await;
    queue(&db, "{}", None).await;
    gate.open();
    db.until_count("seen", 1).await;
    let figures = db.figures().await;
    assert_eq!((figures.state, figures.rule.enabled, figures.ready), (QueueProcessorState::Stopped, true, 1));

    commit(None, false).await;
    db.until_drained().await;
    db.until_owners(2).await;
}

#[tokio::test]
async fn activities_read_a_setting_as_an_operator_has_changed_it() {
    async fn note(_: Payload, attempt: Attempt) -> ActivityResult {
        record(Payload::new(&json!({"n": attempt.setting::<i32>("fee")?}))?, attempt).await
    }
    let db = TestDatabase::with_rust("[setting.fee]\nvalue = 1").await;
    let _node = db.node().activity("a", note).start().await.unwrap();
    queue(&db, "0", None).await;
    db.until_drained().await;
    let request = SetSetting { name: "fee".into(), value: json!(2), reason: None, expires_in: None };
    overrides::set_setting(&mut *db.connection().await, &request).await.unwrap();
    assert_eq!(db.value::<String>("select backroom.setting('fee')").await, "2");
    after_heartbeats(&db, 3).await;
    queue(&db, "0", None).await;
    until_equal("the fees", vec![1, 2], async || seen(&db).await).await;
    assert!(db.try_run("select backroom.setting('tax')").await.is_err());
}
