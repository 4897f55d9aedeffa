//! HTTP activities, against a real server on loopback.

use std::sync::Arc;

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect};
use backroom_engine::Node;
use backroom_model::QueueProcessorState;
use backroom_testkit::{TestDatabase, until_equal};
use parking_lot::Mutex;
use tokio::net::TcpListener;

use crate::support::*;

const SECRET: &str = "s3cret/\"value";

type Received = Arc<Mutex<Vec<(HeaderMap, String)>>>;

/// The payload tells the server how to answer.
async fn answer(headers: &HeaderMap, body: &str) -> axum::response::Response {
    let busy = |after: &str| {
        let headers = [("retry-after", after), ("date", "Wed, 21 Oct 2015 07:00:00 GMT")];
        (StatusCode::TOO_MANY_REQUESTS, headers).into_response()
    };
    match body.trim().trim_matches('"') {
        "redirect" => Redirect::temporary("/").into_response(),
        "seconds" => busy("600"),
        "date" => busy("Wed, 21 Oct 2015 07:20:00 GMT"),
        "hang" => std::future::pending().await,
        "echo" => {
            (StatusCode::FORBIDDEN, axum::Json(headers["authorization"].to_str().unwrap())).into_response()
        }
        "garbage" => {
            (StatusCode::BAD_GATEWAY, [b"a\0\xff".as_slice(), &[b'x'; 1 << 20]].concat()).into_response()
        }
        "gone" => StatusCode::GONE.into_response(),
        "early" => (StatusCode::TOO_EARLY, [("retry-after", "900")]).into_response(),
        "fail" => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        _ => StatusCode::ACCEPTED.into_response(),
    }
}

async fn start(activity_keys: &str, processor_keys: &str) -> (TestDatabase, Node, Received) {
    let (listener, received) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Received::default());
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let log = received.clone();
    let handler = async move |headers: HeaderMap, body: String| {
        log.lock().push((headers.clone(), body.clone()));
        answer(&headers, &body).await
    };
    tokio::spawn(axum::serve(listener, Router::new().route("/", axum::routing::post(handler))).into_future());
    let rules = format!(
        "[activity.a]\nhttp = '{url}'\n{activity_keys}\n[queue_processor.p]\nactivity = 'a'\n{processor_keys}"
    );
    let db = TestDatabase::with_rules(&rules).await;
    let node = db.node().secret("BACKROOM_SECRET_TOKEN", SECRET).start().await.unwrap();
    (db, node, received)
}

const HEADERS: &str = "headers = { X-Shop = 'north', Authorization = { secret = 'BACKROOM_SECRET_TOKEN', prefix = 'Bearer ' } }";

#[tokio::test]
async fn a_request_has_the_exact_payload_its_headers_and_a_signature() {
    let (db, _node, received) = start(&format!("{HEADERS}\nsign_with = 'BACKROOM_SECRET_TOKEN'"), "").await;
    let payload = r#"{"z":  9007199254740993, "a": 1.10}"#;
    let id = queue(&db, payload, None).await;
    db.until_drained().await;

    let (headers, body) = received.lock().pop().unwrap();
    let header = |name: &str| headers[name].to_str().unwrap();
    assert_eq!(body, payload);
    assert_eq!(
        [header("content-type"), header("x-shop"), header("backroom-attempt")],
        ["application/json", "north", "1"]
    );
    assert_eq!(
        [header("authorization"), header("backroom-item-id")],
        [format!("Bearer {SECRET}"), id.to_string()]
    );

    use base64::Engine;
    use hmac::{KeyInit, Mac};
    let mac = hmac::Hmac::<sha2::Sha256>::new_from_slice(SECRET.as_bytes()).unwrap();
    let signature =
        base64::prelude::BASE64_STANDARD.decode(header("webhook-signature").strip_prefix("v1,").unwrap());
    let signed = format!("{}.{}.{payload}", header("webhook-id"), header("webhook-timestamp"));
    mac.chain_update(signed).verify_slice(&signature.unwrap()).unwrap();
}

