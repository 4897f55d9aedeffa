//! Faults of PostgreSQL. Work is timed from its return.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use sqlx::ConnectOptions;
use tokio::time::sleep;

use crate::rig::{READY, ROLE, Rig, address, until};

const TERMINATE: &str = "select count(pg_terminate_backend(pid)) > 0 from pg_stat_activity
                         where usename = 'app' and application_name <> 'hog'";
const TOO_MANY_CONNECTIONS: &str = "53300";

pub async fn restart(rig: &mut Rig) -> Result<Duration> {
    stop_and_start(rig, Signal::SIGINT).await
}

/// It writes nothing more, and must recover from its log.
pub async fn crash(rig: &mut Rig) -> Result<Duration> {
    stop_and_start(rig, Signal::SIGQUIT).await
}

async fn stop_and_start(rig: &mut Rig, signal: Signal) -> Result<Duration> {
    rig.primary.lead_to(None);
    rig.postgres.process.end(signal).await?;
    rig.linger().await;
    rig.postgres.start_again().await?;
    rig.primary.lead_to(Some(rig.postgres.port));
    rig.resumed(Instant::now()).await
}

/// As when memory runs out. The server recovers by itself, and its start time stays the same.
pub async fn crash_backend(rig: &mut Rig) -> Result<Duration> {
    let starts = || rig.postgres.process.output().matches(READY).count();
    let (before, mut own) = (starts(), rig.postgres.connect().await?);
    let backend = sqlx::query_scalar("select pg_backend_pid()").fetch_one(&mut own).await?;
    kill(Pid::from_raw(backend), Signal::SIGKILL)?;
    until("PostgreSQL has recovered", async || Ok(starts() > before)).await?;
    let returned = Instant::now();
    until("PostgreSQL answers", async || Ok(rig.postgres.connect().await.is_ok())).await?;
    rig.resumed(returned).await
}

pub async fn terminate_sessions(rig: &mut Rig) -> Result<Duration> {
    for _ in 0..3 {
        sleep(Duration::from_millis(rig.random.u64(..400))).await;
        until("a session has been terminated", async || rig.postgres.is_true(TERMINATE).await).await?;
    }
    rig.resumed(Instant::now()).await
}

/// Takes every free connection, ends the others, and races their owners for those too.
pub async fn exhaust_connections(rig: &mut Rig) -> Result<Duration> {
    let (hog, mut hogs) = (address(rig.postgres.port, ROLE).application_name("hog"), Vec::new());
    for round in 0..4 {
        if round > 0 {
            rig.postgres.run(TERMINATE).await?;
        }
        let refusal = loop {
            match hog.connect().await {
                Ok(connection) => hogs.push(connection),
                Err(cause) => break cause,
            }
        };
        let code = refusal.as_database_error().and_then(|error| error.code());
        ensure!(code.as_deref() == Some(TOO_MANY_CONNECTIONS), "connections did not run out: {refusal}");
    }
    rig.linger().await;
    drop(hogs);
    rig.resumed(Instant::now()).await
}

pub async fn fail_over(rig: &mut Rig) -> Result<Duration> {
    let standby = rig.postgres.standby().await?;
    rig.postgres.run("alter system set synchronous_standby_names = '*'").await?;
    rig.postgres.run("select pg_reload_conf()").await?;
    let is_synchronous = "select exists (select from pg_stat_replication where sync_state = 'sync')";
    until("the standby is synchronous", async || rig.postgres.is_true(is_synchronous).await).await?;
    // Commits wait for the standby only once the checkpointer has read the setting. After one that
    // has waited, the standby also has all that came before.
    rig.postgres.run("checkpoint").await?;
    rig.resumed(Instant::now()).await?;

    rig.primary.lead_to(None);
    rig.postgres.process.end(Signal::SIGQUIT).await?;
    std::mem::replace(&mut rig.postgres, standby).remove()?;
    // Clients find it while it is still read-only.
    rig.primary.lead_to(Some(rig.postgres.port));
    rig.linger().await;
    ensure!(rig.postgres.is_true("select pg_promote()").await?, "the standby was not promoted");
    rig.resumed(Instant::now()).await
}
