//! A node's options, and starting it.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use backroom_model::operations::ApplyMode;
use backroom_model::{ActivityRule, Error, ErrorKind, JobSchedulerRule, QueueProcessorRule, Result, Rules};
use serde::de::DeserializeOwned;
use sqlx::postgres::PgConnectOptions;
use tokio::runtime::{self, Handle};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::host::Service;
use super::{Host, Node, session};
use crate::activity::{RustActivity, Secrets};
use crate::{ActivityResult, Attempt, Database, explain, store};

pub(crate) struct Settings {
    pub name: String,
    pub node_types: Vec<String>,
    pub functions: HashMap<String, RustActivity>,
    pub commands: BTreeMap<String, ActivityRule>,
    pub services: Vec<Service>,
    pub secrets: Secrets,
    pub lease: Duration,
    pub grace: Duration,
    pub activity_connections: u32,
    pub listens: bool,
    pub connection: PgConnectOptions,
    pub installation: String,
}

#[must_use = "call `start`"]
pub struct NodeBuilder {
    database: Database,
    rules: Rules,
    settings: Settings,
}

impl NodeBuilder {
    pub(super) fn new(database: &Database) -> Self {
        let host = nix::unistd::gethostname().unwrap_or_else(|_| "node".into());
        let settings = Settings {
            name: format!("{}:{}", host.to_string_lossy(), std::process::id()),
            node_types: vec![QueueProcessorRule::DEFAULT_NODE_TYPE.to_owned()],
            functions: HashMap::new(),
            commands: BTreeMap::new(),
            services: Vec::new(),
            secrets: Secrets::default(),
            lease: Duration::from_secs(10),
            grace: Duration::from_secs(25),
            activity_connections: 20,
            listens: true,
            connection: (*database.pool().connect_options()).clone(),
            installation: String::new(),
        };
        Self { database: database.clone(), rules: Rules::default(), settings }
    }

    /// Registers a Rust activity. An error, a panic or a payload that is no `P` is a failed attempt.
    pub fn activity<P, F>(
        mut self,
        name: &str,
        function: impl Fn(P, Attempt) -> F + Send + Sync + 'static,
    ) -> Self
    where
        P: DeserializeOwned,
        F: Future<Output = ActivityResult> + Send + 'static,
    {
        self.settings.functions.insert(name.to_owned(), RustActivity::new(function));
        self
    }

    /// Declares a queue processor, which is applied as the node starts.
    pub fn queue_processor(mut self, name: &str, rule: QueueProcessorRule) -> Self {
        self.rules.queue_processor.insert(name.to_owned(), rule);
        self
    }

    /// Declares a job scheduler, which is applied as the node starts.
    pub fn job_scheduler(mut self, name: &str, rule: JobSchedulerRule) -> Self {
        self.rules.job_scheduler.insert(name.to_owned(), rule);
        self
    }

    /// Declares rules, which are applied as the node starts.
    pub fn rules(mut self, mut rules: Rules) -> Self {
        self = self.commands(rules.take_commands());
        self.rules.extend(rules);
        self
    }

    /// Gives the node the commands of rules that were applied apart from it. See [`Rules::take_commands`].
    pub fn commands(mut self, commands: BTreeMap<String, ActivityRule>) -> Self {
        self.settings.commands.extend(commands);
        self
    }

    /// Adds a loop that is started each time the node joins the cluster, and is dropped as it leaves.
    pub fn service<F>(mut self, service: impl Fn(Host) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = ()> + Send + 'static,
    {
        self.settings.services.push(Box::new(move |host| Box::pin(service(host))));
        self
    }

    /// The default is the host's name and the process id.
    pub fn name(mut self, name: &str) -> Self {
        self.settings.name = name.to_owned();
        self
    }

    /// The node runs only the rules of these types. The default is `BackgroundProcessing`.
    pub fn node_types(mut self, node_types: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.settings.node_types = node_types.into_iter().map(Into::into).collect();
        self
    }

    /// Gives a `BACKROOM_SECRET_*` name its value, in place of the environment.
    pub fn secret(mut self, name: &str, value: &str) -> Self {
        self.settings.secrets.insert(name.to_owned(), value.to_owned());
        self
    }

    /// How long the node may be silent before others take its work. The default is 10 seconds.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.settings.lease = lease.max(Duration::from_millis(200));
        self
    }

    /// How long [`Node::shutdown`] waits for running items. The default is 25 seconds.
    pub fn grace(mut self, grace: Duration) -> Self {
        self.settings.grace = grace;
        self
    }

    /// How many activities may be in a transaction at once. The default is 20.
    pub fn activity_connections(mut self, most: u32) -> Self {
        self.settings.activity_connections = most.max(1);
        self
    }

    /// Finds all work by polling, and uses no LISTEN connection.
    pub fn without_listening(mut self) -> Self {
        self.settings.listens = false;
        self
    }

    /// Migrates the database, applies the rules, and returns once the node has joined the cluster.
    pub async fn start(mut self) -> Result<Node> {
        self.database.migrate().await?;
        self.apply_rules().await?;
        self.settings.installation = store::installation_id(self.database.pool()).await?;

        let (stop, name) = (CancellationToken::new(), self.settings.name.as_str().into());
        let (lease, lease_until) = watch::channel(Instant::now());
        let mut node = Node { name, stop: stop.clone().drop_guard(), lease_until };
        let activities = Handle::current();
        let own = runtime::Builder::new_current_thread().enable_all().build().map_err(Error::internal)?;
        let run = move || {
            tokio::task::LocalSet::new().block_on(&own, session::run(self.settings, activities, stop, lease));
        };
        std::thread::Builder::new().name("backroom-engine".into()).spawn(run).map_err(Error::internal)?;
        match tokio::time::timeout(Duration::from_secs(30), node.lease_until.changed()).await {
            Ok(Ok(())) => Ok(node),
            _ => Err(Error::new(
                ErrorKind::Unavailable,
                "the node could not join the cluster: the log says why",
            )),
        }
    }

    async fn apply_rules(&mut self) -> Result<()> {
        let mut transaction = self.database.pool().begin().await.map_err(explain)?;
        let declared = store::rules::activities(&mut transaction).await.map_err(explain)?;
        let mut functions = Rules::default();
        for name in self.settings.functions.keys() {
            match self.rules.activity.get(name) {
                Some(rule) if !rule.rust => {
                    return Err(Error::invalid(format!(
                        "activity \"{name}\" is both a function and another rule"
                    )));
                }
                None if !declared.contains_key(name) => {
                    functions
                        .activity
                        .insert(name.clone(), ActivityRule { rust: true, ..Default::default() });
                }
                _ => {}
            }
        }
        store::apply::apply(&mut transaction, &functions, ApplyMode::Apply).await?;
        store::apply::apply(&mut transaction, &self.rules, ApplyMode::StartUp).await?;
        transaction.commit().await.map_err(explain)
    }
}
