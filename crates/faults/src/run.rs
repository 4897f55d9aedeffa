//! A run: set up, strike with one fault after another while producers queue, drain, and check.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use fastrand::Rng;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::check::check;
use crate::faults::Fault;
use crate::history::History;
use crate::producer::produce;
use crate::report::{Times, print_totals};
use crate::rig::{ROLE, Rig, address, until};

const PRODUCERS: i64 = 3;

#[derive(clap::Args)]
pub struct Options {
    /// Decides the order of the faults, their victims and lengths, and what is queued
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Repeats the faults for this long. Each strikes at least once
    #[arg(long, default_value = "0s", value_parser = humantime::parse_duration)]
    time: Duration,
    /// The nodes' lease
    #[arg(long, default_value = "10s", value_parser = humantime::parse_duration)]
    lease: Duration,
    /// Connects through PgBouncer in transaction mode
    #[arg(long)]
    pooler: bool,
    /// Only these faults
    #[arg(long, value_delimiter = ',')]
    only: Vec<Fault>,
    /// All but these faults
    #[arg(long, value_delimiter = ',')]
    skip: Vec<Fault>,
}

impl Options {
    fn faults(&self) -> Vec<Fault> {
        let mut faults = if self.only.is_empty() { Fault::value_variants() } else { &self.only }.to_vec();
        faults.retain(|fault| !self.skip.contains(fault) && (self.pooler || *fault != Fault::PoolerCrash));
        faults
    }
}

pub async fn run(options: &Options) -> Result<()> {
    ensure!(!options.faults().is_empty(), "these options leave no fault to run");
    let route = if options.pooler { "through PgBouncer" } else { "without a pooler" };
    println!("Seed {}, a lease of {:?}, {route}", options.seed, options.lease);
    // /tmp is often held in memory, where a commit costs nothing.
    let parent = std::env::var_os("TMPDIR").map_or_else(|| "/var/tmp".into(), PathBuf::from);
    let folder = tempfile::Builder::new().prefix("backroom-faults.").tempdir_in(parent)?;
    let result = run_in(folder.path(), options).await;
    result.with_context(|| {
        format!("seed {} failed. Logs and data are in {}", options.seed, folder.keep().display())
    })
}

async fn run_in(folder: &Path, options: &Options) -> Result<()> {
    let mut random = Rng::with_seed(options.seed);
    let mut rig = Rig::start(folder, options.lease, options.pooler, random.fork()).await?;
    rig.whole().await?;
    let (mut producers, stop) = (JoinSet::new(), CancellationToken::new());
    for producer in 1..=PRODUCERS {
        let address = address(rig.producers_proxy.port, ROLE);
        producers.spawn(produce(producer, address, rig.ledger.clone(), random.fork(), stop.clone()));
    }
    rig.resumed(Instant::now()).await?;

    let (start, mut times, mut faults) = (Instant::now(), Times::default(), options.faults());
    for turn in 0.. {
        if turn >= faults.len() && start.elapsed() >= options.time {
            break;
        }
        if turn % faults.len() == 0 {
            random.shuffle(&mut faults);
        }
        let fault = faults[turn % faults.len()];
        let strike = async {
            tokio::time::sleep(options.lease.mul_f64(random.f64() / 2.0)).await;
            let took = fault.strike(&mut rig).await?;
            rig.whole().await.map(|()| took)
        };
        let took = strike.await.with_context(|| format!("in the fault {}", fault.name()))?;
        times.add(start.elapsed(), fault, took);
    }

    stop.cancel();
    until("the producers have stopped", async || {
        while producers.try_join_next().transpose()?.is_some() {}
        Ok(producers.is_empty())
    })
    .await?;
    rig.resumed(Instant::now()).await?;
    let history = History::read(&rig).await?;
    let violations = check(&history);
    times.print();
    print_totals(&history, &violations);
    ensure!(violations.is_empty(), "promises were broken: {:?}", &violations[..violations.len().min(20)]);
    Ok(())
}
