//! The fault harness's command line. `docs/faults.md` gives the method.

mod check;
mod faults;
mod history;
mod node;
mod producer;
mod report;
mod rig;
mod run;
mod ticks;
mod work;

use anyhow::{Result, bail};
use clap::Parser;
use tokio::signal::unix::{SignalKind, signal};

#[derive(Parser)]
enum Command {
    /// Runs three nodes through faults on a throwaway PostgreSQL, and checks the promises
    Run(run::Options),
    /// One of a run's nodes
    #[command(hide = true)]
    Node(node::Options),
}

#[tokio::main]
async fn main() -> Result<()> {
    match Command::parse() {
        Command::Node(options) => node::serve(options).await,
        Command::Run(options) => {
            let mut terminate = signal(SignalKind::terminate())?;
            // Dropping the run ends its processes and removes its files.
            tokio::select! {
                result = run::run(&options) => result,
                _ = tokio::signal::ctrl_c() => bail!("interrupted"),
                _ = terminate.recv() => bail!("terminated"),
            }
        }
    }
}
