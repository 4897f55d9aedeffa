//! From the directory to items, and on to the completed or the failed folder.

use std::io::Write;
use std::path::Path;

use backroom_engine::store::items;
use backroom_listeners::store::arrivals;
use backroom_model::ArrivalState;
use backroom_model::operations::{GetItem, ListArrivalItems, RetrySetAside, SetAsideFilter};
use backroom_testkit::until;
use serde_json::{Value, json};

use crate::support::{Folder, numbered};

fn report_in(place: &str) -> String {
    let folder = Path::new(place).file_name().unwrap().display();
    std::fs::read_to_string(format!("{place}/{folder}.report.txt")).unwrap()
}

#[tokio::test]
async fn each_record_becomes_an_item_that_links_back_to_its_line() {
    let it = Folder::new("pattern = '*.csv'\nkey = 'id'").await;
    it.put("notes.txt", "id\n1\n");
    let _node = it.start().await;
    let arrival = it.take("Orders.CSV", "id;name\r\n007;Zoë\r\n\r\n008\r\n009;Al\r\n").await;
    assert_eq!((arrival.state, arrival.items, arrival.set_aside), (ArrivalState::Taken, 2, 1));
    assert_eq!(it.seen("id").await, ["007", "009"]);

    let place = arrival.place.unwrap();
    assert!(
        place.contains("/inbox/work_l/completed/") && Path::new(&place).join("Orders.CSV").exists(),
        "{place}"
    );
    assert!(
        report_in(&place).contains("Items queued: 2\nRecords set aside: 1\n  Line 4: "),
        "{}",
        report_in(&place)
    );
    assert!(it.path("notes.txt").exists() && !it.path("Orders.CSV").exists());

    let mut connection = it.db.connection().await;
    let request = ListArrivalItems { listener: "l".into(), id: arrival.id, ..Default::default() };
    let made = arrivals::items(&mut connection, &request).await.unwrap().items;
    assert_eq!(
        made.iter().map(|item| (item.line, &*item.state)).collect::<Vec<_>>(),
        [(Some(2), "processed"), (Some(5), "processed")]
    );
    let details =
        items::get(&mut connection, &GetItem { processor: "p".into(), id: made[1].id }).await.unwrap();
    let source = details.source.unwrap();
    assert_eq!(
        (&*source.title, source.line, details.processed.unwrap().key.as_deref()),
        ("Orders.CSV", Some(5), Some("009"))
    );
}

#[tokio::test]
async fn a_file_that_is_refused_queues_nothing_and_blocks_nothing() {
    let it = Folder::new("fields.n.required = true\nmax_bad_records = 2").await;
    let _node = it.start().await;
    let cut_off = format!("[{}{{\"n\":", "{\"n\":1},".repeat(5000));
    for (name, content, reason) in [
        ("a.csv", "m\n1\n", "\"n\""),
        ("b.json", cut_off.as_str(), "line 1"),
        ("c.csv", "n,m\n1,1\n,1\n,2\n,3\n", "max_bad_records is 2. The first is at line 3"),
        ("d.pdf", "%PDF", "format"),
    ] {
        let arrival = it.take(name, content).await;
        assert_eq!((arrival.state, arrival.items), (ArrivalState::SetAside, 0), "{name}");
        let place = arrival.place.unwrap();
        assert!(place.contains("/failed/") && report_in(&place).contains(reason), "{}", report_in(&place));
    }
    it.change(json!({ "all_or_nothing": true })).await.unwrap();
    it.db.until_count("backroom.listener_reports where state = 'listening'", 1).await;
    it.take("e.csv", "n\n5\n").await;
    assert!(it.take("f.csv", "n,m\n6,1\n,1\n").await.detail.unwrap().contains("all or nothing"));
    assert_eq!(it.seen("n").await, ["5"]);
}

#[tokio::test]
async fn a_payload_that_the_database_refuses_is_set_aside_alone() {
    let it = Folder::new("").await;
    let _node = it.start().await;
    let arrival = it.take("a.jsonl", "{\"n\":1}\n{\"n\":1e999999}\n{\"n\":9007199254740993}\n").await;
    assert_eq!((arrival.items, it.set_aside().await[0].line), (2, Some(2)));
    assert_eq!(it.seen("n").await, ["1", "9007199254740993"]);
}

#[tokio::test]
async fn duplicates_are_told_by_what_the_rule_compares() {
    for (duplicates, taken) in [
        ("both", [false, true, true]),
        ("name", [false, false, true]),
        ("content", [false, true, false]),
        ("nothing", [true; 3]),
    ] {
        let it = Folder::new(&format!("duplicates = '{duplicates}'")).await;
        let _node = it.start().await;
        it.take("a.csv", "n\n1\n").await;
        for ((name, content), is_taken) in
            [("a.csv", "n\n1\n"), ("a.csv", "n\n2\n"), ("b.csv", "n\n1\n")].into_iter().zip(taken)
        {
            assert_eq!(
                it.take(name, content).await.state == ArrivalState::Taken,
                is_taken,
                "{duplicates}: {name} {content}"
            );
        }
        it.db.run("update backroom.arrived_files set opened_at = now() - interval '13 hours'").await;
        assert_eq!(it.take("a.csv", "n\n1\n").await.state, ArrivalState::Taken);
    }
}

