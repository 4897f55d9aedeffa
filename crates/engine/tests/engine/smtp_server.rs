//! Running `tests/smtp/server.py`, and reading what it receives.

use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

pub struct SmtpServer {
    /// The keys of a rule that lead to it.
    pub server: String,
    pub ca_certificate: String,
    printed: Lines<BufReader<ChildStdout>>,
    _child: Child,
}

impl SmtpServer {
    /// `encryption` is `off`, `starttls` or `tls`.
    pub async fn start(encryption: &str) -> Self {
        let python = std::env::var("TEST_SMTP_PYTHON").expect(
            "run `scripts/test rust`, or set TEST_SMTP_PYTHON to a Python with tests/smtp/requirements.txt",
        );
        let mut child = Command::new(python)
            .args([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/smtp/server.py"), encryption])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let mut printed = BufReader::new(child.stdout.take().unwrap()).lines();
        let ready = next(&mut printed).await;
        let scheme = if encryption == "tls" { "smtps" } else { "smtp" };
        let query = if encryption == "off" { "?tls=off" } else { "" };
        Self {
            server: format!("server = '{scheme}://127.0.0.1:{}{query}'\n", ready["port"]),
            ca_certificate: format!("ca_certificate = {}\n", ready["certificate"]),
            printed,
            _child: child,
        }
    }

    pub async fn next_message(&mut self) -> Value {
        next(&mut self.printed).await
    }
}

async fn next(printed: &mut Lines<BufReader<ChildStdout>>) -> Value {
    let line = tokio::time::timeout(Duration::from_secs(60), printed.next_line()).await;
    line.expect("the SMTP server prints").unwrap().expect("the SMTP server runs").parse().unwrap()
}
