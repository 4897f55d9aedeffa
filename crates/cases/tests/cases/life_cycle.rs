//! Stages, flows, conditions, approvals and edits.

use backroom_cases::store::cases;
use backroom_model::ErrorKind;
use backroom_model::operations::ListCases;
use serde_json::json;

use crate::call;
use crate::support::*;

const REVIEW: &str = "[case_type.t]\nprefix = 'kyc'
    [[case_type.t.stage]]\nname = 'Collect'\nstatus = 'Pending-Documents'
    flows = [
        { steps = [{ assignment = 'Passport', user = 'ana' }, { assignment = 'Funds', workbasket = 'w', when = 'total > 1000 and owner.country = DE' }] },
        { steps = [{ assignment = 'Address', user_field = 'owner.name' }] },
    ]
    [[case_type.t.stage]]\nname = 'Appeal'\nalternate = true\nsteps = [{ approval = 'Second look', workbasket = 'w' }, { go_to = 'collect' }]
    [[case_type.t.stage]]\nname = 'Decide'\nsteps = [{ approval = 'Sign', workbasket = 'w', on_reject = { go_to = 'Appeal' } }]";

async fn at_decide(office: &Office) -> String {
    let id = office.create(json!({ "owner": { "name": "bo" } })).await.id;
    call!(office, advance, AdvanceCase { id: &id, step: "passport".to_owned() }).unwrap();
    assert_eq!(place_of(&office.advance(&id).await.unwrap()), "Sign");
    id
}

#[tokio::test]
async fn flows_run_side_by_side_and_a_stage_ends_with_its_last() {
    let office = Office::new(REVIEW).await;
    let case = office.create(json!({ "owner": { "name": "bo", "country": "DE" } })).await;
    assert_eq!(
        (&*case.id, &*case.status, case.urgency, &*place_of(&case)),
        ("KYC-1", "Pending-Documents", 10, "Passport, Address")
    );
    assert_eq!(case.steps[1].holder.as_deref(), Some("user:bo"));
    assert!(office.advance("kyc-1").await.unwrap_err().message.starts_with("say which step"));

    let case = call!(
        office,
        advance,
        AdvanceCase { id: "KYC-1", step_id: case.steps[0].id, data: payload(json!({ "total": "1500" })) }
    )
    .unwrap();
    assert_eq!(place_of(&case), "Funds, Address");
    call!(office, advance, AdvanceCase { id: "KYC-1", step: "Address".to_owned() }).unwrap();
    assert_eq!(office.advance("KYC-1").await.unwrap().stage.as_deref(), Some("Decide"));
    assert!(office.advance("KYC-1").await.unwrap_err().message.contains("approve or reject"));
    let case = call!(office, approve, ApproveCase { id: "KYC-1", note: "Fine".to_owned() }).unwrap();
    assert_eq!(place_of(&case), "Resolved-Completed");
    assert!(office.history("KYC-1").await.ends_with(
        &["Note: Fine", "Approved \"Sign\".", "Resolved as Resolved-Completed."].map(String::from)
    ));
    assert_eq!(office.advance("KYC-1").await.unwrap_err().message, "case KYC-1 is resolved");
    assert_eq!(office.advance("OTHER-1").await.unwrap_err().kind, ErrorKind::NotFound);
}

#[tokio::test]
async fn a_rejection_goes_to_its_stage_or_resolves_the_case() {
    let office = Office::new(REVIEW).await;
    let (first, second) = (at_decide(&office).await, at_decide(&office).await);
    for id in [&first, &second] {
        assert_eq!(place_of(&call!(office, reject, RejectCase { id: id }).unwrap()), "Second look");
    }
    assert_eq!(place_of(&call!(office, approve, ApproveCase { id: &first }).unwrap()), "Passport, Address");
    assert_eq!(place_of(&call!(office, reject, RejectCase { id: &second }).unwrap()), "Resolved-Rejected");
}

#[tokio::test]
async fn a_case_is_sent_back_and_never_ahead() {
    let office = Office::new(REVIEW).await;
    let early = office.create(json!({ "owner": { "name": "bo" } })).await.id;
    assert!(
        call!(office, send_back, SendCaseBack { id: &early, stage: "Decide" })
            .unwrap_err()
            .message
            .contains("has not reached")
    );
    let id = at_decide(&office).await;
    assert!(
        call!(office, send_back, SendCaseBack { id: &id, stage: "Nope" })
            .unwrap_err()
            .message
            .contains("Its stages are \"Collect\"")
    );
    assert_eq!(
        place_of(&call!(office, send_back, SendCaseBack { id: &id, stage: "collect" }).unwrap()),
        "Passport, Address"
    );
}

