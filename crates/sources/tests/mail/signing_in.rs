//! TLS and passwords.

use backroom_test_mail::{Dovecot, Options, mail};
use serde_json::json;

use crate::support::{Listener, numbers, take};

#[tokio::test]
async fn tls_works_both_ways_and_only_with_a_trusted_certificate() {
    let (dovecot, stranger) = (Dovecot::start(), Dovecot::start());
    dovecot.deliver(mail(1));
    let starttls = format!("imap://127.0.0.1:{}?tls=on", dovecot.port);
    for keys in [json!({}), json!({"server": starttls})] {
        let mut listener = Listener::new(dovecot.tls_rule_keys(), keys);
        assert_eq!(numbers(&take(&mut listener.connect(None).await, 1).await.0), [1]);
        for authority in [None, Some(stranger.authority.clone())] {
            listener.rule.ca_certificate = authority;
            let refusal = listener.refusal().await;
            assert!(refusal.contains("certificate"), "{refusal}");
        }
    }
}

#[tokio::test]
async fn a_server_without_starttls_gets_no_password() {
    let dovecot = Dovecot::start_with(&Options { tls: false, ..Options::default() });
    let server = format!("imap://127.0.0.1:{}?tls=on", dovecot.port);
    assert!(Listener::of(&dovecot, json!({"server": server})).refusal().await.contains("STARTTLS"));
}

#[tokio::test]
async fn a_password_may_have_any_characters_and_a_test_changes_nothing() {
    for password in ["a \"b\" \\c {3} %*", "pässwörd 合言葉 {1}"] {
        let dovecot = Dovecot::start_with(&Options { password: password.to_owned(), ..Options::default() });
        dovecot.deliver(mail(1));
        let mut listener = Listener::of(&dovecot, json!({"move_to": "Done"}));
        let refusal = listener.refusal().await;
        assert!(refusal.contains("cannot sign in") && !refusal.contains(&listener.password), "{refusal}");
        listener.password = password.to_owned();
        assert_eq!(listener.test().await.unwrap(), "Signed in. INBOX has 1 message. The server offers IDLE.");
        assert_eq!(dovecot.flags("INBOX"), [""]);
    }
}
