//! Command activities.

use backroom_engine::{Node, parse_rules};
use backroom_model::QueueProcessorState;
use backroom_model::operations::{ApplyMode, ListHistory};
use backroom_testkit::{TestDatabase, until};

use crate::support::*;

fn rules(script: &str, keys: &str) -> String {
    format!(
        "[activity.a]\ncommand = ['sh', '-c', '''{script}\n''']\n{keys}\n[queue_processor.p]\nactivity = 'a'\nmax_attempts = 1"
    )
}

async fn start(script: &str, keys: &str) -> (TestDatabase, Node) {
    let db = TestDatabase::with_rules("").await;
    let node = db
        .node()
        .rules(parse_rules(&rules(script, keys), "rules").unwrap())
        .secret("BACKROOM_SECRET_KEY", "hunter2");
    let node = node.start().await.unwrap();
    (db, node)
}

#[tokio::test]
async fn it_gets_the_payload_a_directory_and_a_small_environment_and_its_output_is_logged() {
    let keys = "directory = '/usr'\nenv = { KEY = { secret = 'BACKROOM_SECRET_KEY' }, MODE = 'live' }";
    let (db, _node) =
        start("cat; echo; pwd; echo $MODE $KEY $BACKROOM_ITEM_ID ${CARGO_MANIFEST_DIR:-unset}", keys).await;
    queue(&db, r#""$(exit 1)""#, None).await;
    db.until_drained().await;
    assert_eq!(
        history(&db, ListHistory::default()).await.items[0].log,
        [r#""$(exit 1)""#, "/usr", "live [secret] 1 unset"]
    );
}

#[tokio::test]
async fn exit_codes_decide_and_output_is_cleaned_and_cut() {
    let script = r#"seq 150 >&2; head -c 3000000 /dev/zero >&2; printf '\nbad \377\n' >&2; exit "$(cat)""#;
    let (db, _node) = start(script, "").await;
    let failed = broken_item(&db, queue(&db, "3", None).await).await.history.remove(0);
    assert_eq!(failed.error, "sh failed (exit status: 3): bad \u{fffd}");
    assert_eq!(
        (&*failed.log[0], failed.log.len(), failed.log[99].chars().count()),
        ("(52 earlier lines are left out)", 101, 1001)
    );

    db.apply("[queue_processor.p]\nactivity = 'a'").await;
    after_heartbeats(&db, 3).await;
    assert_eq!(broken_item(&db, queue(&db, "65", None).await).await.history.len(), 1);
    queue(&db, "75", None).await;
    db.until_count("backroom.delayed_items where attempts = 0", 1).await;
}

#[tokio::test]
async fn a_time_out_ends_the_whole_process_group() {
    let (db, _node) = start("sleep 600 & echo $!; wait", "timeout = '2s'").await;
    let failed = broken_item(&db, queue(&db, "1", None).await).await.history.remove(0);
    assert_eq!(failed.error, "it timed out after 2s");
    let state = || {
        std::process::Command::new("ps").args(["-o", "stat=", "-p", &failed.log[0]]).output().unwrap().stdout
    };
    until("the grandchild has ended", async || matches!(state().trim_ascii().first(), None | Some(b'Z')))
        .await;
}

#[tokio::test]
async fn only_a_node_s_own_rules_can_say_what_runs() {
    let (db, node) = start("echo mine", "").await;
    assert_eq!(db.count("backroom.rules where declared::text like '%mine%'").await, 0);
    let refusal = db.try_apply(&rules("echo theirs", ""), ApplyMode::Apply).await.unwrap_err();
    assert!(refusal.message.contains("only a rules file on a node"), "{refusal}");

    db.run(r#"update backroom.rules set declared = declared || '{"command": ["echo", "theirs"]}' where name = 'a'"#).await;
    after_heartbeats(&db, 3).await;
    queue(&db, "1", None).await;
    db.until_drained().await;
    assert_eq!(history(&db, ListHistory::default()).await.items[0].log, ["mine"]);

    node.shutdown().await;
    let _without_the_file = db.node().start().await.unwrap();
    assert_eq!(db.figures().await.state, QueueProcessorState::NoNode);
}
