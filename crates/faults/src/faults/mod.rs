//! The list of faults. Each strikes, mends what it broke, and returns how long work took to resume.

mod database;
mod network;
mod nodes;

use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;

use crate::rig::Rig;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Fault {
    Kill,
    KillRepeatedly,
    Freeze,
    RollingRestart,
    AbortingItem,
    DatabaseRestart,
    DatabaseCrash,
    BackendCrash,
    TerminateSessions,
    ExhaustConnections,
    FailOver,
    DropTraffic,
    DelayTraffic,
    SwallowTraffic,
    DropReplies,
    SwallowCommitReply,
    PoolerCrash,
}

impl Fault {
    pub async fn strike(self, rig: &mut Rig) -> Result<Duration> {
        match self {
            Self::Kill => nodes::kill(rig).await,
            Self::KillRepeatedly => nodes::kill_repeatedly(rig).await,
            Self::Freeze => nodes::freeze(rig).await,
            Self::RollingRestart => nodes::rolling_restart(rig).await,
            Self::AbortingItem => nodes::aborting_item(rig).await,
            Self::DatabaseRestart => database::restart(rig).await,
            Self::DatabaseCrash => database::crash(rig).await,
            Self::BackendCrash => database::crash_backend(rig).await,
            Self::TerminateSessions => database::terminate_sessions(rig).await,
            Self::ExhaustConnections => database::exhaust_connections(rig).await,
            Self::FailOver => database::fail_over(rig).await,
            Self::DropTraffic => network::drop_traffic(rig).await,
            Self::DelayTraffic => network::delay_traffic(rig).await,
            Self::SwallowTraffic => network::swallow_traffic(rig).await,
            Self::DropReplies => network::drop_replies(rig).await,
            Self::SwallowCommitReply => network::swallow_commit_reply(rig).await,
            Self::PoolerCrash => network::crash_pooler(rig).await,
        }
    }

    /// How soon work should resume with the default lease: after a node's death, or the database's return.
    pub fn target(self) -> Option<Duration> {
        match self {
            Self::Kill
            | Self::KillRepeatedly
            | Self::Freeze
            | Self::RollingRestart
            | Self::AbortingItem
            | Self::SwallowTraffic => Some(Duration::from_secs(15)),
            // No node dies and the database never leaves.
            Self::SwallowCommitReply => None,
            _ => Some(Duration::from_secs(5)),
        }
    }

    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }
}
