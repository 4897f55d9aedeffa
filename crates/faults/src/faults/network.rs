//! Faults between the database and its clients. Work is timed from their end, unless a node is lost.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use nix::sys::signal::Signal;
use tokio::time::sleep_until;

use crate::rig::{Mode, NODES, Pooler, Rig, until};
use crate::work::Processor;

fn set_all(rig: &Rig, mode: Mode) {
    rig.proxies().for_each(|proxy| proxy.set(mode));
}

async fn for_a_while(rig: &mut Rig, mode: Mode) -> Result<Duration> {
    set_all(rig, mode);
    rig.linger().await;
    set_all(rig, Mode::Pass);
    rig.resumed(Instant::now()).await
}

/// Also checks that nodes back off, since a storm of connections keeps a database from returning.
pub async fn drop_traffic(rig: &mut Rig) -> Result<Duration> {
    let (before, start) = (rig.nodes[0].proxy.connections(), Instant::now());
    let took = for_a_while(rig, Mode::Drop).await?;
    let (made, seconds) = (rig.nodes[0].proxy.connections() - before, start.elapsed().as_secs_f64());
    ensure!(f64::from(made) < 100.0 + 200.0 * seconds, "a node connected {made} times in {seconds:.1} s");
    Ok(took)
}

pub async fn delay_traffic(rig: &mut Rig) -> Result<Duration> {
    for_a_while(rig, Mode::Delay(Duration::from_millis(400))).await
}

/// One node is cut off past its lease, with its transactions left open. Work is timed from the cut.
pub async fn swallow_traffic(rig: &mut Rig) -> Result<Duration> {
    let (proxy, cut) = (&rig.nodes[rig.random.usize(..NODES)].proxy, Instant::now());
    proxy.set(Mode::Swallow);
    let took = rig.resumed(cut).await?;
    sleep_until((cut + rig.lease.mul_f64(1.2)).into()).await;
    until("the node is out", async || Ok((rig.figures(Processor::Sql).await?.nodes as usize) < NODES))
        .await?;
    proxy.set(Mode::Pass);
    Ok(took)
}

/// Lasts until both nodes and producers have missed the replies to commits that landed.
pub async fn drop_replies(rig: &mut Rig) -> Result<Duration> {
    let of_nodes = || rig.nodes.iter().map(|node| node.proxy.lost_commit_replies()).sum::<u32>();
    let of_producers = || rig.producers_proxy.lost_commit_replies();
    let enough = (of_nodes() + 10, of_producers() + 3);
    set_all(rig, Mode::DropReplies);
    until("replies have been lost", async || Ok(of_nodes() >= enough.0 && of_producers() >= enough.1))
        .await?;
    set_all(rig, Mode::Pass);
    rig.resumed(Instant::now()).await
}

/// A connection hangs while its node's heartbeats go on, so no other node will step in.
pub async fn swallow_commit_reply(rig: &mut Rig) -> Result<Duration> {
    let lost = || rig.nodes.iter().map(|node| node.proxy.lost_commit_replies()).sum::<u32>();
    let before = lost();
    rig.nodes.iter().for_each(|node| node.proxy.set(Mode::SwallowCommitReply));
    until("a reply has been swallowed", async || Ok(lost() > before)).await?;
    set_all(rig, Mode::Pass);
    rig.resumed(Instant::now()).await
}

pub async fn crash_pooler(rig: &mut Rig) -> Result<Duration> {
    rig.proxies().for_each(|proxy| proxy.lead_to(None));
    if let Some(pooler) = &mut rig.pooler {
        pooler.process.end(Signal::SIGKILL).await?;
    }
    rig.linger().await;
    let pooler = Pooler::start(&rig.programs, rig.primary.port).await?;
    rig.proxies().for_each(|proxy| proxy.lead_to(Some(pooler.port)));
    rig.pooler = Some(pooler);
    rig.resumed(Instant::now()).await
}
