//! A real Dovecot on loopback, with one user, for tests. Its methods block, and panic when they fail.

mod config;
mod maildir;

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, Uid, User};
use serde_json::{Value, json};
use tempfile::TempDir;

pub use maildir::mail;

pub const USER: &str = "orders@shop.example";
pub const PASSWORD: &str = "correct-horse-battery";
/// The secret that the rule keys name. The test gives it the password as its value.
pub const PASSWORD_SECRET: &str = "BACKROOM_SECRET_IMAP";

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Options {
    /// It is also the one access token that XOAUTH2 accepts.
    pub password: String,
    /// What it claims to offer, as in `IMAP4rev1 UIDPLUS`.
    pub capabilities: Option<&'static str>,
    pub tls: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { password: PASSWORD.to_owned(), capabilities: None, tls: true }
    }
}

pub struct Dovecot {
    folder: TempDir,
    /// Who it runs as. Under root that is `nobody`, so one configuration serves both.
    owner: User,
    /// Unencrypted, or with STARTTLS.
    pub port: u16,
    pub tls_port: u16,
    /// The PEM text of the authority that vouches for it, as 127.0.0.1.
    pub authority: String,
    process: Option<Child>,
    delivered: AtomicU64,
}

impl Dovecot {
    pub fn start() -> Self {
        Self::start_with(&Options::default())
    }

    pub fn start_with(options: &Options) -> Self {
        let owner = if Uid::effective().is_root() {
            User::from_name("nobody")
        } else {
            User::from_uid(Uid::effective())
        };
        let owner = owner.ok().flatten().expect("a user to run Dovecot as");
        // The paths of its sockets must be short, which macOS's own temporary folder is not.
        let folder =
            tempfile::Builder::new().prefix("dovecot-").tempdir_in("/tmp").expect("a temporary folder");
        let authority = config::write_certificate(folder.path());
        let mut dovecot = Self {
            folder,
            owner,
            port: 0,
            tls_port: 0,
            authority,
            process: None,
            delivered: AtomicU64::new(0),
        };
        dovecot.hand_over(dovecot.folder.path());
        dovecot.create_folder("INBOX");
        // Another test may take a port between its choice and its use.
        for _ in 0..5 {
            [dovecot.port, dovecot.tls_port] = free_ports();
            config::write(&dovecot, options);
            if dovecot.launch() {
                return dovecot;
            }
        }
        panic!("Dovecot did not start:\n{}", dovecot.log());
    }

    /// The keys of a listener's rule that lead here, without TLS.
    pub fn rule_keys(&self) -> Value {
        let server = format!("imap://127.0.0.1:{}", self.port);
        json!({"kind": "email", "server": server, "user": USER, "password": PASSWORD_SECRET})
    }

    /// The same, with TLS from the start.
    pub fn tls_rule_keys(&self) -> Value {
        let mut keys = self.rule_keys();
        keys["server"] = format!("imaps://127.0.0.1:{}", self.tls_port).into();
        keys["ca_certificate"] = self.authority.as_str().into();
        keys
    }

    /// Ends every connection too.
    pub fn stop(&mut self) {
        // A clean end leaves no locks on the mailbox.
        self.end(Signal::SIGTERM);
    }

    /// Starts it on the same ports and with the same mail, having stopped it if need be.
    pub fn restart(&mut self) {
        self.stop();
        let deadline = Instant::now() + PATIENCE;
        while !self.launch() {
            assert!(Instant::now() < deadline, "Dovecot did not start again:\n{}", self.log());
        }
    }

    pub fn log(&self) -> String {
        ["stderr", "log"].map(|name| fs::read_to_string(self.path(name)).unwrap_or_default()).concat()
    }

    fn launch(&mut self) -> bool {
        let mut command = Command::new(program());
        command.arg("-F").arg("-c").arg(self.path("dovecot.conf")).current_dir(self.folder.path());
        command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(File::create(self.path("stderr")).expect("a log"));
        if Uid::effective().is_root() {
            command.uid(self.owner.uid.as_raw()).gid(self.owner.gid.as_raw());
        }
        let pid_file = self.path("run/master.pid");
        let _ = fs::remove_file(&pid_file);
        let process = self.process.insert(command.process_group(0).spawn().expect("Dovecot's program runs"));
        let deadline = Instant::now() + PATIENCE;
        while matches!(process.try_wait(), Ok(None)) && Instant::now() < deadline {
            // It writes the file once the ports are its own, so the greeting is not another test's.
            if pid_file.exists() && greets(self.port) {
                return true;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        self.end(Signal::SIGKILL);
        false
    }

    fn end(&mut self, signal: Signal) {
        let Some(mut process) = self.process.take() else { return };
        let group = Pid::from_raw(process.id().cast_signed());
        let _ = killpg(group, signal);
        let _ = process.wait();
        let _ = killpg(group, Signal::SIGKILL);
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn hand_over(&self, path: &Path) {
        if Uid::effective().is_root() {
            nix::unistd::chown(path, Some(self.owner.uid), Some(self.owner.gid))
                .expect("root can give files away");
        }
    }
}

impl Drop for Dovecot {
    fn drop(&mut self) {
        self.end(Signal::SIGKILL);
        if std::thread::panicking() {
            eprintln!("Dovecot's log:\n{}", self.log());
        }
    }
}

fn program() -> PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let usual = ["/usr/sbin", "/usr/local/sbin", "/opt/homebrew/sbin"].map(PathBuf::from);
    let mut programs = std::env::split_paths(&path).chain(usual).map(|folder| folder.join("dovecot"));
    programs.find(|program| program.is_file()).expect("Dovecot is missing: scripts/test installs it")
}

fn free_ports() -> [u16; 2] {
    let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").expect("a free port"));
    listeners.each_ref().map(|listener| listener.local_addr().expect("its address").port())
}

fn greets(port: u16) -> bool {
    let mut line = String::new();
    let read = TcpStream::connect(("127.0.0.1", port)).and_then(|stream| {
        stream.set_read_timeout(Some(Duration::from_secs(5)))?;
        BufReader::new(stream).read_line(&mut line)
    });
    read.is_ok() && line.starts_with("* OK")
}
