//! Each kind of listener, against its real source, with the node killed part-way and the source restarted.

use backroom_test_brokers::{ActiveMq, Ids, Jms, RabbitMq};
use backroom_test_mail::{Dovecot, mail};
use backroom_testkit::{TestDatabase, until, until_equal};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::*;

const SECRETS: [(&str, &str); 2] = [
    (backroom_test_mail::PASSWORD_SECRET, backroom_test_mail::PASSWORD),
    (backroom_test_brokers::SECRET, backroom_test_brokers::PASSWORD),
];
const HELD: &str = "pg_stat_activity where datname = current_database() and wait_event = 'advisory' and query ilike 'commit%'";

struct Site {
    db: TestDatabase,
    backroom: Backroom,
    folder: tempfile::TempDir,
}

impl Site {
    /// With the listener `l`, which has the keys of both of these.
    async fn new(mut keys: Value, more: Value) -> Self {
        let (db, folder) = (TestDatabase::with_sql(RECORD, "").await, tempfile::tempdir().unwrap());
        keys.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        keys["queue_processor"] = "p".into();
        std::fs::write(
            folder.path().join("rules.toml"),
            toml::to_string(&json!({ "listener": { "l": keys } })).unwrap(),
        )
        .unwrap();
        Self { backroom: Backroom::on(&db), db, folder }
    }

    async fn serve(&self) -> Server {
        self.backroom
            .serve_with(&["--rules", self.folder.path().join("rules.toml").to_str().unwrap()], &SECRETS)
            .await
    }

    /// Kills a node in the commit that takes the listener past so many items. That commit then `lands` or not,
    /// and either way the source is never told.
    async fn kill_past(&self, items: i64, lands: bool) {
        let db = &self.db;
        db.run(&format!(
            "create function hold() returns trigger language plpgsql as $$ begin perform pg_advisory_xact_lock(1); return null; end $$;
             create constraint trigger hold after update of items on backroom.listeners initially deferred
             for each row when (new.items > {items} and new.items > old.items) execute function hold()"
        ))
        .await;
        let mut holder = db.pool().begin().await.unwrap();
        sqlx::query("select pg_advisory_xact_lock(1)").execute(&mut *holder).await.unwrap();
        let node = self.serve().await;
        db.until_count(HELD, 1).await;
        node.signal(Signal::SIGKILL);
        node.exit_code().await;
        if !lands {
            db.run(&format!("select pg_terminate_backend(pid, 10000) from {HELD}")).await;
        }
        holder.rollback().await.unwrap();
        db.run("drop function hold cascade").await;
        assert_eq!(db.value::<i64>("select items from backroom.listeners").await > items, lands);
    }

    async fn until_failing(&self) {
        self.db.until_count("backroom.listener_states where state = 'failing'", 1).await;
    }

    /// `identity` tells one payload from another.
    async fn until_one_each(&self, identity: &str, count: i64) {
        self.db.until_count(&format!("(select distinct {identity} from seen) different"), count).await;
        self.db.until_drained().await;
        let listener = "select array[items, set_aside, (select count(*) from seen)] from backroom.listeners";
        assert_eq!(self.db.value::<Vec<i64>>(listener).await, [count, 0, count]);
    }
}

#[tokio::test]
async fn a_file_goes_on_at_the_next_record() {
    let site = Site::new(
        json!({ "directory": "share/inbox", "settle": "0s", "key": "key" }),
        json!({ "fields": { "n": { "type": "integer" } } }),
    )
    .await;
    let (share, away) = (site.folder.path().join("share"), site.folder.path().join("away"));
    std::fs::create_dir_all(share.join("inbox")).unwrap();
    let rows = |numbers: std::ops::Range<u32>| {
        numbers.fold("n,key\n".to_owned(), |text, n| text + &format!("{n},k{}\n", n % 50))
    };
    std::fs::write(share.join("inbox/a.csv"), rows(0..11_000)).unwrap();
    site.kill_past(3000, false).await;
    site.kill_past(5000, true).await;

    std::fs::rename(&share, &away).unwrap();
    let _node = site.serve().await;
    site.until_failing().await;
    std::fs::write(away.join("inbox/b.csv"), rows(11_000..11_010)).unwrap();
    std::fs::rename(&away, &share).unwrap();
    site.until_one_each("payload", 11_010).await;
    site.db.assert_once_each_in_key_order(11_010).await;
    until_equal("completed files", 2, async || {
        share.join("inbox/work_l/completed").read_dir().unwrap().count()
    })
    .await;
}

