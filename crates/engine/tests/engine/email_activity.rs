//! Email activities, against a real SMTP server on loopback.

use backroom_engine::{Node, parse_rules, write_rules};
use backroom_model::QueueProcessorState;
use backroom_testkit::{TestDatabase, until_equal};
use serde_json::json;

use crate::smtp_server::SmtpServer;
use crate::support::*;

const LETTER: &str = "
from = 'The Shop <shop@shop.example>'
to = '{{ name }} <{{ email }}>'
subject = '{{ subject }}'
text = 'Hello {{ name }}'
";
const ACCOUNT: &str = "user = 'shop'\npassword = 'BACKROOM_SECRET_SMTP'\n";
const TWO_ATTEMPTS: &str = "max_attempts = 2\ninitial_delay = '0s'";

async fn start(email_keys: &[&str], processor_keys: &str) -> (TestDatabase, Node) {
    let email_keys = email_keys.concat();
    let rules =
        format!("[activity.a.email]\n{email_keys}\n[queue_processor.p]\nactivity = 'a'\n{processor_keys}");
    let db = TestDatabase::with_rules(&rules).await;
    let node = db.node().secret("BACKROOM_SECRET_SMTP", "s3cret").secret("BACKROOM_SECRET_OLD", "hunter2");
    let node = node.start().await.unwrap();
    (db, node)
}

fn letter_to(email: &str) -> String {
    json!({"name": "Customer", "email": email, "subject": "Welcome"}).to_string()
}

/// How many attempts the item had before it broke, and its error.
async fn breaks(db: &TestDatabase, payload: &str) -> (usize, String) {
    let broken = broken_item(db, queue(db, payload, None).await).await;
    (broken.history.len(), broken.item.unwrap().error.unwrap())
}

