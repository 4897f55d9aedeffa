//! Queue processors on PostgreSQL, as a library. `docs/library.md` is the guide.
//!
//! ```no_run
//! use backroom_engine::{ActivityResult, Attempt, Database, NewItem, Node, QueueProcessorRule, enqueue};
//!
//! async fn greet(name: String, attempt: Attempt) -> ActivityResult {
//!     println!("item {} greets {name}", attempt.id());
//!     Ok(())
//! }
//!
//! # async fn run() -> backroom_engine::Result<()> {
//! let database = Database::connect("postgres://localhost/shop").await?;
//! let node = Node::builder(&database)
//!     .activity("greet", greet)
//!     .queue_processor("greetings", QueueProcessorRule::new("greet"))
//!     .start()
//!     .await?;
//! enqueue(database.pool(), "greetings", NewItem::new(&"world")?).await?;
//! node.shutdown().await;
//! # Ok(())
//! # }
//! ```

mod activity;
mod address;
mod database;
mod flow;
mod histogram;
mod idle;
mod node;
mod rules_file;
mod scheduler;
pub mod store;
mod watch;

pub use activity::{ActivityResult, Attempt, ComeBackLater, FailedForGood};
pub use backroom_model::{
    ActivityRule, EmailRule, Error, ErrorKind, JobSchedulerRule, ListenerRule, Missed, NewItem, OnFailure,
    Overlap, Payload, Priority, QueueProcessorRule, Result, Rules, RunsOn, Schedule, SettingRule, Span, When,
};
pub use database::{Database, explain};
pub use node::{Backoff, Host, Node, NodeBuilder};
pub use rules_file::{parse_rules, read_rules, write_rules};
pub use store::enqueue::{enqueue, enqueue_many};
pub use watch::{RAISED_LOG_TARGET, Timeline, Watch};
