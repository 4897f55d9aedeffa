//! A child process that ends with its owner, and waiting for a condition.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

/// Generous, as it only decides how soon a failure shows.
const PATIENCE: Duration = Duration::from_secs(120);

pub async fn until(what: &str, mut condition: impl AsyncFnMut() -> Result<bool>) -> Result<()> {
    let start = Instant::now();
    while !condition().await.with_context(|| format!("while waiting until {what}"))? {
        ensure!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok(())
}

/// A port that was free just now. Whoever fails to bind it asks for another.
pub fn free_port() -> Result<u16> {
    Ok(std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}

pub struct Process {
    child: Child,
    last_signal: Signal,
    log: PathBuf,
    /// Earlier processes wrote the log up to here.
    log_start: usize,
}

impl Process {
    /// Its output is added to `log`, and it gets `last_signal` when it is dropped.
    pub fn start(command: &mut Command, log: &Path, last_signal: Signal) -> Result<Self> {
        let file = File::options().create(true).append(true).open(log)?;
        let log_start = file.metadata()?.len() as usize;
        let child = command.stdin(Stdio::piped()).stdout(file.try_clone()?).stderr(file).spawn();
        let child = child.with_context(|| format!("cannot start {}", command.get_program().display()))?;
        Ok(Self { child, last_signal, log: log.to_owned(), log_start })
    }

    pub fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    pub fn signal(&mut self, signal: Signal) {
        // Once it has been waited for, its id may be another's.
        if self.is_running() {
            let _ = kill(Pid::from_raw(self.child.id() as i32), signal);
        }
    }

    /// Returns whether it exited with success.
    pub async fn end(&mut self, signal: Signal) -> Result<bool> {
        self.signal(signal);
        self.exited().await
    }

    pub async fn exited(&mut self) -> Result<bool> {
        until("a process has exited", async || Ok(!self.is_running())).await?;
        Ok(self.child.wait()?.success())
    }

    pub fn output(&self) -> String {
        let log = std::fs::read(&self.log).unwrap_or_default();
        String::from_utf8_lossy(log.get(self.log_start..).unwrap_or_default()).into_owned()
    }

    /// Waits until it has logged `text`. Returns false if it exits instead.
    pub async fn logs(&mut self, text: &str) -> Result<bool> {
        let what = format!("{} has \"{text}\"", self.log.display());
        until(&what, async || Ok(!self.is_running() || self.output().contains(text))).await?;
        Ok(self.is_running())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.signal(self.last_signal);
        let _ = self.child.wait();
    }
}
