//! What Dovecot cannot be made to do on cue, played by a server that follows a script.

use backroom_test_mail::{PASSWORD, PASSWORD_SECRET, mail};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use crate::support::{Listener, next, numbers, sendable};

/// `script` gives the answer to a command, with `TAG` for its tag, or None for the usual one.
async fn server(mut script: impl FnMut(&str) -> Option<String> + Send + 'static) -> Listener {
    let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let server = format!("imap://{}", socket.local_addr().unwrap());
    tokio::spawn(async move {
        let mut lines = BufReader::new(socket.accept().await.unwrap().0).lines();
        lines.get_mut().write_all("* OK Grüß Gott {5}\r\n".as_bytes()).await.unwrap();
        while let Ok(Some(line)) = lines.next_line().await {
            let (tag, command) = line.split_once(' ').unwrap();
            let answer = script(command).unwrap_or_else(|| usual_answer(command));
            lines.get_mut().write_all(format!("{answer}\r\n").replace("TAG", tag).as_bytes()).await.unwrap();
        }
    });
    Listener::new(
        json!({"kind": "email", "server": server, "user": "u", "password": PASSWORD_SECRET}),
        json!({}),
    )
}

fn usual_answer(command: &str) -> String {
    let data = match command {
        "CAPABILITY" => "* CAPABILITY IMAP4rev1 IDLE".to_owned(),
        "SELECT \"INBOX\"" => "* OK [UIDVALIDITY 7] gültig".to_owned(),
        "UID SEARCH UID 1:*" | "UID SEARCH UID 1" => "* SEARCH 1".to_owned(),
        "UID FETCH 1 (UID RFC822.SIZE)" => "* 1 FETCH (RFC822.SIZE 10 UID 1)".to_owned(),
        "UID FETCH 1 (UID BODY.PEEK[])" => {
            format!("* 1 FETCH (BODY[] {{{}}}\r\n{} UID 1)", mail(1).len(), mail(1))
        }
        "IDLE" => return "+ idling".to_owned(),
        _ => "* XUNKNOWN".to_owned(),
    };
    format!("{data}\r\nTAG OK")
}

#[tokio::test]
async fn mail_that_is_announced_just_before_idle_does_not_wait_for_the_poll() {
    let mut first = Some("* SEARCH\r\n* 1 EXISTS\r\nTAG OK".to_owned());
    let listener = server(move |command| first.take_if(|_| command.starts_with("UID SEARCH"))).await;
    assert_eq!(numbers(&next(&mut listener.connect(None).await).await.arrivals), [1]);
}

#[tokio::test]
async fn a_throttled_fetch_is_an_error_and_sets_nothing_aside() {
    let listener =
        server(|command| command.contains("BODY").then(|| "TAG NO [UNAVAILABLE] Busy".to_owned())).await;
    let error = sendable(listener.connect(None).await.next()).await.unwrap_err();
    assert!(error.message.contains("Busy"), "{error}");
}

#[tokio::test]
async fn a_password_that_the_server_repeats_is_not_shown() {
    let listener = server(|command| command.starts_with("LOGIN").then(|| format!("TAG BAD {command}"))).await;
    let refusal = listener.refusal().await;
    assert!(refusal.contains("[secret]") && !refusal.contains(PASSWORD), "{refusal}");
}
