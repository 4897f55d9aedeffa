//! Clocks, milestones and escalations.

use backroom_cases::store::{service_levels, work};
use backroom_model::operations::*;
use backroom_model::{BulkVerb, ItemState, Standing};
use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::call;
use crate::support::*;

const TIMED: &str = "{ assignment = 'Check', workbasket = 'w', sla = 's' }";

#[tokio::test]
async fn after_an_outage_each_milestone_fires_once_and_in_order() {
    let sla = "[sla.s]\ngoal = { after = '1ms', urgency = 10, notify = ['assignee', 'Boss'] }
        deadline = { after = '2ms', urgency = 20, reassign = { user = 'Ana' }, activity = 'note', add_child = 'other' }
        passed_deadline = { every = '1ms', times = 3, urgency = 25, activity = 'note' }
        [[case_type.other.stage]]\nname = 'S'";
    let office = Office::with_steps(TIMED, sla).await;
    let id = office.create(json!({ "n": 1 })).await.id;
    let _nodes = office.start_two().await;
    office.db.until_count("seen", 4).await;
    office.db.until_drained().await;
    let fired: Vec<String> = office
        .history(&id)
        .await
        .into_iter()
        .filter(|text| text.starts_with("\"Check\" ") && !text.contains("went"))
        .collect();
    assert_eq!(
        fired,
        [
            "\"Check\" passed its goal. Urgency is 20.",
            "\"Check\" passed its deadline. Urgency is 40.",
            "\"Check\" is still past its deadline (1 of 3). Urgency is 65.",
            "\"Check\" is still past its deadline (2 of 3). Urgency is 90.",
            "\"Check\" is still past its deadline (3 of 3). Urgency is 100.",
        ]
    );
    let case = office.get(&id).await;
    assert_eq!(
        (case.steps[0].holder.as_deref(), case.children, case.clocks[0].standing, case.clocks[0].next_at),
        (Some("user:Ana"), 1, Standing::Late, None)
    );
    let told = "select payload - '{due_at, data, type, status, stage}'::text[] from seen where payload ->> 'milestone' = 'deadline'";
    let expected = json!({ "case": id, "sla": "s", "subject": "\"Check\"", "milestone": "deadline", "urgency": 40, "holders": ["workbasket:w"] });
    assert_eq!(office.db.value::<Value>(told).await, expected);
    for holder in ["user:boss", "workbasket:w"] {
        let notices = work::notices(&mut *office.db.connection().await, &Default::default(), holder)
            .await
            .unwrap()
            .items;
        assert_eq!(
            notices.iter().map(|notice| &*notice.text).collect::<Vec<_>>(),
            ["\"Check\" passed its goal."]
        );
    }
}

#[tokio::test]
async fn a_milestone_advances_or_resolves_whatever_it_times() {
    let rules = format!(
        "[sla.on]\ndeadline = {{ after = '1ms', advance = true }}\npassed_deadline = {{ every = '1ms', times = 5, urgency = 1 }}
         [sla.end]\ndeadline = {{ after = '1h', resolve = 'Resolved-Expired' }}\n[case_type.t]\nsla = 'end'
         [[case_type.t.stage]]\nname = 'One'
         flows = [{{ sla = 'on', steps = [{HOLD}, {HOLD}] }}, {{ steps = [{{ approval = 'Sign', user = 'a', sla = 'on' }}] }}]
         [[case_type.t.stage]]\nname = 'Two'\nsla = 'on'\nsteps = [{HOLD}, {HOLD}]\n{}",
        stage("Three", "{ assignment = 'Last', user = 'a' }")
    );
    let office = Office::new(&rules).await;
    let _node = office.start().await;
    let id = office.create(json!({})).await.id;
    assert_eq!(office.until_at(&id, "Last").await.urgency, 10);
    office.bulk(BulkVerb::RunNow, "case-steps", ItemState::Scheduled).await;
    assert!(office.until_at(&id, "Resolved-Expired").await.clocks.is_empty());
    office.db.until_drained().await;
}

#[tokio::test]
async fn the_clock_counts_working_time_from_when_the_work_is_ready() {
    let rules = "[calendar.c]\nzone = 'Europe/Paris'\nholidays = [2100-01-06]
        [sla.s]\ncalendar = 'c'\nready.at_field = 'start'\ngoal.after = '3h'\ndeadline.after = '1d'";
    let office = Office::with_steps(TIMED, rules).await;
    let case = office.create(json!({ "start": "2100-01-05 15:15" })).await;
    let clock = &case.clocks[0];
    assert_eq!(
        [clock.next_at, clock.goal_at, clock.deadline_at].map(|at| format!("{:?}", at.unwrap())),
        ["2100-01-05T14:15:00Z", "2100-01-07T09:15:00Z", "2100-01-07T14:15:00Z"]
    );
    assert!(!case.steps[0].is_ready);
    assert!(call!(office, take_next, TakeNextWork { user: "ana".to_owned() }).unwrap().step.is_none());

    let _node = office.start().await;
    office.bulk(BulkVerb::RunNow, "service-levels", ItemState::Scheduled).await;
    office.db.until_count("backroom.case_steps where is_ready", 1).await;
    assert_eq!(call!(office, take_next, TakeNextWork { user: "ana".to_owned() }).unwrap().id, Some(case.id));
    let early = office.create(json!({ "start": "2100-01-05" })).await.id;
    assert_eq!(place_of(&office.advance(&early).await.unwrap()), "Resolved-Completed");
    assert!(office.create(json!({})).await.steps[0].detail.as_ref().unwrap().contains("has no start"));
}

