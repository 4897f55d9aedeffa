//! A server's processes, which end when their owner does, however it ends.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

/// Standard input closes even when the test is killed, and the shell then kills its own group.
const WATCHED: &str = r#"exec 3<&0; (read -r _ <&3; kill -KILL 0) & exec "$@" </dev/null 3<&-"#;

pub(crate) struct Process {
    child: Child,
    log: PathBuf,
}

impl Process {
    pub fn command(program: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", WATCHED, "sh", program]).process_group(0).stdin(Stdio::piped());
        command
    }

    pub fn start(command: &mut Command, log: &Path) -> Self {
        let file = File::create(log).unwrap();
        let child = command.stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap();
        Self { child, log: log.to_owned() }
    }

    pub async fn wait_for_log(&mut self, words: &str) {
        let deadline = Instant::now() + Duration::from_secs(180);
        loop {
            let is_running = self.child.try_wait().unwrap().is_none();
            let log = String::from_utf8_lossy(&std::fs::read(&self.log).unwrap()).into_owned();
            if log.contains(words) {
                return;
            }
            assert!(is_running && Instant::now() < deadline, "a broker did not start:\n{log}");
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    /// Lets it save its state first.
    pub async fn stop(mut self) {
        let _ = nix::sys::signal::kill(self.id(), Signal::SIGTERM);
        let deadline = Instant::now() + Duration::from_secs(60);
        while self.child.try_wait().unwrap().is_none() && Instant::now() < deadline {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    fn id(&self) -> Pid {
        Pid::from_raw(self.child.id().cast_signed())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // The watching shell keeps the group's id in use until now.
        let _ = killpg(self.id(), Signal::SIGKILL);
        let _ = self.child.wait();
    }
}

pub(crate) fn free_ports<const N: usize>() -> [u16; N] {
    let held: [_; N] = std::array::from_fn(|_| std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    held.map(|listener| listener.local_addr().unwrap().port())
}
