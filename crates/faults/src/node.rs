//! A node process: the engine, embedded as an application would, with the run's Rust activities.

use std::fs::File;
use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use backroom_engine::{ActivityResult, Attempt, Database, Node, parse_rules};
use tokio::signal::unix::{SignalKind, signal};

use crate::work::{CALLS, Item, RULES};

/// What a node logs once it has joined.
pub const JOINED: &str = "the node is up";

#[derive(clap::Args)]
pub struct Options {
    url: String,
    #[arg(value_parser = humantime::parse_duration)]
    lease: Duration,
}

pub async fn serve(options: Options) -> Result<()> {
    tracing_subscriber::fmt().with_ansi(false).init();
    // The run holds the other end, so no node outlives a run that was killed.
    std::thread::spawn(|| {
        let _ = std::io::stdin().read_line(&mut String::new());
        std::process::exit(1);
    });
    let mut terminate = signal(SignalKind::terminate())?;
    let node = Node::builder(&Database::connect(&options.url).await?)
        .lease(options.lease)
        .activity("in-transaction", in_transaction)
        .activity("outside", outside)
        .rules(parse_rules(RULES, "the run's rules")?)
        .start()
        .await?;
    tracing::info!("{JOINED}");
    terminate.recv().await;
    node.shutdown().await;
    Ok(())
}

async fn in_transaction(item: Item, mut attempt: Attempt) -> ActivityResult {
    let effect = sqlx::query("select take_effect($1, $2)").bind(item.n).bind(&item.key);
    effect.execute(attempt.transaction().await).await?;
    end(&item, attempt.number()).await
}

async fn outside(item: Item, attempt: Attempt) -> ActivityResult {
    // One write, so that the lines of several nodes do not mix.
    File::options().append(true).open(CALLS)?.write_all(format!("{}\n", item.n).as_bytes())?;
    end(&item, attempt.number()).await
}

async fn end(item: &Item, attempt: u32) -> ActivityResult {
    tokio::time::sleep(Duration::from_millis(item.millis)).await;
    if item.aborts {
        std::process::abort();
    }
    if item.fails_once && attempt == 1 { Err("this item fails once".into()) } else { Ok(()) }
}
