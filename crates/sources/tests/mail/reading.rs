//! What is taken from a folder, and what is done to it afterwards.

use backroom_model::ListenerKind;
use backroom_sources::read_mended;
use backroom_test_mail::{Dovecot, Options, mail};
use serde_json::json;

use crate::support::{Listener, next, numbers, sendable, take};

fn offering(capabilities: Option<&'static str>) -> Dovecot {
    Dovecot::start_with(&Options { capabilities, ..Options::default() })
}

#[tokio::test]
async fn opened_mail_is_taken_too_and_none_is_marked_before_the_acknowledgement() {
    let dovecot = Dovecot::start();
    dovecot.deliver_to("INBOX", "S", mail(1));
    dovecot.deliver(mail(2));
    let listener = Listener::of(&dovecot, json!({}));
    let mut source = listener.connect(None).await;
    assert_eq!(numbers(&next(&mut source).await.arrivals), [1, 2]);
    assert_eq!(dovecot.flags("INBOX"), ["S", ""]);
    source.acknowledge().await.unwrap();
    assert_eq!(dovecot.flags("INBOX"), ["S", "S"]);

    let (_, position) = take(&mut source, 0).await;
    let mut source = listener.connect(Some(&position)).await;
    dovecot.deliver(mail(3));
    assert_eq!(numbers(&take(&mut source, 1).await.0), [3]);
}

#[tokio::test]
async fn a_crash_after_the_commit_still_ends_with_the_mail_moved() {
    for capabilities in [None, Some("IMAP4rev1 UIDPLUS")] {
        let (dovecot, folder, target) = (offering(capabilities), "Bestellungen & \"Rück\"", "済み \\ done");
        dovecot.create_folder(folder);
        (1..=2).for_each(|number| dovecot.deliver_to(folder, "", mail(number)));
        let listener = Listener::of(&dovecot, json!({"folder": folder, "move_to": target}));
        let committed = next(&mut listener.connect(None).await).await;
        assert_eq!((dovecot.count(folder), dovecot.count(target)), (2, 0));

        let mut source = listener.connect(committed.position.as_deref()).await;
        let again = next(&mut source).await;
        assert!(again.arrivals.iter().map(|it| it.digest).eq(committed.arrivals.iter().map(|it| it.digest)));
        // A person's deleted mail must survive our expunge.
        dovecot.deliver_to(folder, "T", mail(3));
        source.acknowledge().await.unwrap();
        assert_eq!((dovecot.flags(folder), dovecot.count_seen(target)), (vec!["T".to_owned()], 2));
    }
}

#[tokio::test]
async fn new_mail_is_noticed_with_idle_and_without() {
    for (capabilities, poll) in [(None, "1h"), (Some("IMAP4rev1"), "50ms")] {
        let dovecot = offering(capabilities);
        let mut source =
            Listener::of(&dovecot, json!({"poll": poll, "mark_seen": false})).connect(None).await;
        for number in 0..4 {
            // Each lands at another moment of the way from a fetch into the wait.
            let deliver = async {
                for _ in 0..number * number * 2000 {
                    tokio::task::yield_now().await;
                }
                dovecot.deliver(mail(number));
            };
            let ((arrivals, _), ()) = tokio::join!(take(&mut source, 1), deliver);
            assert_eq!(numbers(&arrivals), [number]);
        }
        assert_eq!(dovecot.count_seen("INBOX"), 0);
    }
}

#[tokio::test]
async fn a_renumbered_or_another_folder_is_read_afresh_with_the_same_digests() {
    let mut dovecot = Dovecot::start();
    (1..=3).for_each(|number| dovecot.deliver(mail(number)));
    let listener = Listener::of(&dovecot, json!({}));
    let mut source = listener.connect(None).await;
    let (before, position) = take(&mut source, 3).await;
    dovecot.remove("INBOX", 0);
    dovecot.renumber("INBOX");
    assert!(sendable(source.next()).await.is_err());
    dovecot.deliver(mail(4));
    let (after, position) = take(&mut listener.connect(Some(&position)).await, 3).await;
    assert_eq!(numbers(&after), [2, 3, 4]);
    assert_eq!([after[0].digest, after[1].digest], [before[1].digest, before[2].digest]);

    dovecot.create_folder("Other");
    dovecot.deliver_to("Other", "", mail(5));
    let mut source = Listener::of(&dovecot, json!({"folder": "Other"})).connect(Some(&position)).await;
    assert_eq!(numbers(&take(&mut source, 1).await.0), [5]);
}

