//! What must happen exactly once, or never, when it meets something else. Two nodes run each of these.

use backroom_model::operations::{AdvanceCase, ResolveCase};
use futures::future::join_all;
use serde_json::json;

use crate::call;
use crate::support::*;

const ESCALATING: &str = "[sla.s]\ngoal = { after = '20ms', urgency = 1, activity = 'note' }
    deadline = { after = '40ms', urgency = 1, activity = 'note' }\npassed_deadline = { every = '10ms', times = 3, urgency = 1, activity = 'note' }";
const PARENT: &str =
    "{ create_children = { type = 'child', for_each = 'list' } }, { assignment = 'Hold', workbasket = 'w' },
    { wait = { children = 'all' } }, { activity = 'note' }";
const CHILD: &str = "[[case_type.child.stage]]\nname = 'S'\nsteps = [{ assignment = 'Do', user = 'a' }]";

#[tokio::test]
async fn a_timer_that_meets_the_uncommitted_end_of_its_work_never_fires() {
    let office = Office::with_steps(
        &format!("{{ assignment = 'Check', user = 'a', sla = 's' }}, {HOLD}"),
        "[sla.s]\ngoal = { after = '0s', urgency = 5, activity = 'note' }",
    )
    .await;
    let id = office.create(json!({})).await.id;
    let mut finishing = office.db.pool().begin().await.unwrap();
    backroom_cases::advance(
        &mut finishing,
        &AdvanceCase { id: id.clone(), ..Default::default() },
        "a".into(),
    )
    .await
    .unwrap();
    let _nodes = office.start_two().await;
    office.db.until_count("backroom.failed_attempts where error like '%is held%'", 1).await;
    finishing.commit().await.unwrap();
    office.db.until_drained().await;
    assert_eq!((office.get(&id).await.urgency, office.db.count("seen").await), (10, 0));
}

#[tokio::test]
async fn milestones_that_race_with_completion_fire_once_each_in_order_and_never_after_it() {
    let office =
        Office::with_steps(&format!("{{ assignment = 'Check', user = 'a', sla = 's' }}, {HOLD}"), ESCALATING)
            .await;
    let _nodes = office.start_two().await;
    let worker = async |worker: u64| {
        for turn in 0..20 {
            let id = office.create(json!({})).await.id;
            tokio::time::sleep(std::time::Duration::from_millis((worker * 20 + turn * 7) % 120)).await;
            office.advance(&id).await.unwrap();
        }
    };
    join_all((0..6).map(worker)).await;
    office.db.until_drained().await;
    let all = ["passed its goal", "passed its deadline", "(1 of 3)", "(2 of 3)", "(3 of 3)"];
    let mut escalations = 0;
    for number in 1..=120 {
        let (id, history) = (format!("T-{number}"), office.history(&format!("T-{number}")).await);
        let end = history.iter().position(|text| text == "Completed \"Check\".").unwrap();
        let fired: Vec<(usize, &String)> =
            history.iter().enumerate().filter(|(_, text)| text.contains("Urgency is")).collect();
        assert!(
            fired.len() <= 5
                && fired.iter().zip(all).all(|((place, text), words)| *place < end && text.contains(words)),
            "{history:?}"
        );
        assert_eq!(office.get(&id).await.urgency as usize, 10 + fired.len());
        escalations += fired.len() as i64;
    }
    assert_eq!(office.db.count("seen").await, escalations);
}

#[tokio::test]
async fn a_wait_that_begins_while_its_last_child_ends_is_released_whichever_commits_first() {
    let office = Office::with_steps(PARENT, CHILD).await;
    let _nodes = office.start_two().await;
    for is_child_first in [true, false] {
        let parent = office.create(json!({ "list": [1] })).await.id;
        let child: String =
            office.db.value(&format!("select id from backroom.cases where parent = '{parent}'")).await;
        let (mut ending, mut waiting) =
            (office.db.pool().begin().await.unwrap(), office.db.pool().begin().await.unwrap());
        backroom_cases::resolve(&mut ending, &ResolveCase { id: child, ..Default::default() }, "a".into())
            .await
            .unwrap();
        let case = backroom_cases::advance(
            &mut waiting,
            &AdvanceCase { id: parent.clone(), ..Default::default() },
            "a".into(),
        )
        .await
        .unwrap();
        assert_eq!(place_of(&case), "Wait");
        for transaction in if is_child_first { [ending, waiting] } else { [waiting, ending] } {
            transaction.commit().await.unwrap();
        }
        office.until_at(&parent, "Resolved-Completed").await;
    }
    office.db.until_drained().await;
    assert_eq!(office.db.count("seen").await, 2);
}

#[tokio::test]
async fn children_that_end_together_release_their_parent_once() {
    let office = Office::with_steps(PARENT, CHILD).await;
    let _nodes = office.start_two().await;
    let parent = office.create(json!({ "list": vec![0; 150] })).await.id;
    office.advance(&parent).await.unwrap();
    join_all((2..152).rev().map(async |number| office.advance(&format!("CHILD-{number}")).await.unwrap()))
        .await;
    office.until_at(&parent, "Resolved-Completed").await;
    office.db.until_drained().await;
    assert_eq!(office.db.count("seen").await, 1);
}

#[tokio::test]
async fn of_changes_to_one_version_one_wins_and_merges_lose_nothing() {
    let office = Office::with_steps(&format!("{HOLD}, {HOLD}"), "").await;
    let case = office.create(json!({})).await;
    let advance =
        async |_| call!(office, advance, AdvanceCase { id: &case.id, version: case.version }).is_ok();
    assert_eq!(join_all((0..8).map(advance)).await.into_iter().filter(|has_won| *has_won).count(), 1);
    join_all((0..30).map(async |n: u32| {
        call!(office, update, UpdateCase { id: &case.id, data: payload(json!({ n.to_string(): n })) })
            .unwrap()
    }))
    .await;
    assert_eq!(office.db.count("backroom.cases, jsonb_each(data)").await, 30);
}
