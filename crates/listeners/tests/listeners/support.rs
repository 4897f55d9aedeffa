//! A database and a folder, with the listener `l`, whose items' payloads end in the table `seen`.

use std::path::PathBuf;

use backroom_engine::{Node, NodeBuilder};
use backroom_listeners::Listeners;
use backroom_listeners::store::{arrivals, listeners, retrying, set_aside};
use backroom_model::operations::*;
use backroom_model::{Arrival, Listener, Retried, SetAside};
use backroom_testkit::{TestDatabase, until};
use tempfile::TempDir;

pub struct Folder {
    pub db: TestDatabase,
    pub root: TempDir,
}

impl Folder {
    /// `keys` are further keys of its rule, and may go on to further rules.
    pub async fn new(keys: &str) -> Self {
        let root = TempDir::new().unwrap();
        std::fs::create_dir(root.path().join("inbox")).unwrap();
        let settle = if keys.contains("settle") { "" } else { "settle = '0s'" };
        let listener = format!(
            "max_attempts = 1\n[listener.l]\ndirectory = '{}/inbox'\nqueue_processor = 'p'\n{settle}\n{keys}",
            root.path().display()
        );
        Self { db: TestDatabase::with_sql("insert into seen (payload) values ($1)", &listener).await, root }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join("inbox").join(name)
    }

    pub fn builder(&self) -> NodeBuilder {
        Listeners::default().allow_folder(self.path("")).add_to(self.db.node())
    }

    pub async fn start(&self) -> Node {
        self.builder().start().await.unwrap()
    }

    pub fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(".writing"), content).unwrap();
        std::fs::rename(self.path(".writing"), self.path(name)).unwrap();
    }

    /// Waits until so many files have reached the completed or the failed ones.
    pub async fn until_filed(&self, files: i64) {
        self.db.until_count("backroom.arrived_files where stage = 'filed'", files).await;
    }

    pub async fn take(&self, name: &str, content: impl AsRef<[u8]>) -> Arrival {
        let before = self.db.count("backroom.arrived_files where stage = 'filed'").await;
        self.put(name, content);
        self.until_filed(before + 1).await;
        self.arrivals().await.remove(0)
    }

    pub async fn arrivals(&self) -> Vec<Arrival> {
        arrivals::list(
            &mut *self.db.connection().await,
            &ListArrivals { listener: "l".into(), ..Default::default() },
        )
        .await
        .unwrap()
        .items
    }

    pub async fn set_aside(&self) -> Vec<SetAside> {
        set_aside::list(
            &mut *self.db.connection().await,
            &ListSetAside { listener: "l".into(), ..Default::default() },
        )
        .await
        .unwrap()
        .items
    }

    pub async fn retry(&self, request: RetrySetAside) -> Retried {
        let mut transaction = self.db.pool().begin().await.unwrap();
        let retried = retrying::retry(&mut transaction, &RetrySetAside { listener: "l".into(), ..request })
            .await
            .unwrap();
        transaction.commit().await.unwrap();
        retried
    }

    pub async fn listener(&self) -> Listener {
        listeners::get(&mut *self.db.connection().await, "l").await.unwrap()
    }

    pub async fn command(&self, command: listeners::Command) {
        let mut transaction = self.db.pool().begin().await.unwrap();
        listeners::command(&mut transaction, "l", command).await.unwrap();
        transaction.commit().await.unwrap();
    }

    pub async fn until_it_says(&self, words: &str) {
        until(words, async || self.listener().await.nodes.iter().any(|node| node.detail.contains(words)))
            .await;
    }

    /// The values of one field, in the order of their items.
    pub async fn seen(&self, field: &str) -> Vec<String> {
        self.db.until_drained().await;
        self.db.value(&format!("select array(select payload ->> '{field}' from seen order by 1)")).await
    }

    pub async fn change(&self, values: serde_json::Value) -> backroom_model::Result<()> {
        let (mut transaction, kind) =
            (self.db.pool().begin().await.unwrap(), backroom_model::RuleKind::Listener);
        backroom_engine::store::overrides::override_rule(
            &mut transaction,
            kind,
            "l",
            values.as_object().unwrap(),
            (&None, None),
        )
        .await?;
        transaction.commit().await.unwrap();
        Ok(())
    }
}

pub fn numbered(count: u32) -> String {
    (1..=count).fold("n,key\n".to_owned(), |text, n| text + &format!("{n},k{}\n", n % 7))
}
