//! OAuth 2, with a token endpoint on loopback.

use std::collections::HashMap;

use backroom_test_mail::{Dovecot, PASSWORD, mail};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::support::{Listener, numbers, sendable, take};

type Form = HashMap<String, String>;

/// Gives the answers in turn and then repeats the last, and passes on the forms that it gets.
async fn endpoint(answers: Vec<(u16, Value)>) -> (String, UnboundedReceiver<Form>) {
    let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/token", socket.local_addr().unwrap());
    let (forms, received) = unbounded_channel();
    tokio::spawn(async move {
        for (status, answer) in answers.iter().chain(std::iter::repeat(answers.last().unwrap())) {
            let mut stream = BufReader::new(socket.accept().await.unwrap().0);
            let mut head = String::new();
            while stream.read_line(&mut head).await.unwrap() > 2 {}
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            let mut body = vec![0; length.unwrap_or(0)];
            stream.read_exact(&mut body).await.unwrap();
            let _ = forms.send(serde_urlencoded::from_bytes(&body).unwrap());
            let response =
                format!("HTTP/1.1 {status} X\r\nlocation: /elsewhere\r\nconnection: close\r\n\r\n{answer}");
            stream.write_all(response.as_bytes()).await.unwrap();
        }
    });
    (url, received)
}

fn listener(dovecot: &Dovecot, url: &str, refresh_token: Option<&str>) -> Listener {
    let oauth2 = json!({
        "token_url": url, "client_id": "shop", "client_secret": "BACKROOM_SECRET_CLIENT",
        "refresh_token": refresh_token, "scope": "mail offline",
    });
    Listener::of(dovecot, json!({"password": null, "oauth2": oauth2}))
}

#[tokio::test]
async fn a_rotated_refresh_token_is_used_until_it_is_refused() {
    let dovecot = Dovecot::start();
    let (url, mut forms) = endpoint(vec![
        (200, json!({"access_token": PASSWORD, "refresh_token": "hush-newer"})),
        (200, json!({"access_token": PASSWORD})),
        (400, json!({"error": "invalid_grant", "error_description": "hush-newer of hush-CLIENT is revoked"})),
        (200, json!({"access_token": PASSWORD})),
    ])
    .await;
    let listener = listener(&dovecot, &url, Some("BACKROOM_SECRET_FIRST"));
    for (sent, works) in
        [("hush-FIRST", true), ("hush-newer", true), ("hush-newer", false), ("hush-FIRST", true)]
    {
        let result = listener.test().await;
        assert_eq!(result.is_ok(), works, "{result:?}");
        assert!(result.err().is_none_or(|it| it.message.contains("revoked") && !it.message.contains("hush")));
        let form = forms.recv().await.unwrap();
        assert_eq!([&form["grant_type"], &form["refresh_token"]], ["refresh_token", sent]);
    }
}

#[tokio::test]
async fn it_signs_in_again_before_a_token_expires() {
    let dovecot = Dovecot::start();
    let (url, mut forms) = endpoint(vec![(200, json!({"access_token": PASSWORD, "expires_in": "1"}))]).await;
    let mut source = listener(&dovecot, &url, None).connect(None).await;
    let form = forms.recv().await.unwrap();
    assert_eq!(
        [&form["grant_type"], &form["client_id"], &form["client_secret"], &form["scope"]],
        ["client_credentials", "shop", "hush-CLIENT", "mail offline"]
    );
    let deliver = async {
        sendable(forms.recv()).await;
        dovecot.deliver(mail(1));
    };
    let ((arrivals, _), ()) = tokio::join!(take(&mut source, 1), deliver);
    assert_eq!((numbers(&arrivals), dovecot.count_seen("INBOX")), (vec![1], 1));
}

#[tokio::test]
async fn a_redirect_and_a_wrong_token_fail_without_showing_secrets() {
    let dovecot = Dovecot::start();
    let (url, _) = endpoint(vec![(307, json!({})), (200, json!({"access_token": "hush-wrong"}))]).await;
    for (url, expected) in [(&*url, "307"), (&url, "cannot sign in"), ("ftp://127.0.0.1/", "https://")] {
        let refusal = listener(&dovecot, url, None).refusal().await;
        assert!(refusal.contains(expected) && !refusal.contains("hush"), "{refusal}");
    }
}
