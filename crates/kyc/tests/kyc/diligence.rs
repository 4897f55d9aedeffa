//! Due diligence from start to end, policy profiles and their changes, and group onboarding.

use backroom_admin::Input;
use backroom_kyc::operations::*;
use backroom_model::operations::*;
use backroom_model::{ErrorKind, Role};
use serde_json::json;

use crate::support::*;

#[test]
fn the_twelve_processors_have_their_stated_rules() {
    let rules = backroom_kyc::rules(None).unwrap().queue_processor;
    assert!(rules.values().all(|rule| rule.delay_factor == 2.0));
    let stated = |(name, rule): (&String, &backroom_model::QueueProcessorRule)| {
        format!(
            "{name} {} {} {} {:?} {}",
            rule.threads, rule.max_attempts, rule.initial_delay, rule.when, rule.enabled
        )
    };
    assert_eq!(
        rules.iter().map(stated).collect::<Vec<_>>(),
        [
            "AsyncProcessing 5 3 1m Immediate true",
            "AsyncProcessingDelayed 3 3 1m Delayed true",
            "EDAProcessEvent 5 3 1m Immediate true",
            "EDAProcessEventBundle 1 1 1m Delayed true",
            "EDAProcessEventScheduled 5 3 1m Delayed true",
            "FSEventQueueConsumer 5 3 1m Immediate true",
            "GenerateAndAttachPDF 3 3 1m Immediate true",
            "RNGDMSOutboundSync 2 3 1m Immediate false",
            "SPU Core 5 3 5m Immediate true",
            "SPU Master 1 3 5m Immediate true",
            "SyncUpPoint 1 3 1m Immediate true",
            "TrackKYCTypeUpdates 3 3 1m Immediate true",
        ]
    );
}

#[tokio::test]
async fn each_saved_answer_is_tracked_once_as_added_updated_or_deleted() {
    let bank = Bank::new().await;
    bank.fail_once("kyc.fsf_changetracker").await;
    let _node = bank.start().await;
    bank.add("a", json!({ "risk": "High" })).await;
    let first = bank.open("a").await;
    bank.approve(&first, false).await;
    bank.until_at(&first, DONE).await;

    bank.add("a", json!({ "risk": "low" })).await;
    let second = bank.open("a").await;
    assert_eq!(bank.answers(&second).await, "address=x birth-date=x purpose=x");
    bank.answer(&second, &[("address", "Elsewhere")]).await;
    bank.approve(&second, false).await;
    bank.until_at(&second, DONE).await;
    bank.db.run("select backroom.enqueue('TrackKYCTypeUpdates', jsonb_build_object('version', id)) from kyc.profile_versions").await;
    bank.db.until_drained().await;
    bank.assert_retried("kyc.fsf_changetracker").await;

    let changes = bank.call(ListChanges { customer: "a".into(), ..Default::default() }).await.items;
    let of = |case: &str| {
        let mut lines: Vec<_> = changes
            .iter()
            .filter(|it| it.case_id == case)
            .map(|it| format!("{} {}", it.change, it.item))
            .collect();
        lines.sort();
        lines.join(", ")
    };
    assert_eq!(
        of(&first),
        "added address, added birth-date, added public-office, added purpose, added source-of-funds, added source-of-wealth"
    );
    assert_eq!(
        of(&second),
        "deleted public-office, deleted source-of-funds, deleted source-of-wealth, updated address"
    );
    let file = bank.call(GetCustomer { customer: "a".into() }).await;
    assert_eq!(
        (file.answers.len(), file.answers[0].answer.as_deref(), file.cases.len()),
        (3, Some("Elsewhere"), 2)
    );
    assert!(file.customer.next_review.is_some() && file.documents.is_empty());
}

#[tokio::test]
async fn screening_runs_in_the_background_and_a_match_brings_more_questions() {
    let bank = Bank::new().await;
    let _node = bank.start().await;
    let id = bank.open("a").await;
    bank.db.run("insert into kyc.watch_list values ('sample')").await;
    bank.add("other", json!({})).await;
    bank.db.run(&format!("select backroom.update_case('{id}', '{{\"customer\": \"other\"}}')")).await;
    bank.fail_once("kyc.customers").await;
    bank.submit(&id).await;
    let case = bank.until_at(&id, COMPLETE).await;
    bank.assert_retried("kyc.customers").await;
    assert!(case.data.as_str().contains("\"match\""), "{case:?}");
    assert_eq!(bank.questionnaire(&id).await.missing, 3);
}

#[tokio::test]
async fn no_case_gets_past_its_questions_whichever_way_it_is_advanced() {
    let bank = Bank::new().await;
    let _node = bank.start().await;
    let id = bank.open("a").await;
    assert!(
        !bank.call(SaveAnswers { case: id.clone(), submit: true, ..Default::default() }).await.is_submitted
    );
    bank.advance(&id, ANSWER).await;
    bank.until_at(&id, COMPLETE).await;
    bank.submit(&id).await;
    bank.advance(&id, REVIEW).await;
    let late = bank.try_call(SaveAnswers { case: id.clone(), ..Default::default() }).await.unwrap_err();
    assert_eq!(late.kind, ErrorKind::Conflict);

    // No policy update has run.
    bank.publish(vec![item("tax")], &[]).await;
    bank.call(ApproveCase { id: id.clone(), ..Default::default() }).await;
    bank.until_at(&id, COMPLETE).await;
    assert_eq!(bank.db.count("kyc.profile_versions").await, 0);
}