#[tokio::test]
async fn the_idempotency_key_changes_only_when_the_payload_is_edited() {
    let (db, _node, received) = start("", "max_attempts = 2\ninitial_delay = '0s'").await;
    let id = queue(&db, "\"fail\"", None).await;
    assert_eq!(error_of(&db, id).await, "HTTP 500 Internal Server Error");
    assert!(!edit_and_requeue(&db, id, " \"fail\" ").await);
    broken_item(&db, id).await;
    assert!(edit_and_requeue(&db, id, "\"fine\"").await);
    db.until_drained().await;

    let column =
        |name: &str| received.lock().iter().map(|(headers, _)| headers[name].clone()).collect::<Vec<_>>();
    assert_eq!(column("backroom-attempt"), ["1", "2", "1", "2", "1"]);
    let keys = column("idempotency-key");
    assert_eq!(keys.iter().map(|key| key == keys[0]).collect::<Vec<_>>(), [true, true, true, true, false]);
}

#[tokio::test]
async fn a_failure_keeps_its_status_and_the_start_of_its_body_but_no_secret() {
    let (db, _node, received) = start(HEADERS, "max_attempts = 1").await;
    let error = async |payload: &str| error_of(&db, queue(&db, payload, None).await).await;
    assert_eq!(error("\"redirect\"").await, "HTTP 307 Temporary Redirect (redirects are not followed)");
    assert_eq!(received.lock().len(), 1);
    assert_eq!(error("\"echo\"").await, "HTTP 403 Forbidden: \"Bearer [secret]\"");
    let garbage = error("\"garbage\"").await;
    assert!(
        garbage.starts_with("HTTP 502 Bad Gateway: a\u{fffd}\u{fffd}xx") && garbage.len() < 1100,
        "{garbage}"
    );
}

#[tokio::test]
async fn a_time_out_and_a_missing_secret_are_failed_attempts() {
    let (db, _node, _) = start("timeout = '100ms'", "max_attempts = 1").await;
    assert!(error_of(&db, queue(&db, "\"hang\"", None).await).await.ends_with("timed out after 100ms"));

    let (db, _node, received) = start("sign_with = 'BACKROOM_SECRET_ABSENT'", "max_attempts = 1").await;
    assert!(error_of(&db, queue(&db, "1", None).await).await.contains("BACKROOM_SECRET_ABSENT is not set"));
    assert!(received.lock().is_empty());
}

#[tokio::test]
async fn retry_after_is_honoured_in_seconds_and_as_a_date() {
    let (db, _node, _) = start("", "").await;
    for payload in ["\"seconds\"", "\"date\""] {
        queue(&db, payload, None).await;
    }
    db.until_state("scheduled", 2).await;
    let waits = "select array_agg(extract(epoch from run_at - failed_at)::int order by item_id)
                 from backroom.delayed_items item join backroom.failed_attempts on item_id = item.id";
    assert_eq!(db.value::<Vec<i32>>(waits).await, [600, 1200]);
}

#[tokio::test]
async fn gone_breaks_at_once_and_too_early_uses_no_attempt() {
    let (db, _node, received) =
        start("headers = { X-Region = { setting = 'region' } }\n[setting.region]\nvalue = 'eu'", "").await;
    assert_eq!(broken_item(&db, queue(&db, "\"gone\"", None).await).await.history.len(), 1);
    queue(&db, "\"early\"", None).await;
    db.until_count("backroom.delayed_items where attempts = 0 and run_at > now() + '800s'", 1).await;
    assert_eq!(received.lock()[0].0["x-region"], "eu");
}

#[tokio::test]
async fn an_outage_pauses_the_processor_uses_no_attempt_and_ends_by_itself() {
    // A socket that is bound and not listening refuses connections, and keeps its port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let rules = format!(
        "[activity.a]\nhttp = 'http://{}/'\n[queue_processor.p]\nactivity = 'a'\nmax_attempts = 1\npause_on_outage = true",
        socket.local_addr().unwrap()
    );
    let db = TestDatabase::with_rules(&rules).await;
    db.queue_numbered(200, 50).await;
    let _node = db.node().start().await.unwrap();
    until_equal("the state", QueueProcessorState::Paused, async || db.figures().await.state).await;
    assert!(db.count("backroom.failed_attempts").await < 20, "only a few were tried");

    tokio::spawn(
        axum::serve(socket.listen(16).unwrap(), Router::new().fallback(async |_: String| ())).into_future(),
    );
    db.until_drained().await;
    assert_eq!(db.figures().await.processed, 200);
}
