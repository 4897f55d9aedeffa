//! The event channel, and the reviews that it opens.

use backroom_kyc::operations::*;
use backroom_model::Case;
use serde_json::{Value, json};

use crate::support::*;

const ASSESS: &str = "Assess the reasons";

fn reasons(case: &Case) -> Vec<String> {
    let data: Value = serde_json::from_str(case.data.as_str()).unwrap();
    data["reasons"]
        .as_array()
        .unwrap()
        .iter()
        .map(|reason| reason["text"].as_str().unwrap().to_owned())
        .collect()
}

async fn review_of(bank: &Bank, customer: &str) -> String {
    bank.db.until_count(&format!("kyc.reviews where customer = '{customer}'"), 1).await;
    bank.db.value(&format!("select case_id from kyc.reviews where customer = '{customer}'")).await
}

#[tokio::test]
async fn a_change_in_a_countrys_risk_opens_one_review_for_each_customer_there() {
    let bank = Bank::new().await;
    bank.fail_once("kyc.reviews").await;
    let _node = bank.start().await;
    for (customer, country) in [("a", "XA"), ("b", "XA"), ("c", "XB")] {
        bank.add(customer, json!({ "country": country })).await;
    }
    for is_new in [true, false] {
        assert_eq!(
            bank.call(SaveCountry { code: "xa".into(), name: None, risk: Some("high".into()) })
                .await
                .has_new_risk,
            is_new
        );
    }
    bank.until_idle().await;
    for _ in 0..2 {
        bank.call(RequestReview { customer: "a".into(), reason: Some("A tip.".into()) }).await;
    }
    bank.until_idle().await;
    bank.assert_retried("kyc.reviews").await;
    assert_eq!(bank.db.count("backroom.cases").await, 2);
    let review = review_of(&bank, "a").await;
    assert_eq!(
        reasons(&bank.until_at(&review, ASSESS).await),
        ["The risk of Northland became high.", "A tip."]
    );

    bank.advance(&review, ASSESS).await;
    bank.until_idle().await;
    let child: String =
        bank.db.value(&format!("select id from backroom.cases where parent = '{review}'")).await;
    assert_eq!(bank.questionnaire(&child).await.missing, 6);
    bank.db.run(&format!("select backroom.resolve_case('{child}', 'Resolved-Rejected')")).await;
    bank.until_at(&review, "Resolved-Rejected").await;
}

#[tokio::test]
async fn expired_documents_are_bundled_and_each_date_raises_its_event_once() {
    let bank = Bank::new().await;
    bank.fail_once("kyc.bundled_events").await;
    bank.add("a", json!({})).await;
    bank.add("b", json!({ "next_review": "2020-03-01" })).await;
    for (name, day) in [("Passport", "2020-01-01"), ("Licence", "2020-01-02"), ("Deed", "2999-01-01")] {
        bank.call(SaveDocument { customer: "a".into(), name: name.into(), expires_on: day.parse().ok() })
            .await;
    }
    let _node = bank.start().await;
    for scheduler in ["KYCDocumentExpiry", "KYCReviewDates"].repeat(2) {
        bank.run(scheduler).await;
    }
    bank.assert_retried("kyc.bundled_events").await;
    let waiting = "backroom.items where processor = 'EDAProcessEventBundle' and run_at > now() + '59m'";
    assert_eq!((bank.db.count("kyc.bundled_events").await, bank.db.count(waiting).await), (2, 1));
    assert_eq!(
        reasons(&bank.until_at(&review_of(&bank, "b").await, ASSESS).await),
        ["A review was due on 2020-03-01."]
    );

    bank.db.run("select backroom.enqueue('EDAProcessEventBundle', jsonb_build_object('bundle', id), run_at => now()) from kyc.bundles, generate_series(1, 2)").await;
    let review = review_of(&bank, "a").await;
    bank.until_idle().await;
    let reasons = reasons(&bank.until_at(&review, ASSESS).await);
    assert!(
        reasons.len() == 1
            && ["Passport expired on 2020-01-01.", "Licence expired"]
                .iter()
                .all(|part| reasons[0].contains(part)),
        "{reasons:?}"
    );
    bank.advance(&review, ASSESS).await;
    bank.until_at(&review, "Collect new documents").await;
}

#[tokio::test]
async fn a_review_screens_again_after_a_delay_and_goes_round_for_a_reason_that_came_late() {
    let bank = Bank::new().await;
    let _node = bank.start().await;
    bank.add("a", json!({})).await;
    bank.call(RequestReview { customer: "a".into(), reason: Some("First.".into()) }).await;
    let review = review_of(&bank, "a").await;
    bank.advance(&review, ASSESS).await;
    bank.db
        .until_count(
            "backroom.items where processor = 'AsyncProcessingDelayed' and run_at > now() + '23h'",
            1,
        )
        .await;
    bank.call(RequestReview { customer: "a".into(), reason: Some("First.".into()) }).await;

    bank.set("RescreeningDelay", json!("100 ms")).await;

    bank.db.until_count("backroom.cases where stage = 'Assess' and not data ? 'later'", 1).await;
    assert_eq!(reasons(&bank.until_at(&review, ASSESS).await), ["First.", "First."]);
    bank.advance(&review, ASSESS).await;
    assert!(bank.until_at(&review, DONE).await.data.as_str().contains("\"clear\""));
    bank.call(RequestReview { customer: "a".into(), reason: None }).await;
    bank.db.until_count("kyc.reviews", 2).await;
}

#[tokio::test]
async fn an_event_waits_for_its_own_time_and_an_unknown_type_breaks() {
    let bank = Bank::new().await;
    let _node = bank.start().await;
    let at: String = bank.db.value("select (now() + '1500ms')::text").await;
    bank.queue(
        "EDAProcessEvent",
        json!({ "type": "Onboarding-Requested", "at": at, "customer": "a", "name": "A", "country": "XA" }),
    )
    .await;
    bank.queue("EDAProcessEvent", json!({ "type": "rumour" })).await;
    bank.db.until_count("kyc.questionnaires", 1).await;
    assert_eq!(bank.db.count(&format!("backroom.cases where created_at >= '{at}'")).await, 1);
    bank.db
        .until_count("backroom.broken_items where error like 'there is no event type \"rumour\"%'", 1)
        .await;
}