#[tokio::test]
async fn ten_thousand_mails_come_once_each_though_some_vanish() {
    let dovecot = Dovecot::start();
    (0..10_000).for_each(|number| dovecot.deliver(mail(number)));
    let began = std::time::Instant::now();
    let mut source = Listener::of(&dovecot, json!({})).connect(None).await;
    let mut arrivals = next(&mut source).await.arrivals;
    assert!(arrivals.len() <= 1000);
    source.acknowledge().await.unwrap();
    dovecot.remove("INBOX", 7000);
    dovecot.remove("INBOX", 1200);
    let rest = take(&mut source, 9998 - arrivals.len()).await.0;
    println!("10,000 mails took {:?}", began.elapsed());
    arrivals.extend(rest);
    assert!(numbers(&arrivals).into_iter().eq((0..10_000).filter(|number| ![1200, 7000].contains(number))));
    assert_eq!(dovecot.count_seen("INBOX"), 9998);
}

#[tokio::test]
async fn large_mails_come_in_small_batches_and_a_huge_one_stays_where_it_is() {
    let dovecot = Dovecot::start();
    for (number, mebibytes) in [(1, 51), (2, 5), (3, 9), (4, 0)] {
        dovecot.deliver(mail(number) + &format!("{}\r\n", "x".repeat(1022)).repeat(mebibytes << 10));
    }
    let mut source = Listener::of(&dovecot, json!({"move_to": "Done"})).connect(None).await;
    let first = next(&mut source).await.arrivals;
    assert_eq!(numbers(&first), [2]);
    let stump = first.iter().find(|arrival| arrival.content.is_err()).unwrap();
    assert!(stump.content.as_ref().unwrap_err().contains("50 MiB") && stump.title.ends_with("Order 1"));
    assert!(stump.kept.len() < 1000 && read_mended(ListenerKind::Email, &stump.kept).is_err());
    source.acknowledge().await.unwrap();
    assert_eq!(numbers(&take(&mut source, 2).await.0), [3, 4]);
    assert_eq!((dovecot.flags("INBOX"), dovecot.count("Done")), (vec![String::new()], 3));
}

#[tokio::test]
async fn damaged_empty_and_senseless_mails_do_not_block_the_next() {
    let dovecot = Dovecot::start();
    for raw in [&mail(1), &mail(2), "", "\u{1}\u{2} no mail", &mail(3)] {
        dovecot.deliver(raw);
    }
    dovecot.damage("INBOX", 1);
    let (arrivals, _) = take(&mut Listener::of(&dovecot, json!({})).connect(None).await, 5).await;
    assert_eq!(numbers(&arrivals), [1, 3]);
    assert_eq!(dovecot.flags("INBOX"), ["S", "", "", "S", "S"]);
}

#[tokio::test]
async fn unfit_folders_are_refused() {
    let dovecot = offering(Some("IMAP4rev1"));
    for (keys, expected) in [
        (json!({"folder": "INBOX\"\r\nX CREATE Injected\r\nY SELECT \"INBOX"}), "cannot open the folder"),
        (json!({"move_to": "inbox"}), "name another"),
        (json!({"move_to": "Done"}), "neither MOVE nor UIDPLUS"),
        (json!({"folder": "Injected"}), "doesn't exist"),
    ] {
        let refusal = Listener::of(&dovecot, keys).refusal().await;
        assert!(refusal.contains(expected), "{refusal}");
    }
}
