//! What a listener's rule may say, and who may change it.

use backroom_engine::store::rules::export;
use backroom_engine::{parse_rules, read_rules, write_rules};
use backroom_model::operations::{ApplyMode, ExportRules};
use serde_json::json;

use crate::support::Folder;

const MAIL: &str =
    "kind = 'email'\nqueue_processor = 'p'\nuser = 'a@example.com'\npassword = 'BACKROOM_SECRET_MAIL'";

#[tokio::test]
async fn a_rule_that_cannot_work_is_refused_with_the_cause() {
    let it = Folder::new("").await;
    for (keys, cause) in [
        ("queue_processor = 'p'", "rules:1: listener \"m\": it needs a directory"),
        (
            "directory = 'x'\nqueue_processor = 'pp'",
            "names the queue processor \"pp\", which does not exist. Did you mean \"p\"?",
        ),
        ("directory = 'x'\nqueue_processor = 'p'\nafter_file = 'none'", "names the activity \"none\""),
        (
            "directory = 'x'\nqueue_processor = 'p'\npatern = '*'",
            "rules:4: unknown key \"patern\". Did you mean \"pattern\"?",
        ),
        ("directory = 'x'\nqueue_processor = 'p'\npattern = '../*'", "pattern is for the names"),
        (
            "directory = 'x'\nqueue_processor = 'p'\ntopic = 't'",
            "topic is no key of a listener with kind = \"file\"",
        ),
        (&format!("{MAIL}\nserver = 'imaps://me:hunter2@mail.example'"), "holds a credential"),
        (&format!("{MAIL}\nserver = 'imaps://mail.example'\nruns_on = 'all'"), "one node at a time"),
        ("kind = 'email'\npassword = 'hunter2'", "BACKROOM_SECRET_"),
        ("kind = 'mq'\nqueue_processor = 'p'\nserver = 'stomps://h'\nqueue = 'Q'", "AMQP channel"),
        ("kind = 'jms'\nqueue_processor = 'p'\nserver = 'amqps://h'", "exactly one of queue and topic"),
    ] {
        let message =
            it.db.try_apply(&format!("[listener.m]\n{keys}"), ApplyMode::Apply).await.unwrap_err().message;
        assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
    }
}

#[tokio::test]
async fn a_mailbox_has_one_listener_and_its_secret_cannot_be_sent_elsewhere() {
    let it = Folder::new("").await;
    let rule = |name: &str, keys: &str| format!("[listener.{name}]\n{MAIL}\n{keys}\n");
    it.db
        .apply(
            &(rule("m", "server = 'imaps://mail.example'")
                + &rule("l", "server = 'imaps://mail.example'\nfolder = 'Other'")),
        )
        .await;
    let twin = it
        .db
        .try_apply(&rule("n", "server = 'imap://Mail.Example'\nfolder = 'inbox'"), ApplyMode::DryRun)
        .await;
    assert!(twin.unwrap_err().message.contains("\"m\" and \"n\" would read the same account and folder"));
    assert!(
        it.change(json!({ "folder": "INBOX" }))
            .await
            .unwrap_err()
            .message
            .contains("the same account and folder")
    );
    assert!(
        it.change(json!({ "server": "imaps://other.example" }))
            .await
            .unwrap_err()
            .message
            .contains("cannot be overridden")
    );
    assert!(
        it.change(json!({ "pattern": "*.csv" })).await.unwrap_err().message.contains("no key of a listener")
    );
}

#[tokio::test]
async fn an_export_reads_back_the_same_and_a_directory_is_relative_to_its_file() {
    let it = Folder::new("fields.total = { from = 'Sum', type = 'decimal' }\nformat = 'fixed'\nrecord_types = [{ columns = [{ name = 'Sum', start = 1, width = 5 }] }]").await;
    let exported = export(&mut *it.db.connection().await, &ExportRules::default()).await.unwrap();
    let text = write_rules(&exported).unwrap();
    assert_eq!(parse_rules(&text, "export").unwrap(), exported);
    assert!(!text.contains("INBOX"), "{text}");

    let file = it.root.path().join("rules.toml");
    std::fs::write(&file, "[listener.l]\ndirectory = './inbox'\nqueue_processor = 'p'").unwrap();
    assert_eq!(read_rules(&[file]).unwrap().listener["l"].directory, Some(it.root.path().join("inbox")));
}