#[tokio::test]
async fn a_message_is_sent_over_each_kind_of_connection() {
    for encryption in ["off", "starttls", "tls"] {
        let mut smtp = SmtpServer::start(encryption).await;
        let more = "cc = ['desk@shop.example', '{{ copy | default(\"\") }}']\nreply_to = 'help@shop.example'";
        let (db, _node) = start(&[&smtp.server, &smtp.ca_certificate, ACCOUNT, LETTER, more], "").await;
        let id = queue(&db, r#"{"name": "Société", "email": "a@b.example", "subject": "Grüße"}"#, None).await;
        let message = smtp.next_message().await;
        db.until_drained().await;

        assert_eq!(message["recipients"], json!(["a@b.example", "desk@shop.example"]));
        assert_eq!(message["to"], json!([["Société", "a@b.example"]]));
        assert_eq!(json!([message["plain"], message["signed_in"]]), json!(["Hello Société", true]));
        let header = |name: &str| message["headers"][name].as_str().unwrap();
        assert_eq!(
            ["from", "cc", "reply-to", "subject"].map(header),
            ["The Shop <shop@shop.example>", "desk@shop.example", "help@shop.example", "Grüße"]
        );
        let installation = backroom_engine::store::installation_id(db.pool()).await.unwrap();
        assert_eq!(header("message-id"), format!("<{installation}-{id}-0@shop.example>"));
    }
}

#[tokio::test]
async fn payload_text_adds_no_header_recipient_or_markup() {
    let mut smtp = SmtpServer::start("off").await;
    let (db, _node) = start(&[&smtp.server, LETTER, "html = '<p>{{ name }}</p>'"], TWO_ATTEMPTS).await;
    for name in
        ["x\" <x@b.example>, \"<b>", "x\r\nBcc: x@b.example\r.\r\n.\r\nQUIT", "é\\\", x@b.example, (<b>"]
    {
        let subject = "Hi\r\nBcc: x@b.example\n\nbody";
        queue(&db, &json!({"name": name, "email": "a@b.example", "subject": subject}).to_string(), None)
            .await;
        let message = smtp.next_message().await;
        assert_eq!(message["recipients"], json!(["a@b.example"]));
        let one_line = name.split_whitespace().collect::<Vec<_>>().join(" ");
        assert_eq!(message["to"], json!([[one_line, "a@b.example"]]));
        assert_eq!(message["headers"]["subject"], "Hi  Bcc: x@b.example  body");
        assert!(message["headers"]["bcc"].is_null());
        assert_eq!(message["plain"], format!("Hello {}", name.replace("\r\n", "\n").replace('\r', "\n")));
        assert_eq!(message["html"].as_str().unwrap().matches('<').count(), 2);
    }
    for email in [
        "a@b.example, x@b.example",
        "a@b.example>\r\nRCPT TO:<x@b.example",
        "\"a>,<x\"@b.example",
        "a@[>,<x]",
    ] {
        let (attempts, error) = breaks(&db, &letter_to(email)).await;
        assert!(attempts == 1 && error.ends_with("is not one email address"), "{error}");
    }
}

#[tokio::test]
async fn numbers_keep_their_digits() {
    let mut smtp = SmtpServer::start("off").await;
    let letter = "from = 'a@b.example'\nto = 'a@b.example'\nsubject = '{{ payload[0] + 1 }} {{ \"%.2f\" | format(payload[1] * 2) }}'
        html = '{% for n in payload %}{{ n }};{% endfor %}'";
    let (db, _node) = start(&[&smtp.server, letter], "").await;
    let numbers = format!("9007199254740993;1.25;0.1234567890123456789012;{};1e400;", "9".repeat(50));
    queue(&db, &format!(" [{} null]", numbers.replace(';', ",")), None).await;
    let message = smtp.next_message().await;
    assert_eq!(message["html"], format!("{numbers};"));
    assert_eq!(message["headers"]["subject"], "9007199254740994 2.50");
}

#[tokio::test]
async fn only_what_cannot_succeed_breaks_at_once() {
    let smtp = SmtpServer::start("off").await;
    let (db, _node) = start(&[&smtp.server, LETTER], TWO_ATTEMPTS).await;
    for (payload, expected_attempts, expected) in [
        (letter_to("unknown@b.example"), 1, "the recipient unknown@b.example: permanent error (550)"),
        (letter_to("a@b.example").replace("Welcome", "spam"), 1, "the message: permanent error (554)"),
        (letter_to(""), 1, "to gives no address"),
        (letter_to("é@b.example"), 1, "does not offer SMTPUTF8"),
        ("{}".to_owned(), 1, "template error: undefined value"),
        (format!("{}{}", "[".repeat(500), "]".repeat(500)), 1, "nested more than 64 deep"),
        (letter_to("full@b.example"), 2, "mailbox full"),
        (letter_to("members@b.example"), 2, "sign in first"),
    ] {
        let (attempts, error) = breaks(&db, &payload).await;
        assert!(attempts == expected_attempts && error.contains(expected), "{attempts}: {error}");
    }
}

#[tokio::test]
async fn a_wrong_password_or_an_unsafe_connection_is_retried_and_shows_no_secret() {
    let (plain, secure) = (SmtpServer::start("off").await, SmtpServer::start("starttls").await);
    for (server, account, expected) in [
        (&plain.server, &*ACCOUNT.replace("SMTP", "OLD"), "wrong: [secret] [secret]"),
        (&plain.server.replace("?tls=off", ""), ACCOUNT, "STARTTLS is not supported"),
        (&secure.server, ACCOUNT, "invalid peer certificate"),
    ] {
        let (db, _node) = start(&[server, account, LETTER], TWO_ATTEMPTS).await;
        let (attempts, error) = breaks(&db, &letter_to("a@b.example")).await;
        assert!(attempts == 2 && error.contains(expected), "{attempts}: {error}");
    }
}

#[tokio::test]
async fn a_failed_connection_is_an_outage() {
    // A socket that is bound and not listening refuses connections, and keeps its port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let server = format!("server = 'smtp://{}'", socket.local_addr().unwrap());
    let (db, _node) = start(&[&server, LETTER], "max_attempts = 1\npause_on_outage = true").await;
    for _ in 0..30 {
        queue(&db, &letter_to("a@b.example"), None).await;
    }
    until_equal("the state", QueueProcessorState::Paused, async || db.figures().await.state).await;
}

/// These rules are only parsed, so nothing connects.
#[test]
fn a_rule_is_checked_before_it_is_applied() {
    let good = format!("[activity.a.email]\nserver = 'smtp://mail.example'\n{ACCOUNT}{LETTER}");
    let rules = parse_rules(&good, "rules").unwrap();
    assert_eq!(parse_rules(&write_rules(&rules).unwrap(), "export").unwrap(), rules);
    for (from, to, expected) in [
        ("mail.example", "mail.example?tls=off", "unencrypted only to loopback"),
        ("smtp://", "smtp://shop:hunter2@", "holds a credential"),
        ("smtp://", "https://", "server looks like"),
        ("BACKROOM_SECRET_SMTP", "hunter2", "a secret is given as the name"),
        ("user = 'shop'", "", "both user and password"),
        ("user =", "ca_certificate = 'ca.pem'\nuser =", "in PEM"),
        ("{{ subject }}", "{{ subject", "(in subject:1)"),
        ("text =", "# text =", "needs text, html or both"),
        ("shop@shop.example", "shop", "from: \"shop\" is not one email address"),
        ("{{ name }} <", "A <a@b.example>, B <", "as a list"),
        ("[activity.a.email]", "[activity.a]\nsql = 'select'\n[activity.a.email]", "exactly one of"),
    ] {
        let message = parse_rules(&good.replace(from, to), "rules").unwrap_err().message;
        assert!(message.contains(expected) && !message.contains("hunter2"), "{to}: {message}");
    }
}
