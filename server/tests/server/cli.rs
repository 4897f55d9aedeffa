//! The command line, and what it says of bad input.

use backroom_testkit::TestDatabase;
use serde_json::Value;

use crate::support::*;

fn file(text: &str) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    file
}

#[track_caller]
fn assert_refused(ran: &Ran, cause: &str) {
    assert!(
        ran.code != 0 && ran.out.is_empty() && ran.err.contains(cause),
        "{}: {} / {}",
        ran.code,
        ran.out,
        ran.err
    );
}

#[tokio::test]
async fn rules_are_applied_items_queued_and_broken_ones_mended() {
    let db = TestDatabase::empty().await;
    let backroom = Backroom::on(&db);
    db.run("create table seen (n int)").await;
    let rules = file(
        "[activity.a]\nsql = \"insert into seen values (($1 ->> 0)::int)\"
         [queue_processor.\"SPU Core\"]\nactivity = 'a'\nmax_attempts = 1",
    );
    let applied = backroom.output(&["apply", rules.path().to_str().unwrap()]).await;
    assert_eq!(applied, "Created activity \"a\".\nCreated queue processor \"SPU Core\".");

    assert_eq!(backroom.output(&["enqueue", "SPU Core", "[1]", "--key", "k"]).await, "1");
    let lines = "\u{feff}[\"two\"]\r\n\r\n[\"three\"]\r\n[\"four\"]";
    assert_eq!(backroom.run(&["enqueue", "SPU Core", "-"], lines.as_bytes()).await.out, "2\n3\n4");
    backroom.output(&["enqueue", "SPU Core", "[5]", "--run-at", "2999-01-01T09:00:00+01:00"]).await;
    let _node = backroom.serve(&[]).await;
    db.until_state("broken", 3).await;

    let verb = async |words: &[&str]| {
        backroom.output(&[&["queue-processor", words[0], "SPU Core"], &words[1..]].concat()).await
    };
    assert!(verb(&["broken-items"]).await.contains("invalid input syntax for type integer: \"two\""));
    assert_eq!(
        verb(&["edit", "2", "[2]", "--requeue"]).await,
        "Saved the payload of item 2 and requeued it."
    );
    assert_eq!(
        verb(&["remove", "--error-contains", "three"]).await,
        "Removed 1 item. `backroom bulk-action undo 1` brings them back."
    );
    db.until_count("seen", 2).await;
    verb(&["disable"]).await;
    db.until_owners(0).await;
    assert_eq!(verb(&["requeue", "4", "99"]).await, "Requeued 1 item. Skipped 1 item: not broken there.");

    let listed: Value = backroom.output(&["queue-processor", "list", "--json"]).await.parse().unwrap();
    let figures = ["state", "ready", "scheduled", "broken", "processed"]
        .map(|name| listed["items"][0][name].to_string());
    assert_eq!(figures, ["\"disabled\"", "1", "1", "0", "2"]);
    assert_eq!(backroom.output(&["audit"]).await.lines().count(), 1 + 5);
    assert_eq!(backroom.output(&["psql", "-XAtc", "select sum(n) from seen"]).await, "3");
}

#[tokio::test]
async fn a_bad_item_is_named_and_nothing_is_queued() {
    let db = TestDatabase::with_sql(RECORD, "").await;
    let backroom = Backroom::on(&db);
    assert_refused(&backroom.run(&["enqueue", "q", "{}"], b"").await, "no queue processor named \"q\"");
    assert_refused(&backroom.run(&["enqueue", "q", "-"], b"").await, "backroom apply");
    assert_refused(
        &backroom.run(&["enqueue", "p", "{id: 1}"], b"").await,
        "not valid JSON: key must be a string",
    );

    let good = "{}\n".repeat(12_000);
    let (past_limit, far_past_limit) = (format!("\"{}\"", "x".repeat(16 << 20)), "x".repeat(40 << 20));
    for (line, cause) in [
        (b"{oops".as_slice(), "this is not valid JSON"),
        (b"\"\\u0000\"", "the payload was refused: unsupported Unicode escape"),
        (b"\"\xe9\"", "stream did not contain valid UTF-8"),
        (past_limit.as_bytes(), "the payload was refused: it has 16777218 bytes, and the limit is 16 MiB"),
        (far_past_limit.as_bytes(), "a payload may have at most 16 MiB"),
    ] {
        let ran = backroom.run(&["enqueue", "p", "-"], &[good.as_bytes(), b"\n", line].concat()).await;
        assert_refused(&ran, &format!("nothing was queued, because of line 12002: {cause}"));
    }
    assert_eq!(db.count("backroom.items").await, 0);
}

#[tokio::test]
async fn bad_rules_or_a_port_in_use_change_nothing() {
    let db = TestDatabase::empty().await;
    let backroom = Backroom::on(&db);
    let (good, misspelt) =
        (file("[activity.a]\nsql = 'select'"), file("[queue_processor.p]\nactivity = 'a'\nthreds = 2"));
    let (good_path, misspelt_path) = (good.path().to_str().unwrap(), misspelt.path().to_str().unwrap());
    let expected = format!("{misspelt_path}:3: unknown key \"threds\". Did you mean \"threads\"?");
    assert_refused(
        &backroom.run(&["serve", "--rules", good_path, "--rules", misspelt_path], b"").await,
        &expected,
    );
    assert_refused(&backroom.run(&["apply", good_path, good_path], b"").await, "is also in an earlier file");

    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let ran = backroom.run(&["serve", "--listen", &address, "--rules", good_path], b"").await;
    assert_refused(
        &ran,
        &format!(
            "{address} is already in use: stop the program that has it, or choose another with --listen"
        ),
    );
    assert_refused(&backroom.run(&["enqueue", "p", "{}"], b"").await, "Run `backroom migrate` first");

    let dangling = file("[activity.a]\nsql = 'select'\n[queue_processor.p]\nactivity = 'other'");
    assert_refused(
        &backroom.run(&["apply", dangling.path().to_str().unwrap()], b"").await,
        "which does not exist",
    );
    assert_eq!(
        db.count("backroom.rules where name <> 'standard' and rule_set is distinct from 'backroom'").await
            + db.count("backroom.audit").await,
        0
    );
}

#[tokio::test]
async fn an_unreachable_database_is_named_without_its_password() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    for (url, cause) in [
        (
            format!("postgres://me:hunter2@{closed}/shop"),
            format!("cannot connect to PostgreSQL at {closed} as \"me\""),
        ),
        ("me:hunter2 shop".to_owned(), "must look like postgres://".to_owned()),
    ] {
        let ran = Backroom("DATABASE_URL", url).run(&["serve", "--listen", "127.0.0.1:0"], b"").await;
        assert_refused(&ran, &cause);
        assert!(ran.err.contains("DATABASE_URL") && !ran.err.contains("hunter2"), "{}", ran.err);
    }
}

