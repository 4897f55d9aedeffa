//! An activity's transaction runs as its access group.

use backroom_engine::{ActivityResult, Attempt, NewItem, Payload, enqueue};
use backroom_testkit::TestDatabase;

use crate::support::*;

const NOTE_ROLE: &str = "insert into seen (payload) values (to_jsonb(current_user))";

async fn note_role(_: Payload, mut attempt: Attempt) -> ActivityResult {
    sqlx::query(NOTE_ROLE).execute(attempt.transaction().await).await?;
    Ok(())
}

#[tokio::test]
async fn the_rule_s_group_or_a_listed_one_runs_it_and_missing_rights_fail_it() {
    for kind in ["rust = true".to_owned(), format!("sql = '{NOTE_ROLE}'")] {
        let db = TestDatabase::with_rules("").await;
        let (owner, group) = (&db.name, format!("{}_app", db.name));
        db.apply(&format!(
            "[activity.a]\n{kind}\n[queue_processor.p]\nactivity = 'a'\nmax_attempts = 1
             access_group = '{group}'\naccess_groups = ['{owner}', 'pg_monitor']"
        ))
        .await;
        let node = if kind.starts_with("rust") { db.node().activity("a", note_role) } else { db.node() };
        let _node = node.start().await.unwrap();
        assert!(
            error_of(&db, queue(&db, "1", None).await).await.contains("permission denied for table seen")
        );

        db.run(&format!("grant insert on seen to {group}")).await;
        db.queue_numbered(50, 0).await;
        queue(&db, &format!("\"{}\"", "x".repeat(200_000)), None).await;
        let queue_as =
            async |group: &str| enqueue(db.pool(), "p", NewItem::new(&1).unwrap().access_group(group)).await;
        queue_as(owner).await.unwrap();
        let not_granted = queue_as("pg_monitor").await.unwrap().unwrap();
        assert!(error_of(&db, not_granted).await.contains("permission denied to set role \"pg_monitor\""));
        assert!(queue_as("postgres").await.unwrap_err().message.contains("does not list the access group"));

        db.until_count(&format!("seen where payload = '\"{group}\"'"), 51).await;
        db.until_count(&format!("seen where payload = '\"{owner}\"'"), 1).await;
    }
}

#[tokio::test]
async fn a_group_that_was_taken_off_the_rule_is_not_used() {
    let db = TestDatabase::with_sql(RECORD, "access_groups = ['pg_monitor']").await;
    let id =
        enqueue(db.pool(), "p", NewItem::new(&1).unwrap().access_group("pg_monitor")).await.unwrap().unwrap();
    db.apply("[queue_processor.p]\nactivity = 'a'").await;
    let _node = db.node().start().await.unwrap();
    assert!(error_of(&db, id).await.contains("no longer lists its access group"));
}
