//! Steps that hand the case to a queue.

use std::sync::Arc;

use backroom_engine::{Attempt, Payload};
use backroom_model::operations::UpdateCase;
use backroom_model::{BulkVerb, ErrorKind, ItemState};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::call;
use crate::support::*;

#[tokio::test]
async fn the_item_commits_with_the_step_and_the_case_goes_on_when_it_is_processed() {
    let steps = format!(
        "{HOLD}, {{ activity = 'note' }}, {{ run_in_background = {{ queue_processor = 'p' }} }}, {{ run_in_background = {{ activity = 'note', wait = false, after = '1h' }} }}"
    );
    let office = Office::with_steps(&steps, "[queue_processor.p]\nactivity = 'note'\nwhen = 'delayed'").await;
    let id = office.create(json!({ "n": 1 })).await.id;
    let mut transaction = office.db.pool().begin().await.unwrap();
    backroom_cases::advance(
        &mut transaction,
        &backroom_model::operations::AdvanceCase { id: id.clone(), ..Default::default() },
        "x".into(),
    )
    .await
    .unwrap();
    transaction.rollback().await.unwrap();
    assert_eq!(office.db.count("backroom.items").await, 0);

    office.advance(&id).await.unwrap();
    assert!(office.advance(&id).await.unwrap_err().message.contains("goes on when its item is processed"));
    let _node = office.start().await;
    let case = office.until_at(&id, "Resolved-Completed").await;
    let expected = json!({ "case": "T-1", "type": "t", "status": "Open", "stage": "Only", "step": "p", "urgency": 10, "data": { "n": 1 } });
    assert_eq!(office.db.value::<Value>("select payload from seen where turn = 2").await, expected);
    assert_eq!(
        case.items.iter().map(|item| &*item.state).collect::<Vec<_>>(),
        ["scheduled", "processed", "processed"]
    );
}

#[tokio::test]
async fn a_broken_item_shows_on_its_case_until_it_is_mended_or_passed_over() {
    let rules = "[activity.fail]\nsql = 'select 1 / (select divisor from switch)'\n[queue_processor.standard]\nmax_attempts = 1";
    let office = Office::with_steps("{ activity = 'fail' }", rules).await;
    office.db.run("create table switch as select 0 as divisor").await;
    let _node = office.start().await;
    let (mended, passed) = (office.create(json!({})).await.id, office.create(json!({})).await.id);
    office.db.until_state("broken", 2).await;
    assert!(office.get(&mended).await.items[0].error.as_ref().unwrap().contains("division by zero"));
    assert_eq!(place_of(&office.advance(&passed).await.unwrap()), "Resolved-Completed");
    office.db.run("update switch set divisor = 1").await;
    office.bulk(BulkVerb::Requeue, "standard", ItemState::Broken).await;
    office.until_at(&mended, "Resolved-Completed").await;
    office.db.until_drained().await;
    assert_eq!(office.db.count("backroom.case_history where text like 'Resolved%'").await, 2);
}

#[tokio::test]
async fn an_activity_holds_its_cases_lock_unless_the_step_says_otherwise() {
    for lock in [true, false] {
        let office = Office::with_steps(
            &format!("{{ run_in_background = {{ activity = 'slow', lock = {lock} }} }}, {HOLD}"),
            "[activity.slow]\nrust = true",
        )
        .await;
        let (started, go) = (Arc::new(Semaphore::new(0)), Arc::new(Semaphore::new(0)));
        let gates = (started.clone(), go.clone());
        let slow = move |_: Payload, mut attempt: Attempt| {
            let (started, go) = gates.clone();
            async move {
                started.add_permits(1);
                go.acquire().await?.forget();
                let request = UpdateCase {
                    id: "T-1".into(),
                    data: Some(payload(json!({ "score": 7 }))),
                    ..Default::default()
                };
                backroom_cases::update(attempt.transaction().await, &request, "scoring".into()).await?;
                Ok(())
            }
        };
        let _node = office.builder().activity("slow", slow).start().await.unwrap();
        office.create(json!({})).await;
        started.acquire().await.unwrap().forget();
        let edit = call!(office, update, UpdateCase { id: "T-1", data: payload(json!({ "n": 1 })) });
        assert_eq!(edit.err().map(|error| error.kind), lock.then_some(ErrorKind::Locked));
        go.add_permits(1);
        assert!(office.until_at("T-1", "Hold").await.data.as_str().contains("\"score\": 7"));
    }
}

#[tokio::test]
async fn an_item_waits_for_a_case_that_is_held_and_runs_under_its_access_group() {
    let office =
        Office::new("[activity.who]\nsql = 'insert into seen (payload) values (to_jsonb(current_user))'")
            .await;
    let role = format!("{}_app", office.db.name);
    office.db.run(&format!("grant insert on seen to {role}")).await;
    office
        .db
        .apply(&stage(
            "Only",
            &format!("{{ run_in_background = {{ activity = 'who', access_group = '{role}' }} }}"),
        ))
        .await;
    office.create(json!({})).await;
    let mut holder = office.db.pool().begin().await.unwrap();
    sqlx::query("select backroom.update_case('T-1', '{}')").execute(&mut *holder).await.unwrap();
    let _node = office.start().await;
    office
        .db
        .until_count("backroom.failed_attempts where number = 0 and error like 'case T-1 is held%'", 1)
        .await;
    holder.commit().await.unwrap();
    office.until_at("T-1", "Resolved-Completed").await;
    assert_eq!(office.db.value::<Value>("select jsonb_agg(payload) from seen").await, json!([role]));
}