#[tokio::test]
async fn rules_are_previewed_overridden_and_exported() {
    let db = TestDatabase::with_sql(RECORD, "[setting.fee]\nvalue = 1").await;
    let backroom = Backroom::on(&db);
    let run = async |line: &str| backroom.output(&line.split(' ').collect::<Vec<_>>()).await;
    let overridden =
        run("queue-processor override p threads=9 rate_limit=10/s --reason sale --expires-in 2h").await;
    assert_eq!(overridden, r#"In "p", rate_limit is "10/s" (declared: null), threads is 9 (declared: 5)."#);
    let edited = file(&run("export").await.replacen("threads = 5", "threads = 6", 1));
    let preview = run(&format!("apply --dry-run {}", edited.path().display())).await;
    assert_eq!(
        preview,
        r#"Would change queue processor "p": threads from 5 to 6 (masked by an override of 9)."#
    );
    assert_eq!(run("queue-processor reset p").await, r#""p" is as declared."#);
    assert_eq!(db.figures().await.rule.threads, 5);

    assert_refused(&backroom.run(&["setting", "set", "fee", "free"], b"").await, "declared as a JSON number");
    assert_refused(
        &backroom.run(&["queue-processor", "reset", "p", "thread"], b"").await,
        "Did you mean \"threads\"?",
    );
    run("setting set fee 2.5").await;
    assert_eq!(run("setting list").await, "NAME  VALUE  DECLARED  UNTIL  REASON\nfee   2.5    1");
    assert_eq!(
        [run("enqueue p {} --unique-key u").await, run("enqueue p {} --unique-key u").await],
        ["1", "duplicate"]
    );
    let _node = backroom.serve(&["--node-name", "north"]).await;
    assert!(run("node list").await.contains("north  working  BackgroundProcessing"));
    assert!(run("queue-processor stop p --node north").await.starts_with(r#"Stopped "p" on node "north"."#));
}
