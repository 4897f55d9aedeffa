//! Faults of node processes. Work is timed from the last death.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use nix::sys::signal::Signal;
use tokio::time::{sleep, sleep_until};

use crate::rig::{NODES, Rig, until};
use crate::work::{Item, Processor};

/// The other two must take over by themselves.
pub async fn kill(rig: &mut Rig) -> Result<Duration> {
    let (victim, died) = (rig.random.usize(..NODES), Instant::now());
    rig.nodes[victim].process.end(Signal::SIGKILL).await?;
    let took = rig.resumed(died).await?;
    rig.nodes[victim].start_again()?;
    Ok(took)
}

/// Some die as they start, and some as they take over.
pub async fn kill_repeatedly(rig: &mut Rig) -> Result<Duration> {
    for _ in 0..6 {
        sleep(rig.lease.mul_f64(rig.random.f64() / 2.0)).await;
        let victim = &mut rig.nodes[rig.random.usize(..NODES)];
        victim.process.signal(Signal::SIGKILL);
        victim.start_again()?;
    }
    rig.resumed(Instant::now()).await
}

pub async fn freeze(rig: &mut Rig) -> Result<Duration> {
    let (victim, frozen) = (rig.random.usize(..NODES), Instant::now());
    rig.nodes[victim].process.signal(Signal::SIGSTOP);
    let took = rig.resumed(frozen).await?;
    // Work resumes at once if it had no partitions.
    sleep_until((frozen + rig.lease.mul_f64(1.2)).into()).await;
    rig.nodes[victim].process.signal(Signal::SIGCONT);
    Ok(took)
}

pub async fn rolling_restart(rig: &mut Rig) -> Result<Duration> {
    let mut stopped = Instant::now();
    for node in &mut rig.nodes {
        stopped = Instant::now();
        ensure!(node.process.end(Signal::SIGTERM).await?, "a node failed to stop: {}", node.process.output());
        node.start_again()?;
        node.joined().await?;
    }
    rig.resumed(stopped).await
}

/// Restarts whichever node it kills, as a supervisor would, until it has broken.
pub async fn aborting_item(rig: &mut Rig) -> Result<Duration> {
    let broken_before = rig.figures(Processor::Fragile).await?.broken;
    // The neighbours are still running when it strikes.
    let mut items = vec![Item { millis: 200, ..Item::default() }; 5];
    items[0] = Item { millis: 50, aborts: true, ..Item::default() };
    rig.queue(Processor::Fragile, items).await?;
    let mut died = Instant::now();
    until("the item that aborts its process has broken", async || {
        let has_broken = rig.figures(Processor::Fragile).await?.broken > broken_before;
        for node in &mut rig.nodes {
            if !node.process.is_running() {
                died = Instant::now();
                node.start_again()?;
            }
        }
        Ok(has_broken)
    })
    .await?;
    rig.resumed(died).await
}
