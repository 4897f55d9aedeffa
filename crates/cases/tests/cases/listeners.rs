//! Cases that listeners open.

use backroom_listeners::Listeners;
use backroom_test_mail::{Dovecot, PASSWORD, PASSWORD_SECRET, USER};

use crate::call;
use crate::support::*;

#[tokio::test]
async fn each_record_opens_a_case() {
    let inbox = tempfile::tempdir().unwrap();
    std::fs::write(inbox.path().join("a.jsonl"), "{\"n\": 1}\n7\n{\"n\": 2, \"attachments\": [1]}").unwrap();
    let office = Office::with_steps(
        HOLD,
        &format!("[listener.l]\ndirectory = {:?}\nsettle = '0s'\ncase_type = 't'", inbox.path()),
    )
    .await;
    let _node =
        Listeners::default().allow_folder(inbox.path()).add_to(office.builder()).start().await.unwrap();
    office.db.until_count("backroom.cases where stage = 'Only' and data ? 'n'", 2).await;
    assert_eq!(office.db.count("backroom.set_aside").await, 1);
}

#[tokio::test]
async fn a_mailbox_opens_cases_with_attachments_and_a_reply_joins_the_case_that_it_answers() {
    let dovecot = Dovecot::start();
    let mailbox = format!(
        "[case_type.t.mailbox]\nserver = {}\nuser = '{USER}'\npassword = '{PASSWORD_SECRET}'",
        dovecot.rule_keys()["server"]
    );
    let office = Office::with_steps(HOLD, &mailbox).await;
    let _node = Listeners::default()
        .add_to(office.builder())
        .secret(PASSWORD_SECRET, PASSWORD)
        .start()
        .await
        .unwrap();
    let mut sent = 0;
    let mut send = async |from: &str, headers: &str| {
        sent += 1;
        let body = format!(
            "--b\r\n\r\nText {sent}\r\n--b\r\nContent-Disposition: attachment; filename={sent}.txt\r\n\r\nx\r\n--b--\r\n"
        );
        dovecot.deliver(format!("From: {from}@example.com\r\nMessage-ID: <{sent}@x>\r\n{headers}\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\n{body}"));
        office.db.until_count("backroom.case_mail", sent).await;
        office
            .db
            .value::<i64>(&format!(
                "select case_number from backroom.case_mail where message_id = '{sent}@x'"
            ))
            .await
    };
    assert_eq!(send("ada", "Subject: Help").await, 1);
    assert_eq!(send("bob", "In-Reply-To: <1@x>\r\nSubject: Re: Help").await, 1);
    assert_eq!(send("Ada", "Subject: Re: [t-1] we have your mail").await, 1);
    assert_eq!(send("eve", "Subject: About T-1").await, 2);
    let case = office.get("T-1").await;
    assert_eq!(
        case.attachments
            .iter()
            .map(|file| &*file.name)
            .filter(|name| name.ends_with(".txt"))
            .collect::<Vec<_>>(),
        ["1.txt", "2.txt", "3.txt"]
    );
    assert!(
        office
            .history("T-1")
            .await
            .contains(&"A reply came from bob@example.com: Re: Help\n\nText 2".to_owned())
    );

    call!(office, resolve, ResolveCase { id: "T-1" }).unwrap();
    assert_eq!(send("ada", "References: <1@x> <2@x>\r\nSubject: Again").await, 3);
    assert_eq!(office.get("T-3").await.parent.as_deref(), Some("T-1"));
}