#[tokio::test]
async fn edits_merge_exactly_and_a_stale_one_is_refused() {
    let office = Office::with_steps(HOLD, "").await;
    let seen = office.create(json!({ "a": { "b": 1, "c": 2 }, "gone": 1 })).await;
    let patch: backroom_model::Payload =
        r#"{"a": {"b": 9007199254740993.10}, "gone": null}"#.parse().unwrap();
    let case =
        call!(office, update, UpdateCase { id: &seen.id, version: seen.version, data: patch }).unwrap();
    assert_eq!(case.data.as_str(), r#"{"a": {"b": 9007199254740993.10, "c": 2}}"#);
    let stale = call!(
        office,
        update,
        UpdateCase { id: &seen.id, version: seen.version, data: payload(json!({})), replace: true }
    )
    .unwrap_err();
    assert!(stale.kind == ErrorKind::Conflict && stale.message.contains("has changed since"), "{stale}");
    assert_eq!(
        call!(office, advance, AdvanceCase { id: &seen.id, version: seen.version }).unwrap_err().kind,
        ErrorKind::Conflict
    );
    assert!(
        call!(office, update, UpdateCase { id: &seen.id, data: payload(json!([1])) })
            .unwrap_err()
            .message
            .contains("JSON object")
    );
    assert_eq!(office.get(&seen.id).await, case);
}

#[tokio::test]
async fn a_case_in_flight_survives_a_change_to_its_type_and_its_dropping() {
    let office = Office::new("").await;
    let rules = |steps: &str| format!("rule_set = 's'\n[sla.s]\ngoal.after = '1h'\n{}", stage("Only", steps));
    office
        .db
        .apply(&rules("{ assignment = 'One', user = 'a' }, { assignment = 'Two', user = 'a', sla = 's' }"))
        .await;
    let (kept, moved) = (office.create(json!({})).await.id, office.create(json!({})).await.id);
    office.db.apply(&rules("{ assignment = 'New', user = 'a' }")).await;
    assert_eq!(place_of(&office.create(json!({})).await), "New");
    let case = call!(office, send_back, SendCaseBack { id: &moved, stage: "Only", upgrade: true }).unwrap();
    assert_eq!((&*place_of(&case), case.has_latest_type), ("New", true));

    office.db.apply("rule_set = 's'").await;
    let case = office.advance(&kept).await.unwrap();
    assert_eq!((&*place_of(&case), case.clocks.len(), case.has_latest_type), ("Two", 1, false));
    assert_eq!(call!(office, create, CreateCase { kind: "t" }).unwrap_err().kind, ErrorKind::NotFound);
}

#[tokio::test]
async fn sql_creates_a_case_in_the_callers_transaction_with_one_grant() {
    let office =
        Office::new(&(stage("One", HOLD) + &stage("Two", "{ assignment = 'Then', user = 'a' }"))).await;
    let (db, role) = (&office.db, format!("{}_app", office.db.name));
    let as_app = async |statement: &str| db.try_run(&format!("set local role {role}; {statement}")).await;
    assert!(as_app("select backroom.create_case('t')").await.is_err());
    db.run(&format!("grant insert on backroom.cases to {role}")).await;
    assert!(as_app("select backroom.create_case('t'); select 1 / 0").await.is_err());
    as_app("select backroom.create_case('t', '{\"n\": 1}')").await.unwrap();
    assert!(as_app("insert into backroom.cases (id) values ('T-9')").await.is_err());
    assert!(as_app("select backroom.resolve_case('T-2')").await.is_err());
    assert!(
        db.try_run("select backroom.enqueue('case-steps', '{\"do\": \"resolve\", \"case\": \"T-2\"}')")
            .await
            .is_err()
    );
    assert_eq!(db.value::<String>("select string_agg(id || status, '') from backroom.cases").await, "T-2New");

    let _node = office.start().await;
    office.until_at("T-2", "Hold").await;
    db.run("select backroom.update_case('T-2', '{\"m\": 2}'), backroom.advance_case('T-2')").await;
    assert_eq!(office.until_at("T-2", "Then").await.data.as_str(), r#"{"m": 2, "n": 1}"#);
    db.run("select backroom.send_case_back('T-2', 'One'), backroom.send_case_back('T-2', 'Nope'), backroom.resolve_case('T-2', 'Resolved-Done')").await;
    let case = office.until_at("T-2", "Resolved-Done").await;
    assert!(
        case.items[0].state == "broken"
            && case.items[0].error.as_ref().unwrap().contains("no stage \"Nope\""),
        "{:?}",
        case.items
    );
}

#[tokio::test]
async fn a_loop_whose_wait_is_always_passed_over_breaks_its_step() {
    let office =
        Office::with_steps("{ assignment = 'Fix', user = 'a', when = 'fix = true' }, { go_to = 'Only' }", "")
            .await;
    let case = office.create(json!({})).await;
    assert!(case.steps[0].detail.as_ref().unwrap().contains("gone round 100 times"), "{case:?}");
}

#[tokio::test]
async fn cases_are_found_by_id_text_and_data_across_pages() {
    let office = Office::with_steps(HOLD, "").await;
    office.db.run("select backroom.create_case('t', jsonb_build_object('n', n, 'name', 'Firm ' || n)) from generate_series(1, 2500) n").await;
    call!(office, resolve, ResolveCase { id: "T-7" }).unwrap();
    let find = async |mut request: ListCases| {
        let mut ids = Vec::new();
        loop {
            let page = cases::list(
                &mut *office.db.connection().await,
                &ListCases { limit: Some(3), ..request.clone() },
            )
            .await
            .unwrap();
            ids.extend(page.items.into_iter().map(|case| case.id));
            request.cursor = page.next;
            if request.cursor.is_none() {
                return ids.join(" ");
            }
        }
    };
    let search = |text: &str| ListCases { search: Some(text.into()), ..Default::default() };
    assert_eq!(find(search("t-25")).await, "T-25");
    assert_eq!(find(search("\"firm 249\" n < 2494")).await, "T-2493 T-2492 T-2491 T-2490 T-249");
    assert_eq!(
        find(ListCases { open: Some(true), kind: Some("t".into()), ..search("n > 5 n < 9") }).await,
        "T-8 T-6"
    );
    assert_eq!(find(ListCases { open: Some(false), ..Default::default() }).await, "T-7");
    assert_eq!(
        find(ListCases { status: Some("Resolved-Completed".into()), ..Default::default() }).await,
        "T-7"
    );
    let listed =
        cases::types(&mut *office.db.connection().await, &Default::default()).await.unwrap().items.remove(0);
    assert_eq!((listed.open, listed.resolved), (2499, 1));
}

#[tokio::test]
async fn a_loop_through_background_work_whose_wait_ends_at_once_breaks_too() {
    let office =
        Office::with_steps("{ activity = 'note' }, { wait.until = 2020-01-01 }, { go_to = 'Only' }", "")
            .await;
    let _node = office.start().await;
    office.create(json!({})).await;
    office.db.until_count("backroom.broken_items where error like '%gone round 100 times%'", 1).await;
    assert_eq!(office.db.count("seen").await, 101);
}

#[tokio::test]
async fn a_case_that_was_sent_back_cannot_skip_to_where_it_had_been() {
    let stages =
        stage("Enter", HOLD) + &stage("Approve", "{ approval = 'Sign', user = 'a' }") + &stage("Pay", HOLD);
    let office = Office::new(&stages).await;
    let id = office.create(json!({})).await.id;
    office.advance(&id).await.unwrap();
    call!(office, approve, ApproveCase { id: &id }).unwrap();
    call!(office, send_back, SendCaseBack { id: &id, stage: "Enter" }).unwrap();
    assert_eq!(
        call!(office, send_back, SendCaseBack { id: &id, stage: "Pay" }).unwrap_err().kind,
        ErrorKind::Conflict
    );

    office.db.apply(&stage("Renamed", HOLD)).await;
    let upgraded =
        call!(office, send_back, SendCaseBack { id: &id, stage: "Renamed", upgrade: true }).unwrap();
    assert_eq!(upgraded.stage.as_deref(), Some("Renamed"));
}
