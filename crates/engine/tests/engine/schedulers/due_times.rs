//! Which due times get a run: on several nodes, through deploys, after an outage and beside a slow run.

use super::*;

const SUCCEEDED: &str = "backroom.runs where status = 'succeeded'";

/// Every second from the first to the last has a record, none started early, and each success has one effect.
async fn assert_once_each_second(db: &TestDatabase) {
    let seconds = "select extract(epoch from max(due_at) - min(due_at))::bigint + 1 from backroom.runs";
    assert_eq!(db.count("backroom.runs").await, db.value::<i64>(seconds).await);
    assert_eq!(db.count("backroom.runs where started_at < due_at").await, 0);
    let effects: Vec<String> = db.value("select array(select payload #>> '{}' from seen order by 1)").await;
    let due = format!("select array(select to_jsonb(due_at) #>> '{{}}' from {SUCCEEDED} order by 1)");
    assert_eq!(effects, db.value::<Vec<String>>(&due).await);
}

#[tokio::test]
async fn three_nodes_run_each_due_time_once_while_deploys_repeat_the_schedule() {
    let db = with(NOTE_DUE, EACH_SECOND).await;
    let _nodes = tokio::join!(node(&db, "x"), node(&db, "y"), node(&db, "z"));
    until("five have run", async || {
        // The rule changes each time, and its schedule does not.
        let keys = format!(
            "schedule.every = '1000ms'\ndescription = '{}'",
            db.value::<f64>("select random()").await
        );
        db.apply(&rules(NOTE_DUE, &keys)).await;
        db.count(SUCCEEDED).await >= 5
    })
    .await;
    stop(&db).await;
    assert_once_each_second(&db).await;
}

#[tokio::test]
async fn a_deploy_just_after_its_time_neither_loses_nor_repeats_the_run() {
    let keys = "schedule = { every = '1day', end_date = 2020-01-10 }";
    let db = with(NOTE_DUE, keys).await;
    db.run("update backroom.schedulers set planned_up_to = '2020-01-09 12:00Z'").await;
    db.apply(&rules(NOTE_DUE, &format!("{keys}\ngroup = 'before'"))).await;
    let _node = node(&db, "x").await;
    db.until_count(SUCCEEDED, 1).await;
    db.apply(&rules(NOTE_DUE, &format!("{keys}\ngroup = 'after'"))).await;
    // As if a second node had worked out the same time.
    db.run("update backroom.schedulers set planned_up_to = '2020-01-09 12:00Z', next_due = now()").await;
    db.until_count("backroom.schedulers where next_due is null", 1).await;
    assert_eq!((db.count("backroom.runs").await, db.count("seen").await), (1, 1));
}

#[tokio::test]
async fn all_nodes_of_its_type_run_it() {
    let db = with(NOTE_DUE, &format!("{EACH_SECOND}\nruns_on = 'all'\nenabled = false")).await;
    let _other = db.node().node_types(["Other"]).start().await.unwrap();
    let _nodes = tokio::join!(node(&db, "x"), node(&db, "y"));
    set_enabled(&db, true).await;
    until_at_least(&db, &format!("(select from {SUCCEEDED} group by due_at having count(*) = 2) due"), 2)
        .await;
    stop(&db).await;
    assert_eq!(db.count("backroom.runs where target not in ('x', 'y') or node <> target").await, 0);
    assert_eq!(db.count("seen").await, db.count(SUCCEEDED).await);
}

#[tokio::test]
async fn a_run_that_is_due_during_another_is_skipped_waits_or_goes_alongside() {
    use RunStatus::*;
    let check = async |overlap: &str, expected: [RunStatus; 4], reason: &str| {
        let (db, gate) =
            gated(&format!("{EACH_SECOND}\noverlap = '{overlap}'\nmax_backlog = 2\nenabled = false")).await;
        let _node = gate.on(db.node()).start().await.unwrap();
        set_enabled(&db, true).await;
        until_at_least(&db, "backroom.runs", 4).await;
        let first = runs(&db).await;
        assert_eq!(Vec::from_iter(first[..4].iter().map(|run| run.status)), expected, "{overlap}");
        assert_eq!(error(&first[3]), reason);
        gate.open();
        for run in first.iter().filter(|run| run.status != Skipped) {
            until_status(&db, run.id, Succeeded).await;
        }
        let overlaps = "backroom.runs a join backroom.runs b on a.due_at < b.due_at and b.started_at < a.ended_at and a.starts > 0";
        assert_eq!(db.count(overlaps).await > 0, overlap == "alongside");
    };
    tokio::join!(
        check("skip", [Running, Skipped, Skipped, Skipped], "run 1 had not ended"),
        check("wait", [Running, Waiting, Waiting, Skipped], "3 earlier runs had not ended"),
        check("alongside", [Running, Running, Running, Skipped], "3 earlier runs had not ended"),
    );
}

