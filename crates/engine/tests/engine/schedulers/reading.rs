//! Lists, previews and the timeline.

use backroom_engine::store::schedules;
use backroom_model::JobSchedulerState::*;
use backroom_model::operations::{GetScheduleTimeline, ListJobSchedulers, TimelineRange};
use serde_json::json;

use super::*;

const SEVERAL: &str = "[activity.a]\nsql = 'select'\n[job_scheduler]
    j = { activity = 'a', schedule.every = '1h', description = '100% of the books' }
    Kites = { activity = 'a', schedule.cron = '0 * * * *', group = 'Books', node_type = 'Far' }
    late = { activity = 'a', schedule = { every = '1s', end_date = 2020-01-01 } }
    off = { activity = 'a', schedule.every = '1h', enabled = false }";
const JOIN: &str = "select backroom.join_cluster('n', '{BackgroundProcessing}', '1h', '{}', '', true)";

#[tokio::test]
async fn the_list_has_states_and_can_be_searched_and_paged() {
    let db = TestDatabase::with_rules(SEVERAL).await;
    db.run(&format!("{JOIN}; update backroom.schedulers set failures = 1 where name in ('Kites', 'off')"))
        .await;
    run_now(&db).await;
    db.run("select backroom.claim_runs(1, '{}', 1)").await;
    let list = async |search: &str, cursor, limit| {
        let request = ListJobSchedulers { search: Some(search.into()), cursor, limit };
        schedulers::list(&mut *db.connection().await, &request).await.unwrap()
    };
    let all = list("", None, None).await.items;
    assert_eq!(
        Vec::from_iter(all.iter().map(|it| (it.state, it.next_run_at.is_some()))),
        [(Enabled, true), (NoNode, true), (Ended, false), (Disabled, false)]
    );
    assert_eq!((all[0].running.len(), all[0].recent[0].status), (1, RunStatus::Running));
    assert_eq!(list("", list("", None, Some(2)).await.next, None).await.items[0].name, "late");
    for (search, names) in [
        ("BOOKS", "j Kites"),
        ("books %", "j"),
        ("is:failing", "Kites"),
        ("is:disabled", "off"),
        ("is:running", "j"),
        ("_", ""),
    ] {
        assert_eq!(
            Vec::from_iter(list(search, None, None).await.items.into_iter().map(|it| it.name)).join(" "),
            names
        );
    }
}

#[tokio::test]
async fn runs_that_share_a_due_time_are_paged_and_filtered() {
    let db = with(NOTE_DUE, FAR_OFF).await;
    db.run(
        "insert into backroom.runs (scheduler_id, due_at, target, status, ended_at)
         select 1, now() + n / 3 * interval '1s', n % 3, case when n < 2 then 'failed' else 'succeeded' end, now() from generate_series(0, 8) n",
    )
    .await;
    let ids = async |mut request: ListRuns| {
        let mut ids = Vec::new();
        (request.scheduler, request.limit) = ("j".into(), Some(2));
        loop {
            let page = schedulers::runs(&mut *db.connection().await, &request).await.unwrap();
            ids.extend(page.items.iter().map(|run| run.id));
            let Some(next) = page.next else { return ids };
            request.cursor = Some(next);
        }
    };
    assert_eq!(ids(ListRuns::default()).await, [9, 8, 7, 6, 5, 4, 3, 2, 1]);
    assert_eq!(ids(ListRuns { node: Some("0".into()), ..Default::default() }).await, [7, 4, 1]);
    assert_eq!(ids(ListRuns { status: Some(RunStatus::Failed), ..Default::default() }).await, [2, 1]);
    assert_eq!(schedulers::get(&mut *db.connection().await, "j").await.unwrap().results, Some((7, 2)));
}

#[tokio::test]
async fn a_preview_marks_the_run_that_a_clock_change_moves() {
    let db = TestDatabase::with_rules("").await;
    let preview = async |after: &str, count: u32| {
        let schedule = json!({"frequency": "daily", "local_time": "2:30", "zone": "america/new_york"});
        let request =
            serde_json::from_value(json!({"schedule": schedule, "after": after, "count": count})).unwrap();
        schedules::preview(&mut *db.connection().await, &request).await
    };
    let spring = preview("2027-03-13T12:00:00Z", 2).await.unwrap();
    assert_eq!((&*spring.local[0], spring.moved), ("2027-03-14T03:30:00-04:00", vec![true, false]));
    assert!(preview("2027-03-13T12:00:00Z", 0).await.is_err());
    assert!(preview("9999-12-31T23:59:59Z", 1).await.unwrap().runs.is_empty());
}

#[tokio::test]
async fn the_timeline_shows_what_falls_due_together() {
    let db = TestDatabase::with_rules(SEVERAL).await;
    let request = GetScheduleTimeline { range: TimelineRange::Week, search: None };
    let timeline = schedules::timeline(&mut *db.connection().await, &request).await.unwrap();
    assert_eq!((timeline.counts[0], &timeline.counts[1..]), (0, [2; 167].as_slice()));
    assert_eq!(
        Vec::from_iter(timeline.rows.iter().map(|(name, own)| (&**name, own.len()))),
        [("j", 167), ("Kites", 167)]
    );
    assert_eq!((timeline.pile_ups[0].count, timeline.pile_ups[0].names.len()), (2, 2));
}
