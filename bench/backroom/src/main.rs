//! Backroom's adapter for `bench.py`, which describes the protocol. It uses the public library and
//! a queue processor with every default.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use backroom_engine::{
    ActivityResult, Attempt, Database, NewItem, Node, NodeBuilder, QueueProcessorRule, enqueue_many,
};
use nix::time::ClockId;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, BufReader};

const PROCESSOR: &str = "bench";

/// The number of each job that ran, when it was sent, and when it started.
static RAN: Mutex<Vec<(u64, f64, f64)>> = Mutex::new(Vec::new());

#[derive(Serialize, Deserialize)]
struct Job {
    seq: u64,
    sent: f64,
    pad: String,
}

fn now() -> f64 {
    Duration::from(ClockId::CLOCK_MONOTONIC.now().expect("the monotonic clock exists")).as_secs_f64()
}

async fn note(job: Job, _: Attempt) -> ActivityResult {
    let started = now();
    RAN.lock().push((job.seq, job.sent, started));
    Ok(())
}

async fn node(url: &str) -> Result<NodeBuilder> {
    let node = Node::builder(&Database::connect(url).await?).activity("note", note);
    Ok(node.queue_processor(PROCESSOR, QueueProcessorRule::new("note")))
}

async fn work(url: &str) -> Result<()> {
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    println!("ready");
    lines.next_line().await?;
    let node = node(url).await?.start().await?;
    while lines.next_line().await?.is_some() {
        println!("{}", RAN.lock().len());
    }
    node.shutdown().await;
    let mut out = std::io::BufWriter::new(std::io::stdout());
    for (seq, sent, started) in RAN.lock().iter() {
        writeln!(out, "{seq} {sent} {started}")?;
    }
    Ok(out.flush()?)
}

async fn produce(url: &str, arguments: &[String]) -> Result<()> {
    let numbers = arguments.iter().map(|text| text.parse()).collect::<Result<Vec<u64>, _>>()?;
    let [connections, batch, count, seconds, rate] = numbers[..] else { bail!("produce takes five numbers") };
    let mut producers = Vec::new();
    for _ in 0..connections {
        producers.push(Database::connect(url).await?.pool().acquire().await?);
    }
    let keys: u64 = std::env::var("PEER_KEYS").map_or(Ok(0), |keys| keys.parse())?;
    let (next, start) = (Arc::new(AtomicU64::new(0)), now());
    let mut loops = tokio::task::JoinSet::new();
    for mut connection in producers {
        let next = next.clone();
        loops.spawn(async move {
            while next.load(Relaxed) < count && now() < start + seconds as f64 {
                let first = next.fetch_add(batch, Relaxed);
                if first >= count {
                    break;
                }
                let early = if rate > 0 { start + first as f64 / rate as f64 - now() } else { 0.0 };
                if early > 0.0 {
                    tokio::time::sleep(Duration::from_secs_f64(early)).await;
                }
                let sent = now();
                let items = (first..first + batch).map(|seq| {
                    let key = seq.checked_rem(keys).map(|key| key.to_string());
                    NewItem::new(&Job { seq, sent, pad: "x".repeat(56) }).map(|item| NewItem { key, ..item })
                });
                enqueue_many(&mut *connection, PROCESSOR, &items.collect::<Result<Vec<_>, _>>()?).await?;
            }
            anyhow::Ok(())
        });
    }
    loops.join_all().await.into_iter().collect::<Result<()>>()?;
    println!("{} {}", next.load(Relaxed).min(count), now() - start);
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().collect();
    let url = std::env::var("DATABASE_URL").context("DATABASE_URL")?;
    match arguments.get(2).map(String::as_str) {
        Some("setup") => node(&url).await?.start().await?.shutdown().await,
        Some("work") => work(&url).await?,
        Some("produce") => produce(&url, &arguments[3..]).await?,
        _ => bail!("usage: backroom-bench backroom setup|work|produce"),
    }
    Ok(())
}
