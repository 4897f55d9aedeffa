//! The surgical policy update.

use backroom_kyc::model::Item;
use backroom_kyc::operations::*;
use backroom_model::operations::*;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn an_update_keeps_answers_sends_back_what_needs_more_and_leaves_resolved_cases() {
    let bank = Bank::new().await;
    let _node = bank.start().await;
    bank.add("elsewhere", json!({ "country": "XB" })).await;
    let (collecting, reviewed, resolved) = (bank.open("a").await, bank.open("b").await, bank.open("c").await);
    let untouched = bank.create("due-diligence", json!({ "customer": "elsewhere" })).await;
    bank.until_at(&untouched, ANSWER).await;
    bank.answer(&collecting, &[("address", "Here"), ("purpose", "Saving")]).await;
    for id in [&reviewed, &untouched] {
        bank.submit(id).await;
        bank.advance(id, REVIEW).await;
    }
    bank.approve(&resolved, false).await;
    bank.until_at(&resolved, DONE).await;

    bank.set("RecordsThresholdForSPURequeue", json!(1)).await;
    bank.set("RegulatoryImportInProgress", json!(true)).await;
    bank.publish(vec![Item { country: Some("xa".into()), ..item("tax") }], &["purpose"]).await;
    bank.run("KYCWatchDog").await;
    let held = bank.call(GetRollOut {}).await;
    assert_eq!((held.behind, held.has_started, held.is_held_off), (3, false, true));

    bank.fail_once("kyc.policy_memory").await;
    bank.set("RegulatoryImportInProgress", json!(false)).await;
    bank.run("KYCWatchDog").await;
    bank.run("KYCWatchDog").await;
    bank.assert_retried("kyc.policy_memory").await;
    let done = bank.call(GetRollOut {}).await;
    assert_eq!((done.behind, done.current, done.versions[0].cases), (0, 3, 3));
    let master = async || bank.call(GetQueueProcessor { processor: "SPU Master".into() }).await.processed;
    backroom_testkit::until_equal("SPU Master's items", 3, master).await;
    assert_eq!(bank.answers(&collecting).await, "address=Here birth-date=? tax=?");
    bank.until_at(&collecting, ANSWER).await;
    bank.until_at(&reviewed, COMPLETE).await;
    bank.until_at(&untouched, APPROVE).await;
    assert_eq!(bank.answers(&resolved).await, "address=x birth-date=x purpose=x");
    assert_eq!(bank.db.count("backroom.case_history where text = 'Sent back.'").await, 1);

    // One was cleared, and the other came from a form that was open during the update.
    bank.answer(&collecting, &[("address", " "), ("purpose", "Travel")]).await;
    bank.publish(vec![item("purpose")], &["tax"]).await;
    bank.run("KYCWatchDog").await;
    assert_eq!(bank.answers(&collecting).await, "address=? birth-date=? purpose=Travel");
    assert_eq!(bank.answers(&untouched).await, "address=x birth-date=x purpose=x");

    bank.db.run(&format!("update kyc.policy_memory set saved_at = now() - interval '91 days' where case_id <> '{collecting}'")).await;
    bank.run("KYCPolicyMemoryCleanup").await;
    assert_eq!(
        (
            bank.db.count("kyc.policy_memory").await,
            bank.db.count("kyc.questionnaires where may_be_open").await
        ),
        (1, 3)
    );
}

#[tokio::test]
async fn a_case_that_is_held_is_tried_later_and_uses_no_attempt() {
    let bank = Bank::new().await;
    let _node = bank.start().await;
    let id = bank.open("a").await;
    let mut holder = bank.db.pool().begin().await.unwrap();
    sqlx::query("select backroom.hold($1)").bind(&id).execute(&mut *holder).await.unwrap();
    bank.publish(vec![item("tax")], &[]).await;
    bank.queue("SPU Master", json!({})).await;
    bank.db.until_count("backroom.failed_attempts where number = 0 and error like '%is held%'", 1).await;
    holder.commit().await.unwrap();
    bank.until_idle().await;
    assert!(bank.questionnaire(&id).await.is_latest);
}

#[tokio::test]
async fn a_change_that_is_taken_back_unseen_still_brings_its_cases_back() {
    let bank = Bank::new().await;
    let _node = bank.start().await;
    bank.publish(vec![item("tax")], &[]).await;
    let id = bank.open("a").await;
    bank.publish(Vec::new(), &["tax"]).await;
    bank.run("KYCWatchDog").await;
    assert_eq!(bank.answers(&id).await, "address=? birth-date=? purpose=?");
}

#[tokio::test]
async fn every_case_ends_on_the_latest_hash_though_a_node_goes_and_a_second_change_comes() {
    let bank = Bank::new().await;
    let first = bank.builder().name("first").grace(std::time::Duration::ZERO).start().await.unwrap();
    bank.add("a", json!({})).await;
    bank.db.run("select backroom.create_case('due-diligence', '{\"customer\": \"a\"}') from generate_series(1, 200)").await;
    bank.db.until_count("backroom.cases where stage = 'Collect'", 200).await;
    bank.db.run("select kyc.save_answers(id, jsonb_build_object('address', id, 'purpose', lower(id))) from backroom.cases").await;
    bank.set("RecordsThresholdForSPURequeue", json!(30)).await;
    let limit = |limit| OverrideQueueProcessor {
        processor: "SPU Core".into(),
        values: [("rate_limit".into(), limit)].into_iter().collect(),
        reason: None,
        expires_in: None,
    };
    bank.call(limit(json!("20/s"))).await;
    bank.publish(vec![item("tax")], &["purpose"]).await;
    bank.queue("SPU Master", json!({})).await;
    backroom_testkit::until("some are updated", async || bank.call(GetRollOut {}).await.current > 5).await;

    first.shutdown().await;
    assert!(bank.call(GetRollOut {}).await.behind > 0);
    bank.publish(vec![item("purpose")], &[]).await;
    bank.call(limit(json!(null))).await;
    let _second = bank.start().await;
    bank.run("KYCWatchDog").await;
    let whole = "kyc.questionnaires where hash = (select hash from kyc.latest_stack) and missing = 2
        and answers = jsonb_build_object('address', case_id, 'purpose', lower(case_id))";
    assert_eq!((bank.db.count(whole).await, bank.db.count("backroom.broken_items").await), (200, 0));
}

#[tokio::test]
async fn a_case_that_only_waits_for_its_pdf_stays_approved() {
    let bank = Bank::new().await;
    bank.call(DisableQueueProcessor { processor: "GenerateAndAttachPDF".into(), ..Default::default() }).await;
    let _node = bank.start().await;
    let id = bank.open("a").await;
    bank.approve(&id, true).await;
    bank.until_at(&id, "Make the PDF").await;
    bank.publish(vec![item("tax")], &[]).await;
    bank.queue("SPU Core", json!({ "case": id })).await;
    bank.db.until_count("backroom.items where processor = 'SPU Core'", 0).await;
    bank.until_at(&id, "Make the PDF").await;
}
