//! Waiting until the nodes have nothing left to do, for an application's tests.

use std::time::Duration;

use backroom_model::Result;

use crate::{Database, explain};

const POLL: Duration = Duration::from_millis(10);

impl Database {
    /// Resolves once no item is running or can run now. Scheduled and broken items are not waited
    /// for, nor are retries that are not yet due, nor the items that those block.
    ///
    /// It waits for as long as a ready item has no node to run it, so give it a time-out.
    pub async fn until_idle(&self) -> Result<()> {
        // An item that is blocked by no failed one is only waiting its turn in a long line.
        let is_busy = "select exists (
            select from backroom.items where state = 'ready' or state = 'blocked' and blocked_by is null
        )";
        while sqlx::query_scalar(is_busy).fetch_one(self.pool()).await.map_err(explain)? {
            tokio::time::sleep(POLL).await;
        }
        Ok(())
    }
}
