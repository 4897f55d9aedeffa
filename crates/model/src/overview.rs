//! All that the console shows live.

use serde::{Deserialize, Serialize};

use crate::{Alert, BulkAction, Page, QueueProcessor};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Overview {
    /// The first 1,000.
    pub queue_processors: Page<QueueProcessor>,
    /// The 100 gravest of those that are open, and how many those are.
    pub alerts: Vec<Alert>,
    pub open_alerts: u64,
    /// Those that are open, or ended in the last ten minutes, up to twenty.
    pub bulk_actions: Vec<BulkAction>,
    pub job_schedulers: u64,
    /// Those that are enabled, and whose last run failed.
    pub failing_schedulers: u64,
    pub listeners: u64,
    /// Those that are failing, have no node, or have something set aside.
    pub troubled_listeners: u64,
    pub open_cases: u64,
    /// The clocks of service levels that are past their deadlines.
    pub late_clocks: u64,
    pub nodes: u64,
    pub running_traces: u64,
}
