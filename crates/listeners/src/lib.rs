//! Listeners turn files, mail and broker messages into items. `docs/listeners.md` is the guide.
//!
//! ```no_run
//! use backroom_engine::{Database, Node, read_rules};
//! use backroom_listeners::Listeners;
//!
//! # async fn run(database: Database) -> backroom_engine::Result<()> {
//! let rules = read_rules(&["rules.toml"])?;
//! let listeners = Listeners::default().allow_folders_of(&rules);
//! let node = listeners.add_to(Node::builder(&database).rules(rules)).start().await?;
//! # Ok(())
//! # }
//! ```

mod files;
mod intake;
mod messages;
mod preview;
mod slot;
pub mod store;
mod supervisor;

use std::path::PathBuf;
use std::sync::Arc;

use backroom_engine::{NodeBuilder, Rules};

pub use preview::preview;

/// A node's own say in what its listeners may do.
#[derive(Clone, Default)]
pub struct Listeners {
    allowed: Vec<PathBuf>,
}

impl Listeners {
    /// Lets file listeners watch this folder, and those inside it. No other is touched.
    pub fn allow_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.allowed.push(folder.into());
        self
    }

    /// Allows the folders that the node's own rules name.
    pub fn allow_folders_of(self, rules: &Rules) -> Self {
        rules.listener.values().filter_map(|rule| rule.directory.clone()).fold(self, Self::allow_folder)
    }

    /// Has the node run the listeners of its types.
    pub fn add_to(self, node: NodeBuilder) -> NodeBuilder {
        let allowed: Arc<[PathBuf]> = self.allowed.into();
        node.service(move |host| supervisor::run(host, allowed.clone()))
    }
}
