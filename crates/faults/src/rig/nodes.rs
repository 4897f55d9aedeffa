//! One of the three nodes: its process, and the proxy that is its only way to the database.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use nix::sys::signal::Signal;

use super::postgres::ROLE;
use super::process::Process;
use super::proxy::Proxy;
use crate::node::JOINED;

pub struct Node {
    pub process: Process,
    pub proxy: Proxy,
    command: Command,
    log: PathBuf,
}

impl Node {
    /// Does not wait for it to join.
    pub fn start(number: usize, proxy: Proxy, lease: Duration, folder: &Path) -> Result<Self> {
        // A copy, as a build during a long run replaces the original.
        let program = folder.join("node");
        if !program.exists() {
            std::fs::copy(std::env::current_exe()?, &program)?;
        }
        let url = format!("postgres://{ROLE}@127.0.0.1:{}/postgres?sslmode=disable", proxy.port);
        let mut command = Command::new(program);
        command.args(["node", &url, &humantime::format_duration(lease).to_string()]).current_dir(folder);
        let log = folder.join(format!("node-{number}.log"));
        Ok(Self { process: Process::start(&mut command, &log, Signal::SIGKILL)?, proxy, command, log })
    }

    /// Does not wait for it to join.
    pub fn start_again(&mut self) -> Result<()> {
        self.process = Process::start(&mut self.command, &self.log, Signal::SIGKILL)?;
        Ok(())
    }

    pub async fn joined(&mut self) -> Result<()> {
        ensure!(self.process.logs(JOINED).await?, "a node exited by itself: {}", self.process.output());
        Ok(())
    }
}
