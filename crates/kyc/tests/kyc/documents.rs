//! The PDF, and the way of documents to the document system.

use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use backroom_kyc::model::{Approval, Customer, Item};
use backroom_kyc::operations::*;
use backroom_model::operations::*;
use serde_json::{Value, json};

use crate::support::*;

fn text_of(pdf: &[u8]) -> String {
    pdf_extract::extract_text_from_mem(pdf).unwrap().split_whitespace().collect()
}

#[tokio::test]
async fn an_approval_that_asks_for_a_pdf_gets_one_however_often_it_is_tried() {
    let bank = Bank::new().await;
    bank.fail_once("kyc.documents").await;
    let _node = bank.start().await;
    let id = bank.open("a").await;
    bank.answer(&id, &[("address", "Żółta 7")]).await;
    bank.approve(&id, true).await;
    bank.until_at(&id, DONE).await;
    bank.queue("GenerateAndAttachPDF", json!({ "case": id })).await;
    bank.db.until_drained().await;
    bank.assert_retried("kyc.documents").await;

    let (case, file) =
        (bank.until_at(&id, DONE).await, bank.call(GetCustomer { customer: "a".into() }).await);
    assert_eq!((case.attachments.len(), file.documents.len(), file.documents[0].revision), (1, 1, 1));
    assert_eq!(file.documents[0].attachment, Some(case.attachments[0].id));
    assert!(
        text_of(&bank.db.value::<Vec<u8>>("select content from backroom.attachments").await)
            .contains("address?Żółta7")
    );
}

#[test]
fn a_pdf_drops_no_character_of_long_answers_or_of_other_scripts() {
    let words: String = (0..3000).map(|number| format!("word{number} ")).collect();
    let answers = [
        "Zażółć gęślą jaźń\nΔείγμα Προσώπου\tПример Клиента",
        &words,
        &"W".repeat(500),
        "中文 and\u{202e}a bell\u{7}",
        "a שלום b",
    ];
    let questions = answers
        .iter()
        .enumerate()
        .map(|(number, answer)| Item { answer: Some((*answer).to_owned()), ..item(&format!("q{number}")) })
        .collect();
    let customer = Customer { name: "Łódź Ωμέγα Жук".into(), ..Default::default() };
    let pdf = backroom_kyc::pdf::render(&Approval {
        case: "DD-1".into(),
        customer,
        questions,
        ..Default::default()
    })
    .unwrap();

    let pages = pdf_extract::extract_text_from_mem_by_pages(&pdf.bytes).unwrap().len();
    assert!(pages > 3, "{pages}");
    let text = (1..=pages)
        .fold(text_of(&pdf.bytes), |text, page| text.replace(&format!("DD-1,page{page}of{pages}"), ""));
    for wanted in [
        "Łódź Ωμέγα Жук",
        answers[0],
        answers[1],
        answers[2],
        "[U+4E2D][U+6587] and[U+202E]a bell[U+0007]",
        "this font cannot show",
    ] {
        assert!(text.contains(&wanted.split_whitespace().collect::<String>()), "{wanted}");
    }
    assert!("שלום".chars().all(|letter| text.contains(letter)));
    assert_eq!(pdf.spelled_out, 4);
}

#[tokio::test]
async fn documents_are_sent_in_order_and_only_while_both_settings_are_true() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let bank = Bank::with_document_system(Some(&format!("http://{}/", listener.local_addr().unwrap()))).await;
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let take = move |axum::Json(document): axum::Json<Value>| async move {
        let mut seen = log.lock().unwrap();
        seen.push(document["revision"].as_u64().unwrap());
        if seen.len() == 1 { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::OK }
    };
    tokio::spawn(
        axum::serve(listener, axum::Router::new().route("/", axum::routing::post(take))).into_future(),
    );
    let _node = bank.start().await;
    bank.add("a", json!({})).await;
    for (is_on, is_async) in [(false, true), (true, false), (true, true), (true, true), (true, true)] {
        bank.set("OutboundSynchronizationEnabled", json!(is_on)).await;
        bank.set("OutboundAsyncModeEnabled", json!(is_async)).await;
        bank.call(SaveDocument { customer: "a".into(), name: "Passport".into(), expires_on: None }).await;
    }
    assert_eq!((bank.db.count("backroom.items").await, seen.lock().unwrap().len()), (3, 0));
    bank.call(EnableQueueProcessor { processor: "RNGDMSOutboundSync".into(), ..Default::default() }).await;
    bank.db.until_drained().await;
    assert_eq!(*seen.lock().unwrap(), [3, 3, 4, 5]);
}