#[tokio::test]
async fn mail_is_taken_once_through_a_restart_and_a_new_uidvalidity() {
    let mut dovecot = Dovecot::start();
    (0..1800).for_each(|number| dovecot.deliver(mail(number)));
    let site = Site::new(dovecot.rule_keys(), json!({})).await;
    site.kill_past(600, false).await;
    assert!(dovecot.count_seen("INBOX") <= 600);
    site.kill_past(600, true).await;

    let _node = site.serve().await;
    site.until_one_each("payload -> 'message_id'", 1800).await;
    dovecot.stop();
    site.until_failing().await;
    dovecot.deliver(mail(1800));
    dovecot.renumber("INBOX");
    site.until_one_each("payload -> 'message_id'", 1801).await;
    until("all are marked", async || dovecot.count_seen("INBOX") == 1801).await;
    assert!(site.db.value::<i64>("select repeats from backroom.listeners").await > 1800);
}

#[tokio::test]
async fn attachments_are_kept_and_an_automatic_reply_waits_for_an_operator() {
    let dovecot = Dovecot::start();
    let head =
        "From: Zoe <zoe@example.com>\r\nSubject: Scan\r\nContent-Type: multipart/mixed; boundary=b\r\n";
    let body = "\r\n--b\r\n\r\nHello\r\n--b\r\nContent-Disposition: attachment; filename=\"a.bin\"\r\nContent-Transfer-Encoding: base64\r\n\r\nAAEC\r\n--b--\r\n";
    dovecot.deliver(format!("{head}Auto-Submitted: auto-replied\r\n{body}"));
    dovecot.deliver(format!("{head}{body}"));
    let site = Site::new(dovecot.rule_keys(), json!({})).await;
    let _node = site.serve().await;
    site.db.until_count("seen", 1).await;
    let id: String = site.db.value("select payload #>> '{attachments,0,id}' from seen where payload #>> '{attachments,0,name}' = 'a.bin'").await;
    assert_eq!(site.backroom.output(&["attachment", &id]).await, "\0\u{1}\u{2}");
    assert!(site.backroom.output(&["listener", "test", "l"]).await.contains("2 messages"));
    assert!(site.backroom.output(&["listener", "set-aside", "l"]).await.contains("automatic reply"));
    assert_eq!(site.backroom.output(&["listener", "retry", "l", "--all"]).await, "Queued 1 item.");
    site.db.until_count("seen where payload #>> '{attachments,0,size}' = '3'", 2).await;
    assert_eq!(site.db.count("backroom.arrivals where state = 'taken' and item_id is not null").await, 2);
}

#[tokio::test]
async fn activemq_redelivers_and_no_second_item_is_made() {
    let mut broker = ActiveMq::start().await;
    broker.send("queue://orders", Jms::text("an order").group("shop"), 4000).await;
    let site = Site::new(broker.rule(), json!({ "queue": "orders" })).await;
    site.kill_past(500, false).await;
    site.kill_past(1500, true).await;

    let _node = site.serve().await;
    broker.restart().await;
    broker.send("queue://orders", Jms::text("an order"), 10).await;
    site.until_one_each("payload #> '{headers,message_id}'", 4010).await;
    assert!(site.db.value::<i64>("select repeats from backroom.listeners").await > 0);
    assert_eq!(site.db.count("backroom.history, unnest(keys) key where key = 'shop'").await, 4000);
}

#[tokio::test]
async fn rabbitmq_redelivers_to_both_kinds_and_no_second_item_is_made() {
    let mut broker = RabbitMq::start().await;
    let numbers = |range: std::ops::Range<u32>| range.map(|n| format!("{{\"n\": {n}}}"));
    let mut sites = Vec::new();
    // No queue manager is at hand, so `mq` speaks to this broker.
    for kind in ["jms", "mq"] {
        broker.declare(kind).await;
        broker.send_texts(kind, Ids::With, numbers(0..4000)).await;
        let site =
            Site::new(broker.rule(), json!({ "kind": kind, "queue": format!("/queues/{kind}") })).await;
        site.kill_past(500, false).await;
        site.kill_past(1500, true).await;
        sites.push((kind, site.serve().await, site));
    }
    broker.restart().await;
    for (kind, _, site) in &sites {
        broker.send_texts(kind, Ids::With, numbers(4000..4010)).await;
        site.until_one_each("payload -> 'body'", 4010).await;
    }

    // Without an id, only an operator can tell a redelivery from a twin.
    broker.declare("plain").await;
    broker.send_texts("plain", Ids::Without, numbers(0..1)).await;
    let site = Site::new(broker.rule(), json!({ "queue": "plain" })).await;
    site.kill_past(0, true).await;
    broker.send_texts("plain", Ids::Without, numbers(0..1)).await;
    let _node = site.serve().await;
    site.db.until_count("backroom.set_aside where reason like 'it may be a repeat%'", 1).await;
    site.db.until_count("seen", 2).await;
}
