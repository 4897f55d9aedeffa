//! What a node's loops and flows share for as long as it keeps one row in `nodes`.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use sqlx::postgres::PgConnectOptions;
use tokio::runtime::Handle;
use tokio::sync::{Mutex, MutexGuard, Notify, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::builder::Settings;
use super::health::Health;
use super::link::{Backoff, Link};
use crate::activity::Resources;
use crate::scheduler::Runs;
use crate::store::leases;
use crate::watch::Tracer;
use tokio_util::task::AbortOnDropHandle;

pub(crate) struct Member {
    pub id: i64,
    pub settings: Arc<Settings>,
    pub resources: Arc<Resources>,
    /// Held by an item that was running when a node died, so that such items run one at a time.
    pub suspects_turn: Arc<Semaphore>,
    pub tracer: Tracer,
    pub runs: Runs,
    pub(super) health: Health,
    /// Moves once the node has followed a change to the rules.
    pub(super) rules_version: tokio::sync::watch::Sender<i64>,
    pub wake_reader: Notify,
    pub wake_heartbeat: Notify,
    pub wake_promoter: Notify,
    /// Cancelled when a thread has panicked, after which the flows cannot be trusted.
    pub(super) fault: CancellationToken,
    pub(super) connection: PgConnectOptions,
    /// Flows share these, so the number of connections does not grow with the processors.
    writer_links: [Mutex<Link>; 3],
    runtime: Handle,
    threads: TaskTracker,
    stop_threads: CancellationToken,
}

impl Member {
    pub(super) async fn join(
        settings: &Arc<Settings>,
        runtime: &Handle,
        is_first: bool,
    ) -> sqlx::Result<Arc<Self>> {
        // Whoever retires this member finds its connections by this name.
        let name = format!("backroom node {:016x}", RandomState::new().hash_one(&settings.name));
        let connection = settings.connection.clone().application_name(&name);
        let activities: Vec<&str> =
            settings.functions.keys().chain(settings.commands.keys()).map(String::as_str).collect();
        let join = async |link: &mut _| {
            leases::join(link, &settings.name, &settings.node_types, &activities, settings.lease, is_first)
                .await
        };
        let id = Link::new(&connection).call(join).await?;
        let resources = {
            let _on_the_activities_runtime = runtime.enter();
            Resources::new(
                &connection,
                settings.activity_connections,
                &settings.installation,
                &settings.secrets,
                settings.lease,
            )
        };
        Ok(Arc::new(Self {
            id,
            settings: settings.clone(),
            resources: Arc::new(resources),
            suspects_turn: Arc::new(Semaphore::new(1)),

            tracer: Tracer::default(),
            runs: Runs::default(),
            health: Health::default(),
            rules_version: Default::default(),
            wake_reader: Notify::new(),
            wake_heartbeat: Notify::new(),
            wake_promoter: Notify::new(),
            fault: CancellationToken::new(),
            writer_links: std::array::from_fn(|_| Mutex::new(Link::new(&connection))),
            connection,
            runtime: runtime.clone(),
            threads: TaskTracker::new(),
            stop_threads: CancellationToken::new(),
        }))
    }

    pub fn link(&self) -> Link {
        Link::new(&self.connection)
    }

    /// For a loop whose trouble shows in the node's health.
    pub fn backoff(&self, task: &'static str) -> Backoff {
        Backoff::new(task, &self.health)
    }

    /// Runs an activity for a loop, on the runtime that its connections belong to.
    pub(super) fn spawn_activity<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> AbortOnDropHandle<T> {
        AbortOnDropHandle::new(self.runtime.spawn(work))
    }

    pub async fn writer_link(&self, processor: i32) -> MutexGuard<'_, Link> {
        self.writer_links[processor.unsigned_abs() as usize % self.writer_links.len()].lock().await
    }

    pub fn spawn_thread(&self, thread: impl Future<Output = ()> + Send + 'static) {
        let (stop, fault) = (self.stop_threads.clone(), self.fault.clone());
        let supervised = async move {
            let on_panic = fault.drop_guard();
            stop.run_until_cancelled(thread).await;
            on_panic.disarm();
        };
        self.threads.spawn_on(supervised, &self.runtime);
    }

    /// Cancels the running activities, and waits a moment for them to be dropped.
    pub(super) async fn stop_threads(&self) {
        self.stop_threads.cancel();
        self.threads.close();
        let _ = tokio::time::timeout(std::time::Duration::from_secs(1), self.threads.wait()).await;
    }
}
