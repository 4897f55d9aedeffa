//! Payloads and attachments, and which mail counts as automatic.

use backroom_model::ListenerKind;
use backroom_sources::{Content, read_mended};
use backroom_test_mail::{Dovecot, mail};
use serde_json::{Value, json};

use crate::support::{Listener, take};

fn read(raw: impl AsRef<[u8]>) -> Result<Content, String> {
    read_mended(ListenerKind::Email, raw.as_ref())
}

fn payload(raw: impl AsRef<[u8]>) -> Value {
    serde_json::from_str(&read(raw).unwrap().payload).unwrap()
}

const RICH: &[u8] = b"From: =?utf-8?Q?Ad=00a?= <ada@a.example>\r\nTo: Shop: b@b.example, C <c@b.example>;\r\n\
Subject: =?utf-8?Q?Re:=00_Order?=\r\nDate: Fri, 1 Jan 2027 09:30:00 +0100\r\nMessage-ID: <3@a>\r\n\
In-Reply-To: <2@a>\r\nReferences: <1@a>\r\n <2@a>\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\n\
--b\r\nContent-Type: multipart/alternative; boundary=bb\r\n\r\n\
--bb\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n1 = caf=E9=00=\r\n!\r\nBye\r\n\
--bb\r\nContent-Type: text/html\r\n\r\n<p>Hi</p>\r\n--bb--\r\n\
--b\r\nContent-Type: text/csv; charset=latin1\r\nContent-Disposition: attachment; filename*=utf-8''%C3%A9%00.csv\r\n\r\n\
caf\xe9 --b\r\n\r\n\
--b\r\nContent-Type: text/plain; name=a.txt; charset=utf-16\r\nContent-Transfer-Encoding: BASE64\r\n\r\n//5hAA\r\n\
--b\r\nContent-Type: message/rfc822\r\n\r\nSubject: Inner\r\n\r\nBody\r\n--b--\r\n";

#[test]
fn the_payload_is_whole_and_attachments_keep_their_bytes() {
    let expected = json!({
        "from": {"name": "Ada", "address": "ada@a.example"},
        "to": [{"name": null, "address": "b@b.example"}, {"name": "C", "address": "c@b.example"}],
        "cc": [], "reply_to": [], "subject": "Re: Order", "date": "2027-01-01T09:30:00+01:00",
        "message_id": "3@a", "in_reply_to": "2@a", "references": ["1@a", "2@a"], "thread_id": "1@a",
        "text": "1 = café!\nBye", "html": "<p>Hi</p>",
    });
    assert_eq!(payload(RICH), expected);
    let attachments = read(RICH).unwrap().attachments;
    let found: Vec<_> = attachments.iter().map(|it| (it.name.as_str(), it.content.as_slice())).collect();
    let inner = b"Subject: Inner\r\n\r\nBody";
    assert_eq!(
        found,
        [("é.csv", &b"caf\xe9 --b\r\n"[..]), ("a.txt", b"\xff\xfea\0"), ("attachment-3.eml", inner)]
    );
}

#[test]
fn what_is_missing_is_null_and_html_alone_gives_text() {
    let plain = payload(mail(1));
    assert_eq!((&plain["html"], &plain["thread_id"]), (&Value::Null, &plain["message_id"]));
    let html = payload("Date: 31 Feb 2027 09:30:00 +0000\nContent-Type: text/html\n\n<b>a &amp; b</b>");
    assert_eq!((&html["text"], &html["date"]), (&json!("a & b"), &Value::Null));
    assert_eq!(payload("Subject: no end")["subject"], "no end");
}

#[test]
fn endless_nesting_and_cut_off_mails_do_no_harm() {
    assert_eq!(read("Content-Type: message/rfc822\n\n".repeat(100_000)).unwrap().attachments.len(), 1);
    let level = |n| format!("Content-Type: multipart/mixed; boundary={n}\n\n--{n}\n");
    assert!(read((0..1000).map(level).collect::<String>()).unwrap_err().contains("nested"));
    assert!(read(level(0) + &"--0\n".repeat(5000)).unwrap_err().contains("parts"));
    assert!((60..RICH.len()).all(|length| read(&RICH[..length]).is_ok()));
}

#[tokio::test]
async fn answers_by_machines_are_set_aside_and_their_other_mail_is_taken() {
    let cases = [
        ("Auto-Submitted: auto-generated", true),
        ("Auto-Submitted: auto-generated\r\nReturn-Path: <>", true),
        ("Auto-Submitted: no\r\nX-Auto-Response-Suppress: All", true),
        ("Precedence: bulk\r\nList-Id: <orders.example>\r\nReturn-Path: <bounces@list.example>", true),
        ("Auto-Submitted: Auto-Replied (vacation)", false),
        ("Auto-Submitted: auto-generated\r\nReturn-Path: <>\r\nIn-Reply-To: <1@a>", false),
        ("X-Autoreply: yes", false),
        ("Content-Type: multipart/report; report-type=disposition-notification; boundary=b", false),
    ];
    let dovecot = Dovecot::start();
    cases.iter().for_each(|(headers, _)| dovecot.deliver(format!("{headers}\r\n{}", mail(1))));
    let (arrivals, _) = take(&mut Listener::of(&dovecot, json!({})).connect(None).await, cases.len()).await;
    for (arrival, (headers, is_taken)) in arrivals.iter().zip(cases) {
        assert_eq!(arrival.content.is_ok(), is_taken, "{headers}");
    }
}