#[tokio::test]
async fn standings_and_attainment_are_counted_and_finished_work_leaves_no_timer() {
    let office = Office::with_steps(
        TIMED,
        "[sla.s]\nready.at_field = 'start'\ngoal.after = '1h'\ndeadline.after = '2h'",
    )
    .await;
    let _node = office.start().await;
    let now: chrono::DateTime<chrono::Utc> = office.db.value("select now()").await;
    let mut ids = Vec::new();
    for minutes in [0, 0, 90, 150, 160] {
        ids.push(office.create(json!({ "start": now - TimeDelta::minutes(minutes) })).await.id);
    }
    office.db.until_count("backroom.case_history where text like '%passed its%'", 5).await;
    let counts = async || {
        let level = service_levels::list(&mut *office.db.connection().await, &Default::default())
            .await
            .unwrap()
            .items
            .remove(0);
        [level.on_time, level.at_risk, level.late, level.met_goal, level.met_deadline, level.missed]
    };
    assert_eq!(counts().await, [2, 1, 2, 0, 0, 0]);
    let mut connection = office.db.connection().await;
    let first = service_levels::clocks(&mut connection, &ListClocks { limit: Some(1), ..Default::default() })
        .await
        .unwrap();
    let second =
        service_levels::clocks(&mut connection, &ListClocks { cursor: first.next, ..Default::default() })
            .await
            .unwrap();
    assert_eq!([&first.items[0].case, &second.items[0].case], [&ids[4], &ids[3]]);

    call!(office, resolve, ResolveCase { id: &ids[0] }).unwrap();
    for id in &ids[1..] {
        office.advance(id).await.unwrap();
    }
    assert_eq!((counts().await, office.db.count("backroom.items").await), ([0, 0, 0, 1, 1, 2], 0));
    office.db.until_count("backroom.tally_changes", 0).await;
    let chart = service_levels::attainment(&mut connection, &Default::default()).await.unwrap();
    assert_eq!(
        chart.series.iter().take(3).map(|line| line.values.iter().flatten().sum::<f64>()).collect::<Vec<_>>(),
        [1.0, 1.0, 2.0]
    );
}

#[tokio::test]
async fn work_that_ended_in_time_is_on_time_however_late_its_case_hears_of_it() {
    let rules = format!(
        "[sla.s]\ndeadline = {{ after = '3s', activity = 'note' }}\n{}",
        stage(
            "Only",
            &format!(
                "{{ wait.duration = '100ms', sla = 's', when = 'n = 1' }}, {{ activity = 'quick', sla = 's', when = 'n = 2' }}, {}",
                TIMED.replace(" }", ", when = 'n = 3' }")
            )
        )
    );
    let office = Office::new(&format!("[activity.quick]\nsql = 'select'\n{rules}")).await;
    let switch = async |is_on| {
        let mut transaction = office.db.pool().begin().await.unwrap();
        let kind = backroom_model::RuleKind::QueueProcessor;
        backroom_engine::store::overrides::set_enabled(
            &mut transaction,
            kind,
            "case-steps",
            is_on,
            (&None, None),
        )
        .await
        .unwrap();
        transaction.commit().await.unwrap();
    };
    switch(false).await;
    let _node = office.start().await;
    for n in 1..=3 {
        office.create(json!({ "n": n })).await;
    }
    office.db.run("select backroom.advance_case('T-3')").await;
    office.db.until_count("backroom.failed_attempts where error like '%has yet to hear%'", 3).await;
    switch(true).await;
    office.db.until_drained().await;
    assert_eq!(
        office.db.count("seen").await + office.db.count("backroom.cases where resolved_at is null").await,
        0
    );
    assert_eq!(
        office
            .db
            .count("backroom.current_tallies where kind = 'ended' and part = 'goal' and count = 3")
            .await,
        1
    );
}

#[tokio::test]
async fn a_milestone_that_would_add_its_own_type_for_ever_is_refused() {
    let rules = stage("Only", TIMED) + "[sla.s]\ngoal = { after = '1h', add_child = 't' }";
    let error = Office::new("")
        .await
        .db
        .try_apply(&rules, backroom_model::operations::ApplyMode::Apply)
        .await
        .unwrap_err();
    assert!(error.message.contains("each of its cases would create another"), "{error}");
}
