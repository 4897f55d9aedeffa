//! The `backroom` program.

mod cli;
mod demo;
mod embedded;

use std::io::{ErrorKind, IsTerminal};
use std::process::ExitCode;

use clap::Parser;
use tracing_subscriber::EnvFilter;

fn main() -> std::io::Result<ExitCode> {
    let runtime = tokio::runtime::Runtime::new()?;
    let code = runtime.block_on(run());
    // A listener's call on a network folder that has hung must not keep the process alive.
    runtime.shutdown_timeout(std::time::Duration::from_secs(2));
    Ok(code)
}

async fn run() -> ExitCode {
    let filter =
        EnvFilter::try_from_env("BACKROOM_LOG").unwrap_or_else(|_| EnvFilter::new("info,sqlx=error"));
    // An operator who raises a log level must get those lines, whatever the node was started with.
    let filter = format!("{}=info", backroom_engine::RAISED_LOG_TARGET)
        .parse()
        .into_iter()
        .fold(filter, EnvFilter::add_directive);
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_target(false);
    logs.with_writer(std::io::stderr).with_ansi(std::io::stderr().is_terminal()).init();

    cli::run(cli::Arguments::parse()).await.unwrap_or_else(|error| {
        // A reader such as `head` has seen enough.
        if error.downcast_ref::<std::io::Error>().is_some_and(|cause| cause.kind() == ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        eprintln!("error: {error:#}");
        ExitCode::from(
            error.downcast_ref::<backroom_model::Error>().map_or(1, |error| error.kind.exit_code()),
        )
    })
}
