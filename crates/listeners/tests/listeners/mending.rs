//! Mending, retrying and removing what was set aside.

use backroom_listeners::store::{retrying, set_aside};
use backroom_model::operations::*;
use backroom_model::{ArrivalState, Retried};
use serde_json::json;

use crate::support::Folder;

async fn text_of(it: &Folder, id: i64) -> String {
    let request = ListSetAside { listener: "l".into(), id: Some(id), ..Default::default() };
    set_aside::list(&mut *it.db.connection().await, &request).await.unwrap().items.remove(0).text.unwrap()
}

async fn mend(it: &Folder, id: i64, text: String) -> Retried {
    retrying::mend(&mut *it.db.connection().await, &MendSetAside { listener: "l".into(), id, text })
        .await
        .unwrap()
}

#[tokio::test]
async fn records_are_mended_one_at_a_time_or_all_at_once() {
    let it = Folder::new("fields.n.type = 'integer'").await;
    let _node = it.start().await;
    let rows: String = (2..=2500).map(|n| format!("No.{n};x\n")).collect();
    it.take("a.csv", format!("n;m\n0;x\none;x\n{rows}two;x\n")).await;
    let unchanged = it.retry(Default::default()).await;
    assert_eq!((unchanged.queued, unchanged.refused), (0, 2501));

    let first: i64 = it.db.value("select id from backroom.set_aside where line = 3").await;
    assert_eq!(mend(&it, first, text_of(&it, first).await.replace("one", "uno")).await.refused, 1);
    assert_eq!(mend(&it, first, text_of(&it, first).await.replace("uno", "1")).await.queued, 1);
    let replaced = it.retry(RetrySetAside { find: Some("No.".into()), ..Default::default() }).await;
    assert_eq!((replaced.queued, replaced.refused), (2499, 1));
    it.db.until_count("seen", 2501).await;
    it.db.assert_once_each_in_key_order(2501).await;

    let request = RemoveSetAside {
        listener: "l".into(),
        filter: SetAsideFilter { search: Some("TWO".into()), ..Default::default() },
    };
    assert_eq!(set_aside::remove(&mut *it.db.connection().await, &request).await.unwrap().removed, 1);
    let (listener, arrival) = (it.listener().await, it.arrivals().await.remove(0));
    assert_eq!(
        (listener.set_aside, listener.items, arrival.items, arrival.state),
        (0, 2501, 2501, ArrivalState::Taken)
    );
}

#[tokio::test]
async fn a_file_is_read_again_after_an_edit_to_it_or_to_the_rule() {
    let it = Folder::new("encoding = 'windows-1252'\nfields.name.required = true").await;
    let _node = it.start().await;
    it.take("a.csv", b"nmae,n\nZo\xeb,1\n").await;
    let id = it.set_aside().await[0].id;
    assert_eq!(mend(&it, id, text_of(&it, id).await.replace("nmae", "name")).await.files, 1);
    it.db.until_count("seen where payload ->> 'name' = 'Zoë'", 1).await;
    it.until_filed(1).await;
    let place = it.arrivals().await.remove(0).place.unwrap();
    let original = format!("{place}/{}.original", place.rsplit('/').next().unwrap());
    assert_eq!(std::fs::read(original).unwrap(), b"nmae,n\nZo\xeb,1\n");

    it.take("b.csv", "Nom,n\nAl,2\n").await;
    it.retry(Default::default()).await;
    it.until_filed(2).await;
    assert_eq!(it.set_aside().await.len(), 1);
    it.command(backroom_listeners::store::listeners::Command::Stop).await;
    it.db.until_count("backroom.listener_reports where state = 'off'", 1).await;
    it.change(json!({ "fields": { "name": { "from": "Nom" } } })).await.unwrap();
    it.retry(Default::default()).await;
    assert!(it.set_aside().await[0].is_retrying);
    it.command(backroom_listeners::store::listeners::Command::Start).await;
    it.until_filed(2).await;
    assert_eq!(
        (it.seen("name").await, it.listener().await.set_aside),
        (vec!["Al".to_owned(), "Zoë".to_owned()], 0)
    );
}

#[tokio::test]
async fn a_retry_takes_a_duplicate_all_the_same() {
    let it = Folder::new("").await;
    let _node = it.start().await;
    it.take("a.csv", "n\n1\n").await;
    assert!(it.take("a.csv", "n\n1\n").await.detail.unwrap().contains("duplicate: arrival 1"));
    it.retry(Default::default()).await;
    it.db.until_count("seen", 2).await;
}

#[tokio::test]
async fn old_arrivals_are_forgotten_unless_they_are_needed() {
    let it = Folder::new("item_for = 'file'\nduplicates_within = '1s'").await;
    it.db.run("alter table seen add check (payload ->> 'file' <> 'broken.pdf')").await;
    let node = it.start().await;
    for (name, content) in [("done.pdf", "1"), ("broken.pdf", "2"), ("aside.json", "{"), ("new.pdf", "3")] {
        it.take(name, content).await;
    }
    it.db.until_count("backroom.items where state <> 'broken'", 0).await;
    node.shutdown().await;
    it.db.run("select backroom.trim_arrivals(id, 1, '7 days', '0', 0) from backroom.listeners").await;
    assert_eq!(
        it.arrivals().await.iter().map(|arrival| &*arrival.title).collect::<Vec<_>>(),
        ["new.pdf", "aside.json", "broken.pdf"]
    );
    assert_eq!(
        it.db.value::<Vec<String>>("select array(select name from backroom.attachments order by id)").await,
        ["broken.pdf", "new.pdf"]
    );
}