/// The runs of a scheduler that no node has looked at since the first of January 2020.
async fn after_an_outage(keys: &str) -> Vec<JobRun> {
    let db = with(NOTE_DUE, keys).await;
    db.run("update backroom.schedulers set planned_up_to = '2020-01-01 00:00Z'").await;
    let _node = node(&db, "x").await;
    db.until_count("backroom.schedulers where next_due is null", 1).await;
    until_ended(&db).await;
    assert_eq!(db.count("seen").await, db.count(SUCCEEDED).await);
    runs(&db).await
}

#[tokio::test]
async fn missed_runs_are_run_once_skipped_or_each_run_up_to_the_cap() {
    for (missed, left_out) in [("once", 4), ("skip", 5), ("each", 2)] {
        let keys = format!(
            "schedule = {{ every = '1day', end_date = 2020-01-06 }}\nmissed = '{missed}'\nmax_backlog = 3"
        );
        let runs = after_an_outage(&keys).await;
        let (missed, made_up) = runs.split_at(left_out);
        assert_eq!(runs.len(), 5);
        assert!(
            missed
                .iter()
                .all(|run| run.status == RunStatus::Missed && error(run).starts_with("no node was able"))
        );
        assert!(made_up.iter().all(|run| run.status == RunStatus::Succeeded));
        assert!(made_up.is_sorted_by_key(|run| run.started_at));
    }
}

#[tokio::test]
async fn a_missed_year_of_every_second_takes_a_few_records() {
    let runs = after_an_outage("schedule = { every = '1s', end_date = 2020-12-31 }").await;
    assert_eq!((runs.len(), runs[21].status), (22, RunStatus::Succeeded));
    assert_eq!(runs[21].due_at.to_string(), "2020-12-31 23:59:59 UTC");
    assert!(error(&runs[0]).ends_with("at least 1,000 in all"), "{:?}", runs[0]);
}

#[tokio::test]
async fn a_night_on_which_the_clock_changes_has_one_run() {
    for (time, date, due) in [("02:30", "2020-03-08", "07:30"), ("01:30", "2020-11-01", "05:30")] {
        let dates = format!("zone = 'America/New_York', start_date = {date}, end_date = {date}");
        let runs =
            after_an_outage(&format!("schedule = {{ frequency = 'daily', local_time = '{time}', {dates} }}"))
                .await;
        assert_eq!(
            Vec::from_iter(runs.iter().map(|run| run.due_at.to_string())),
            [format!("{date} {due}:00 UTC")]
        );
    }
}

#[tokio::test]
async fn enabling_does_not_replay_the_time_that_it_was_off() {
    let db = with(NOTE_DUE, &format!("{EACH_SECOND}\nmissed = 'each'\nenabled = false")).await;
    db.run("update backroom.schedulers set planned_up_to = now() - interval '1h'; create table off as select now()").await;
    let _node = node(&db, "x").await;
    set_enabled(&db, true).await;
    until_at_least(&db, "seen", 1).await;
    assert_eq!(db.count("backroom.runs where due_at < (table off)").await, 0);
}

#[tokio::test]
async fn history_keeps_the_newest_runs() {
    let db = with(NOTE_DUE, &format!("{FAR_OFF}\nhistory_runs = 3")).await;
    let (_node, mut ids) = (node(&db, "x").await, Vec::new());
    for _ in 0..5 {
        ids.push(until_status(&db, run_now(&db).await, RunStatus::Succeeded).await.id);
    }
    assert_eq!(Vec::from_iter(runs(&db).await.iter().map(|run| run.id)), ids[2..]);
}

#[tokio::test]
async fn the_runs_that_were_skipped_for_a_long_one_do_not_push_it_out_of_the_history() {
    let (db, gate) = gated(&format!("{FAR_OFF}\nhistory_runs = 2")).await;
    let _node = gate.on(db.node()).start().await.unwrap();
    let add = "select backroom.add_runs(it, backroom.rule_of(it), clock_timestamp(), false) from backroom.schedulers it";
    let long = run_now(&db).await;
    for _ in 0..4 {
        db.run(add).await;
    }
    gate.open();
    until_status(&db, long, RunStatus::Succeeded).await;
    for is_kept in [true, false] {
        db.run(add).await;
        until_ended(&db).await;
        assert_eq!(runs(&db).await[0].id == long, is_kept);
    }
}
