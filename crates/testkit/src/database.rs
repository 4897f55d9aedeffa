//! A database that is made for one test, owned by an ordinary role, and dropped after it.

use std::time::Duration;

use backroom_engine::{Database, Node, NodeBuilder, parse_rules, store};
use backroom_model::QueueProcessor;
use backroom_model::operations::{ApplyMode, GetQueueProcessor};
use sqlx::pool::PoolConnection;
use sqlx::{AssertSqlSafe, Connection, Decode, PgConnection, PgPool, Postgres, Type};
use url::Url;

use crate::until_equal;

pub struct TestDatabase {
    pub url: String,
    pub database: Database,
    /// The name of the database and of its owner.
    pub name: String,
}

fn server_url() -> Url {
    let url = std::env::var("TEST_DATABASE_URL").expect("run `scripts/test rust`, or set TEST_DATABASE_URL");
    url.parse().expect("TEST_DATABASE_URL is a URL")
}

async fn as_superuser(url: &Url, statements: &[String]) -> sqlx::Result<()> {
    let mut connection = PgConnection::connect(url.as_str()).await?;
    for statement in statements {
        sqlx::raw_sql(AssertSqlSafe(statement.as_str())).execute(&mut connection).await?;
    }
    connection.close().await
}

impl TestDatabase {
    /// With no `backroom` schema.
    pub async fn empty() -> Self {
        let (name, mut url) = (format!("test_{:016x}", fastrand::u64(..)), server_url());
        let statements = [
            format!("create role {name} login password 'test'"),
            format!("create role {name}_app; grant {name}_app to {name}"),
            format!("create database {name} owner {name}"),
        ];
        as_superuser(&url, &statements).await.unwrap();
        url.set_path(&name);
        url.set_username(&name).and_then(|()| url.set_password(Some("test"))).unwrap();
        Self { database: Database::connect(url.as_str()).await.unwrap(), url: url.into(), name }
    }

    /// Migrated, with these rules, and a table `seen (turn, payload)` for activities to write to.
    pub async fn with_rules(rules: &str) -> Self {
        let test = Self::empty().await;
        test.database.migrate().await.unwrap();
        test.run("create table seen (turn bigint generated always as identity, payload jsonb)").await;
        test.apply(rules).await;
        test
    }

    /// With the processor `p`, whose SQL activity is `statement`, and further `keys` of its rule.
    pub async fn with_sql(statement: &str, keys: &str) -> Self {
        Self::with_rules(&format!(
            "[activity.a]\nsql = '''{statement}\n'''\n[queue_processor.p]\nactivity = 'a'\n{keys}"
        ))
        .await
    }

    /// With the processor `p`, whose activity is the Rust function `a`, and further `keys` of its rule.
    pub async fn with_rust(keys: &str) -> Self {
        Self::with_rules(&format!("[activity.a]\nrust = true\n[queue_processor.p]\nactivity = 'a'\n{keys}"))
            .await
    }

    pub fn pool(&self) -> &PgPool {
        self.database.pool()
    }

    pub async fn connection(&self) -> PoolConnection<Postgres> {
        self.pool().acquire().await.unwrap()
    }

    /// A node with a lease that is short, yet long enough for a busy machine.
    pub fn node(&self) -> NodeBuilder {
        Node::builder(&self.database).lease(Duration::from_secs(2))
    }

    pub async fn apply(&self, rules: &str) -> Vec<String> {
        self.try_apply(rules, ApplyMode::Apply).await.unwrap()
    }

    /// Returns a sentence for each change.
    pub async fn try_apply(&self, rules: &str, mode: ApplyMode) -> backroom_model::Result<Vec<String>> {
        let mut transaction = self.pool().begin().await.unwrap();
        let changes = store::apply::apply(&mut transaction, &parse_rules(rules, "rules")?, mode).await?;
        transaction.commit().await.unwrap();
        Ok(changes.iter().map(|change| change.describe(mode != ApplyMode::DryRun)).collect())
    }

    pub async fn run(&self, statements: &str) {
        self.try_run(statements).await.unwrap();
    }

    pub async fn try_run(&self, statements: &str) -> sqlx::Result<()> {
        sqlx::raw_sql(AssertSqlSafe(statements)).execute(self.pool()).await.map(drop)
    }

    pub async fn value<T: Type<Postgres> + for<'a> Decode<'a, Postgres> + Send + Unpin>(
        &self,
        query: &str,
    ) -> T {
        sqlx::query_scalar(AssertSqlSafe(query)).fetch_one(self.pool()).await.unwrap()
    }

    /// Counts `rows`, as in `seen where turn > 5`.
    pub async fn count(&self, rows: &str) -> i64 {
        self.value(&format!("select count(*) from {rows}")).await
    }

    pub async fn until_count(&self, rows: &str, expected: i64) {
        until_equal(rows, expected, async || self.count(rows).await).await;
    }

    pub async fn until_state(&self, state: &str, expected: i64) {
        self.until_count(&format!("backroom.items where state = '{state}'"), expected).await;
    }

    pub async fn until_drained(&self) {
        self.until_count("backroom.items", 0).await;
    }

    /// Waits until this many nodes each own some partitions.
    pub async fn until_owners(&self, nodes: i64) {
        self.until_count("backroom.leases where processor_id = 1 and slots <> 0", nodes).await;
    }

    /// The processor `p`.
    pub async fn figures(&self) -> QueueProcessor {
        let request = GetQueueProcessor { processor: "p".to_owned() };
        store::processors::get(&mut *self.connection().await, &request).await.unwrap()
    }

    /// Queues `{"n": 1, "key": …}` to `{"n": count, …}` on `p`, dealt over this many keys.
    pub async fn queue_numbered(&self, count: u32, keys: u32) {
        self.run(&format!(
            "select backroom.enqueue_many('p', array_agg(json_build_object('n', n, 'key', key) order by n),
                 keys => array_agg(key order by n))
             from generate_series(1, {count}) n, lateral (select 'k' || n % nullif({keys}, 0) as key) keyed"
        ))
        .await;
    }

    /// Checks that `seen` has `count` different numbered items, once each and in order within each key.
    pub async fn assert_once_each_in_key_order(&self, count: i64) {
        assert_eq!(self.count("seen").await, count, "rows");
        assert_eq!(
            self.count("(select distinct payload from seen) different").await,
            count,
            "different rows"
        );
        let out_of_order = "(
            select payload -> 'n' < lag(payload -> 'n') over (partition by payload -> 'key' order by turn) as is_early
            from seen where payload ->> 'key' is not null
        ) ordered where is_early";
        assert_eq!(self.count(out_of_order).await, 0, "items out of key order");
    }
}

impl Drop for TestDatabase {
    fn drop(&mut self) {
        let name = &self.name;
        let statements =
            [format!("drop database {name} with (force)"), format!("drop role {name}, {name}_app")];
        // The test's own runtime cannot be blocked on.
        let dropping = std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(as_superuser(&server_url(), &statements))
        });
        if let Ok(Err(cause)) = dropping.join() {
            eprintln!("the test's database was not dropped: {cause}");
        }
    }
}
