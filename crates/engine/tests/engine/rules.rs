//! Rules files, applying them, and changes that reach running nodes.

use backroom_engine::{QueueProcessorRule, parse_rules};
use backroom_model::QueueProcessorState;
use backroom_testkit::{TestDatabase, until_equal};

use crate::support::*;

const PROCESSOR: &str = "[queue_processor.p]\nactivity = 'a'\n";

#[test]
fn the_documented_defaults_are_the_defaults() {
    let spelled_out =
        "enabled = true\nnode_type = 'BackgroundProcessing'\nwhen = 'immediate'\nthreads = 5\npartitions = 20
        ordering = 'key'\nmax_attempts = 3\ninitial_delay = '1m'\ndelay_factor = 2";
    let rules = parse_rules(&format!("{PROCESSOR}{spelled_out}"), "rules").unwrap();
    assert_eq!(rules.queue_processor["p"], QueueProcessorRule::new("a"));
}

#[test]
fn an_error_names_the_file_the_line_and_the_cure() {
    let http = "[activity.a]\nhttp = 'http://127.0.0.1/'\n";
    let cases = [
        (PROCESSOR, "thread = 3", "shop.toml:3: unknown key \"thread\". Did you mean \"threads\"?"),
        (
            PROCESSOR,
            "threads = 0",
            "shop.toml:3: threads: 0 is out of range: use a whole number from 1 to 1000",
        ),
        (
            PROCESSOR,
            "partitions = 65",
            "shop.toml:3: partitions: 65 is out of range: use a whole number from 1 to 64",
        ),
        (PROCESSOR, "delay_factor = nan", "shop.toml:3: delay_factor: use a number from 1 to 100"),
        (PROCESSOR, "initial_delay = 60", "shop.toml:3: initial_delay: 60 needs a unit"),
        (
            PROCESSOR,
            "when = 'later'",
            "shop.toml:3: when: unknown value `later`, expected `immediate` or `delayed`",
        ),
        (
            PROCESSOR,
            "[queue_processors.q]",
            "shop.toml:3: unknown key \"queue_processors\". Did you mean \"queue_processor\"?",
        ),
        (PROCESSOR, "[queue_processor.q]", "shop.toml:3: queue processor \"q\" needs an activity"),
        (PROCESSOR, "[queue_processor.'a/b']", "shop.toml:3: \"a/b\" cannot be a name"),
        (http, "sql = 'select'", "shop.toml:1: activity \"a\": give exactly one of"),
        (http, "sign_with = 'hunter2'", "shop.toml:3: sign_with: a secret is given as the name of"),
        (
            http,
            "headers = { Authorization = 'hunter2' }",
            "shop.toml:1: activity \"a\": the header Authorization is a secret",
        ),
        (
            "[activity.a]\n",
            "http = 'http://me:hunter2@127.0.0.1/'",
            "shop.toml:1: activity \"a\": the URL holds a credential",
        ),
    ];
    for (start, line, expected) in cases {
        let message = parse_rules(&format!("{start}{line}"), "shop.toml").unwrap_err().message;
        assert!(message.starts_with(expected) && !message.contains("hunter2"), "{line}: {message}");
    }
}

#[tokio::test]
async fn rules_built_in_rust_are_checked_and_applied_whole_or_not_at_all() {
    let db = TestDatabase::with_rules("").await;
    let start = async |rule| {
        db.node().activity("record", record).queue_processor("p", rule).start().await.err().unwrap()
    };
    assert!(start(QueueProcessorRule::new("recrod")).await.message.ends_with("Did you mean \"record\"?"));
    assert!(
        start(QueueProcessorRule { threads: 0, ..QueueProcessorRule::new("record") })
            .await
            .message
            .contains("out of range")
    );
    assert_eq!(
        db.count("backroom.rules where name <> 'standard' and rule_set is distinct from 'backroom'").await,
        0
    );
}

#[tokio::test]
async fn a_changed_thread_count_reaches_every_node() {
    let (db, gate) = (TestDatabase::with_rust("threads = 1").await, Gate::default());
    let _nodes = (
        gate.on(db.node()).start().await.unwrap(),
        gate.on(db.node().without_listening()).start().await.unwrap(),
    );
    db.run(r#"select backroom.enqueue('p', '{"hold": true}') from generate_series(1, 50)"#).await;
    gate.until_held(2).await;
    db.apply(&format!("{PROCESSOR}threads = 4")).await;
    gate.until_held(8).await;
    until_equal("threads", "8/8".to_owned(), async || db.figures().await.threads_text()).await;
}

#[tokio::test]
async fn a_disabled_processor_finishes_keeps_its_items_and_outlasts_a_deploy() {
    let (db, gate) = (TestDatabase::with_rust("").await, Gate::default());
    let _node = gate.on(db.node()).start().await.unwrap();
    queue(&db, r#"{"hold": true}"#, None).await;
    gate.until_held(1).await;
    set_enabled(&db, false).await;
    db.until_owners(0).await;
    db.queue_numbered(10, 0).await;
    gate.open();

    let deployed = format!("{PROCESSOR}threads = 7");
    assert_eq!(db.apply(&deployed).await, ["Changed queue processor \"p\": threads from 5 to 7."]);
    assert!(db.apply(&deployed).await.is_empty());
    db.until_count("seen", 1).await;
    after_heartbeats(&db, 4).await;
    let figures = db.figures().await;
    assert_eq!((figures.state, figures.rule.threads, figures.ready), (QueueProcessorState::Disabled, 7, 10));

    set_enabled(&db, true).await;
    db.until_count("seen", 11).await;
}
