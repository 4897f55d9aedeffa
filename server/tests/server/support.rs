//! Running the binary, and calling it over HTTP.

use std::ffi::OsStr;
use std::process::Stdio;

use backroom_testkit::TestDatabase;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

pub const RECORD: &str = "insert into seen (payload) values ($1)";

/// The binary, with its database chosen.
pub struct Backroom(pub &'static str, pub String);

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Backroom {
    pub fn on(db: &TestDatabase) -> Self {
        Self("DATABASE_URL", db.url.clone())
    }

    fn command(&self, arguments: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_backroom"));
        command
            .env_remove("DATABASE_URL")
            .env(self.0, &self.1)
            .args(arguments)
            .stdout(Stdio::piped())
            .kill_on_drop(true);
        command
    }

    pub async fn run(&self, arguments: &[&str], input: &[u8]) -> Ran {
        let mut child = self.command(arguments).stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // It may refuse the input before it has read it all.
        let _ = child.stdin.take().unwrap().write_all(input).await;
        let output = child.wait_with_output().await.unwrap();
        let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap().trim().to_owned();
        Ran { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }

    /// What a command that must succeed printed.
    pub async fn output(&self, arguments: &[&str]) -> String {
        let ran = self.run(arguments, b"").await;
        assert_eq!(ran.code, 0, "{arguments:?}: {}", ran.err);
        ran.out
    }

    pub async fn serve(&self, options: &[&str]) -> Server {
        self.serve_with(options, &[]).await
    }

    pub async fn serve_with(&self, options: &[&str], variables: &[(&str, &str)]) -> Server {
        let mut command = self.command(&["serve", "--listen", "127.0.0.1:0"]);
        if !options.contains(&"--lease") {
            command.args(["--lease", "2s"]);
        }
        let mut child = command
            .args(options)
            .envs(variables.iter().copied())
            .env("BACKROOM_LOG", "error,sqlx=off")
            .spawn()
            .unwrap();
        let mut printed = BufReader::new(child.stdout.take().unwrap()).lines();
        let first = printed.next_line().await.unwrap().expect("the server starts");
        let url = first.rsplit(' ').next().unwrap().strip_suffix("/queue-processors").unwrap().to_owned();
        Server { child, url, _printed: printed }
    }
}

pub struct Server {
    pub url: String,
    child: Child,
    _printed: Lines<BufReader<ChildStdout>>,
}

impl Server {
    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.id().unwrap() as i32), signal).unwrap();
    }

    pub async fn exit_code(mut self) -> Option<i32> {
        self.child.wait().await.unwrap().code()
    }

    pub fn get(&self, path: &str) -> reqwest::RequestBuilder {
        http().get(format!("{}{path}", self.url))
    }

    pub fn post(&self, path: &str) -> reqwest::RequestBuilder {
        http().post(format!("{}{path}", self.url))
    }
}

#[allow(deprecated, reason = "it is the provider that the engine uses")]
pub fn http() -> reqwest::Client {
    static CLIENT: std::sync::LazyLock<reqwest::Client> = std::sync::LazyLock::new(|| {
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        // A kept connection would belong to another test's runtime.
        client.no_proxy().pool_max_idle_per_host(0).build().unwrap()
    });
    CLIENT.clone()
}