#[tokio::test]
async fn a_file_is_left_while_it_changes_or_has_a_temporary_name() {
    let it = Folder::new("settle = '1h'").await;
    let _node = it.start().await;
    ["a.csv.part", "~$a.csv", "b.TMP", "a.csv"].into_iter().for_each(|name| it.put(name, "n\n1\n"));
    it.until_it_says("a.csv may still be changing").await;
    assert_eq!(it.listener().await.nodes[0].detail, "a.csv may still be changing");
    it.change(json!({ "settle": "100ms" })).await.unwrap();
    it.until_filed(1).await;
    it.take("z.csv", "n\n2\n").await;
    assert_eq!(it.seen("n").await, ["1", "2"]);
}

#[tokio::test]
async fn a_writer_that_goes_on_after_the_move_loses_nothing() {
    let it = Folder::new("max_backlog = 1").await;
    it.db.run("update backroom.data_flows set stopped = true").await;
    let (text, mut writer) = (numbered(3000), std::fs::File::create(it.path("a.csv")).unwrap());
    writer.write_all(&text.as_bytes()[..text.len() - 5]).unwrap();
    let _node = it.start().await;
    it.until_it_says("max_backlog is 1").await;
    writer.write_all(&text.as_bytes()[text.len() - 5..]).unwrap();
    it.db.run("update backroom.data_flows set stopped = false; select backroom.publish_change()").await;
    it.until_filed(1).await;
    assert!(it.set_aside().await[0].reason.contains("changed while it was being read"));
    assert!(
        it.take("a.csv", &text)
            .await
            .detail
            .unwrap()
            .contains("arrival 1 has the same name and was taken in part")
    );

    let (first, place) = (
        RetrySetAside {
            filter: SetAsideFilter { arrival: Some(1), ..Default::default() },
            ..Default::default()
        },
        it.arrivals().await[1].place.clone().unwrap(),
    );
    std::fs::write(format!("{place}/a.csv"), text.replacen("1,k1\n", "", 1)).unwrap();
    it.retry(first.clone()).await;
    it.db
        .until_count("backroom.set_aside where reason like 'it no longer starts with the records%'", 1)
        .await;
    it.until_filed(2).await;
    std::fs::rename(format!("{place}/a.csv"), format!("{place}/a.bak")).unwrap();
    std::fs::write(format!("{place}/a.csv"), &text).unwrap();
    it.retry(first).await;
    it.db.until_count("seen", 3000).await;
    assert_eq!(
        it.db
            .count("(select distinct payload from seen where payload ->> 'key' ~ '^k[0-6]$') different")
            .await,
        3000
    );
}

#[tokio::test]
async fn no_link_is_followed() {
    let it = Folder::new("").await;
    let outside = it.root.path().join("private.csv");
    std::fs::write(&outside, "secret\nhunter2\n").unwrap();
    std::os::unix::fs::symlink(&outside, it.path("a.csv")).unwrap();
    let _node = it.start().await;
    it.until_filed(1).await;
    let refused = it.set_aside().await.remove(0);
    assert!(refused.reason.contains("link") && refused.size.is_none() && outside.exists(), "{refused:?}");

    std::fs::remove_dir(it.path("work_l/completed")).unwrap();
    std::os::unix::fs::symlink(it.root.path(), it.path("work_l/completed")).unwrap();
    it.put("b.csv", "n\n1\n");
    it.until_it_says("must be a folder, and no link").await;
    assert_eq!(it.root.path().read_dir().unwrap().count(), 2);
}

#[tokio::test]
async fn several_nodes_take_each_file_once() {
    let it = Folder::new("runs_on = 'all'\nduplicates = 'nothing'").await;
    let _nodes =
        [it.builder().name("a").start().await.unwrap(), it.builder().name("b").start().await.unwrap()];
    it.db.until_count("backroom.listener_reports where state = 'listening'", 2).await;
    (0..300).for_each(|n| it.put(&format!("{n}.csv"), format!("n\n{n}\n")));
    it.until_filed(300).await;
    it.db.until_drained().await;
    it.db.assert_once_each_in_key_order(300).await;
    assert_eq!(
        (it.listener().await.arrivals, it.path("work_l/completed").read_dir().unwrap().count()),
        (300, 300)
    );
}

#[tokio::test]
async fn a_whole_file_is_one_item_with_its_bytes_attached() {
    let it = Folder::new("item_for = 'file'").await;
    let _node = it.start().await;
    it.take("scan.pdf", b"%PDF\0\xff").await;
    it.take("a.csv", "n\n1\n2\n").await;
    it.db.until_count("seen", 2).await;
    let content = "select content from backroom.attachments, seen where id = (payload #>> '{attachments,0,id}')::bigint and payload ->> 'file' = 'scan.pdf'";
    assert_eq!(it.db.value::<Vec<u8>>(content).await, b"%PDF\0\xff");
    assert_eq!(
        it.db.value::<Value>("select payload -> 'records' from seen where payload ? 'records'").await,
        json!([{ "n": "1" }, { "n": "2" }])
    );
}

#[tokio::test]
async fn completed_files_are_deleted_only_if_the_rule_says_so() {
    let it = Folder::new("").await;
    let _node = it.start().await;
    let (completed, failed) =
        (it.take("a.csv", "n\n1\n").await.place.unwrap(), it.take("b.pdf", "x").await.place.unwrap());
    std::fs::create_dir(it.path("work_l/completed/mine")).unwrap();
    assert!(Path::new(&completed).exists());
    it.change(json!({ "delete_completed_after": "1ms" })).await.unwrap();
    until("it is deleted", async || !Path::new(&completed).exists()).await;
    assert!(Path::new(&failed).exists() && it.path("work_l/completed/mine").exists());
}
