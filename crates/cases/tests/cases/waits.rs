//! Waits for times and for children.

use backroom_model::{BulkVerb, ItemState, StepKind};
use serde_json::json;

use crate::call;
use crate::support::*;

const CHILDREN: &str = "[[case_type.child.stage]]\nname = 'S'\nsteps = [{ assignment = 'One', user = 'a' }, { assignment = 'Two', user = 'a', status = 'Checked' }]
    [[case_type.other.stage]]\nname = 'S'\nsteps = [{ assignment = 'Idle', user = 'a' }]";

#[tokio::test]
async fn a_wait_is_a_delayed_item_and_is_cancelled_only_where_the_rule_allows() {
    let steps = "{ wait = { until = 2020-01-01T00:00:00Z } }, { wait = { duration = '100ms' } },
        { name = 'Short', wait = { duration = '2d', may_cancel = true } }, { name = 'Long', wait = { until_field = 'due', calendar = 'tokyo' } }";
    let office = Office::with_steps(steps, "[calendar.tokyo]\nzone = 'Asia/Tokyo'").await;
    let _node = office.start().await;
    let id = office.create(json!({ "due": "2100-01-01" })).await.id;
    office.until_at(&id, "Short").await;
    let case = office.advance(&id).await.unwrap();
    assert_eq!(case.steps[0].due_at.unwrap().to_rfc3339(), "2099-12-31T15:00:00+00:00");
    assert_eq!(
        office.db.count("backroom.items where state = 'scheduled' and processor = 'case-steps'").await,
        1
    );
    assert!(office.advance(&id).await.unwrap_err().message.contains("may_cancel"));
    office.bulk(BulkVerb::RunNow, "case-steps", ItemState::Scheduled).await;
    office.until_at(&id, "Resolved-Completed").await;
    office.db.until_count("backroom.current_totals where waiting <> 0", 0).await;
}

#[tokio::test]
async fn a_missing_or_unreadable_date_breaks_the_step_until_the_data_is_mended() {
    let office =
        Office::with_steps(&format!("{{ wait = {{ until_field = 'review.due' }} }}, {HOLD}"), "").await;
    let _node = office.start().await;
    let case = office.create(json!({})).await;
    assert_eq!(
        (case.steps[0].kind, case.steps[0].detail.as_deref()),
        (StepKind::Broken, Some("the case's data has no review.due, which should be a date"))
    );
    office.db.until_state("broken", 1).await;
    call!(
        office,
        update,
        UpdateCase { id: &case.id, data: payload(json!({ "review": { "due": "01/02/2020" } })) }
    )
    .unwrap();
    office
        .db
        .until_count(
            "backroom.broken_items where error like '%in review.due, \"01/02/2020\" is not a date%'",
            1,
        )
        .await;
    call!(
        office,
        update,
        UpdateCase { id: &case.id, data: payload(json!({ "review": { "due": "2020-02-01" } })) }
    )
    .unwrap();
    office.until_at(&case.id, "Hold").await;

    let abandoned = office.create(json!({ "review": { "due": 5 } })).await.id;
    office.db.until_state("broken", 1).await;
    call!(office, resolve, ResolveCase { id: &abandoned }).unwrap();
    office.db.until_drained().await;
}

#[tokio::test]
async fn a_parent_waits_for_any_or_all_of_one_type_of_child() {
    let steps = "{ create_children = { type = 'child', for_each = 'owners', data = { from = 'parent' } } }, { create_children = { type = 'other' } },
        { name = 'Any', wait = { children = 'any', status = 'checked' } }, { name = 'All', wait = { children = 'all', type = 'child' } },
        { name = 'Already', wait = { children = 'all', type = 'child', status = 'Checked' } }";
    let office = Office::with_steps(steps, CHILDREN).await;
    let _node = office.start().await;
    let parent = office.create(json!({ "owners": [{ "n": 1 }, "x"] })).await;
    assert_eq!((parent.children, &*place_of(&parent)), (3, "Any"));
    assert_eq!(office.get("CHILD-3").await.data.as_str(), r#"{"from": "parent", "value": "x"}"#);
    office.advance("CHILD-3").await.unwrap();
    office.until_at(&parent.id, "All").await;
    office.advance("CHILD-3").await.unwrap();
    office.advance("CHILD-2").await.unwrap();
    office.db.until_drained().await;
    assert_eq!(place_of(&office.get(&parent.id).await), "All");
    office.advance("CHILD-2").await.unwrap();
    assert_eq!(office.until_at(&parent.id, "Resolved-Completed").await.open_children, 1);
    assert_eq!(
        office.create(json!({ "owners": 1 })).await.steps[0].detail.as_deref(),
        Some("the case's data has no list at owners")
    );
}

#[tokio::test]
async fn data_that_is_mended_while_its_step_is_being_tried_is_not_missed() {
    let office = Office::with_steps(&format!("{{ wait.until_field = 'due' }}, {HOLD}"), "").await;
    let _node = office.start().await;
    for delay in 0..40 {
        let id = office.create(json!({})).await.id;
        office.db.run(&format!("select pg_sleep({delay} / 2000.0), backroom.update_case('{id}', '{{\"due\": \"2020-01-01\"}}')")).await;
    }
    office.db.until_count("backroom.case_steps where name = 'Hold'", 40).await;
    office.db.until_drained().await;
}

#[tokio::test]
async fn a_child_of_an_earlier_round_does_not_end_the_wait_for_a_new_one() {
    let steps =
        format!("{{ create_children.type = 'part' }}, {{ name = 'Any', wait.children = 'any' }}, {HOLD}");
    let office =
        Office::with_steps(&steps, &format!("[[case_type.part.stage]]\nname = 'S'\nsteps = [{HOLD}]")).await;
    let _node = office.start().await;
    let id = office.create(json!({})).await.id;
    assert!(office.history(&id).await.contains(&"Created 1 child case of the type \"part\".".to_owned()));
    office.advance("PART-2").await.unwrap();
    office.until_at(&id, "Hold").await;
    assert_eq!(place_of(&call!(office, send_back, SendCaseBack { id: &id, stage: "Only" }).unwrap()), "Any");
    office.advance("PART-3").await.unwrap();
    office.until_at(&id, "Hold").await;
}
