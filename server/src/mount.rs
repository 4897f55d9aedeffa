//! What an application needs to mount the console in its own router.

use backroom_admin::Admin;
use backroom_app::paths;
use backroom_engine::{Database, Node};
use backroom_model::Result;
use tokio_util::sync::CancellationToken;

use crate::Site;

impl Site {
    /// A site under `base_path` that is ready while `node` holds its lease.
    pub fn new(database: &Database, node: &Node, base_path: &str) -> Self {
        Self {
            admin: Admin::new(database),
            base_path: base_path.to_owned(),
            is_ready: Box::new(node.readiness()),
            shutdown: CancellationToken::new(),
            applications: Vec::new(),
        }
    }

    /// The path of a one-time link that creates the first administrator, while one is needed.
    pub async fn setup_path(&self) -> Result<Option<String>> {
        let base = Self::parse_base_path(&self.base_path)?;
        let invitation = self.admin.invite_first_administrator().await?;
        Ok(invitation.map(|invitation| format!("{base}{}", paths::setup(&invitation))))
    }
}