#[tokio::test]
async fn a_group_is_resolved_with_the_results_of_its_members() {
    let bank = Bank::new().await;
    let _node = bank.start().await;
    for customer in ["a", "b"] {
        bank.add(customer, json!({ "group": "G", "kind": "organisation" })).await;
    }
    let group = bank.create("group-onboarding", json!({ "group": "G" })).await;
    bank.until_at(&group, "Wait for the members").await;
    for id in ["DD-2", "DD-3"] {
        bank.until_at(id, ANSWER).await;
    }
    bank.approve("DD-2", false).await;
    bank.until_at("DD-2", DONE).await;
    bank.until_at(&group, "Wait for the members").await;
    bank.db.run("create sequence tries; create function fail() returns trigger language plpgsql as $$
        begin if nextval('public.tries') = 1 then raise 'once'; end if; return null; end $$;
        create trigger fail after insert on backroom.case_history for each row when (new.text like '%results.') execute function fail()").await;
    bank.call(ResolveCase {
        id: "DD-3".into(),
        status: Some("Resolved-Withdrawn".into()),
        ..Default::default()
    })
    .await;
    let data: serde_json::Value =
        serde_json::from_str(bank.until_at(&group, "Resolved-Rejected").await.data.as_str()).unwrap();
    assert_eq!(
        data["results"],
        json!([{ "case": "DD-2", "customer": "a", "status": DONE }, { "case": "DD-3", "customer": "b", "status": "Resolved-Withdrawn" }])
    );
    assert_eq!(bank.db.value::<i64>("select last_value from tries").await, 2);

    bank.create("group-onboarding", json!({ "group": "None" })).await;
    bank.db.until_count("backroom.broken_items where error like '%no customer is in the group%'", 1).await;
}

#[tokio::test]
async fn bad_input_is_refused_by_its_cause_and_only_operators_change_anything() {
    let bank = Bank::new().await;
    let refusals = [
        ("kyc-save-customer", json!({ "customer": "a b" }), "a customer's id has"),
        (
            "kyc-save-customer",
            json!({ "customer": "a", "name": "A", "country": "UK" }),
            "no country with the code \"UK\"",
        ),
        (
            "kyc-save-customer",
            json!({ "customer": "a", "name": "A", "country": "XA", "risk": "huge" }),
            "must be one of low, medium, high",
        ),
        (
            "kyc-save-customer",
            json!({ "customer": "a", "name": "A", "country": "XA", "next_review": "+12345-01-01" }),
            "must be a date",
        ),
        ("kyc-save-document", json!({ "customer": "a", "name": "Passport" }), "there is no customer \"a\""),
        ("kyc-save-country", json!({ "code": "XC", "risk": "low" }), "name must have"),
        ("kyc-publish-regulations", json!({ "reason": "r" }), "changes nothing"),
        ("kyc-publish-regulations", json!({ "reason": "r", "remove": ["none"] }), "have no item \"none\""),
        ("kyc-publish-regulations", json!({ "reason": "r", "items": [item("a"), item("a")] }), "have one id"),
        ("kyc-publish-regulations", json!({ "reason": "r", "items": [item("A.b")] }), "an item's id has"),
    ];
    for (name, request, cause) in refusals {
        let error = bank
            .admin
            .call_named(&actor(Role::Operator), name, Input::Json(&request.to_string()))
            .await
            .unwrap_err();
        assert!(error.message.contains(cause), "{request}: {error}");
    }
    for about in bank.admin.operations().filter(|about| about.name.starts_with("kyc-")) {
        for (role, may) in [(Role::Producer, false), (Role::Observer, about.method == Method::Get)] {
            let error = bank.admin.call_named(&actor(role), about.name, Input::Json("{}")).await.err();
            assert_eq!(error.is_none_or(|error| error.kind != ErrorKind::Forbidden), may, "{}", about.name);
        }
    }
    bank.add("a", json!({})).await;
    assert_eq!(bank.db.count("backroom.audit where operation = 'kyc-save-customer' and allowed").await, 1);
}

#[tokio::test]
async fn an_answer_that_no_reviewer_saw_is_not_approved() {
    let bank = Bank::new().await;
    let _node = bank.start().await;
    let id = bank.open("a").await;
    bank.answer(&id, &[("source-of-funds", "Unasked")]).await;
    bank.submit(&id).await;
    bank.advance(&id, REVIEW).await;
    bank.add("a", json!({ "risk": "medium" })).await;
    bank.call(ApproveCase { id: id.clone(), ..Default::default() }).await;
    bank.until_at(&id, COMPLETE).await;
    assert!(bank.answers(&id).await.ends_with("source-of-funds=Unasked"));
}

#[tokio::test]
async fn a_case_does_not_undo_what_another_has_saved_meanwhile() {
    let bank = Bank::new().await;
    let _node = bank.start().await;
    let first = bank.open("a").await;
    bank.approve(&first, false).await;
    bank.until_at(&first, DONE).await;
    let (moved, stale) = (bank.open("a").await, bank.open("a").await);
    bank.answer(&moved, &[("address", "New")]).await;
    bank.approve(&moved, false).await;
    bank.until_at(&moved, DONE).await;
    bank.approve(&stale, false).await;
    bank.until_at(&stale, COMPLETE).await;
    bank.approve(&stale, false).await;
    bank.until_at(&stale, DONE).await;
    assert_eq!(
        bank.call(GetCustomer { customer: "a".into() }).await.answers[0].answer.as_deref(),
        Some("New")
    );
}
