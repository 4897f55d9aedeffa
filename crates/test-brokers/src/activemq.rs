//! ActiveMQ Classic with a persistent store, which is read over STOMP and sent to by a Java JMS client.

use std::process::Stdio;

use serde_json::Value;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::Mutex;

use crate::process::{Process, free_ports};
use crate::{PASSWORD, USER, rule_keys};

/// Starting quickly matters more than running quickly.
const JAVA_OPTIONS: [&str; 3] = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"];

pub struct ActiveMq {
    broker: Option<Process>,
    sender: Mutex<Child>,
    openwire_port: u16,
    stomp_port: u16,
    folder: TempDir,
}

/// A JMS message. In each copy that is sent, `{n}` anywhere in it becomes the copy's number, from 0.
#[derive(Clone)]
pub struct Jms(Vec<String>);

impl Jms {
    pub fn text(text: &str) -> Self {
        Self(Vec::new()).with("text", "", text)
    }

    pub fn bytes(bytes: &[u8]) -> Self {
        Self(Vec::new()).with("bytes", "", &hex(bytes))
    }

    /// Each entry is a name, a type (`string`, `long`, `double`, `boolean` or `bytes`, in hex) and a value.
    pub fn map(entries: &[(&str, &str, &str)]) -> Self {
        let empty = Self(Vec::new()).with("map", "", "");
        entries.iter().fold(empty, |map, (name, kind, value)| map.with(&format!("map-{kind}"), name, value))
    }

    /// An ObjectMessage, of a class that the broker does not have.
    pub fn object() -> Self {
        Self(Vec::new()).with("object", "", "")
    }

    /// Sets JMSXGroupID as an ordinary property too, without which ActiveMQ does not pass it on over STOMP.
    pub fn group(self, group: &str) -> Self {
        self.property("JMSXGroupID", group).with("plain-property", "JMSXGroupID", group)
    }

    pub fn property(self, name: &str, value: &str) -> Self {
        self.with("property", name, value)
    }

    /// `correlation_id`, `type` or `reply_to`.
    pub fn header(self, name: &str, value: &str) -> Self {
        self.with(name, "", value)
    }

    fn with(mut self, part: &str, name: &str, value: &str) -> Self {
        self.0.push(format!("{part},{},{}", hex(name.as_bytes()), hex(value.as_bytes())));
        self
    }
}

impl ActiveMq {
    pub async fn start() -> Self {
        let folder = TempDir::with_prefix("backroom-activemq-").unwrap();
        let [openwire_port, stomp_port] = free_ports();
        std::fs::write(folder.path().join("Broker.java"), include_str!("../java/Broker.java")).unwrap();
        std::fs::write(folder.path().join("Sender.java"), include_str!("../java/Sender.java")).unwrap();
        // It compiles while the broker starts, and ends when its input does.
        let sender = Command::new("java")
            .args(JAVA_OPTIONS)
            .args(["-cp", &class_path(), "Sender.java", &openwire_port.to_string(), USER, PASSWORD])
            .current_dir(&folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(std::fs::File::create(folder.path().join("sender.log")).unwrap())
            .kill_on_drop(true)
            .spawn()
            .expect("java is not on PATH: scripts/test installs it");
        let mut rig = Self { broker: None, sender: Mutex::new(sender), openwire_port, stomp_port, folder };
        rig.restart().await;
        rig
    }

    /// Kills the broker, and starts it on the same ports and store.
    pub async fn restart(&mut self) {
        self.broker = None;
        let mut java = Process::command("java");
        java.args(JAVA_OPTIONS).args(["-cp", &class_path(), "Broker.java"]).current_dir(&self.folder);
        java.args([&self.openwire_port.to_string(), &self.stomp_port.to_string(), USER, PASSWORD]);
        let broker = self.broker.insert(Process::start(&mut java, &self.folder.path().join("broker.log")));
        broker.wait_for_log("The broker is ready").await;
    }

    /// The keys of a listener's rule, to which a test adds `queue` or `topic`.
    pub fn rule(&self) -> Value {
        rule_keys("stomp", self.stomp_port)
    }

    /// Returns once `copies` are in the store. `to` is `queue://NAME` or `topic://NAME`.
    pub async fn send(&self, to: &str, message: Jms, copies: u32) {
        let mut sender = self.sender.lock().await;
        let order = format!("{to} {copies} {}\n", message.0.join(" "));
        let _ = sender.stdin.as_mut().unwrap().write_all(order.as_bytes()).await;
        let mut answer = String::new();
        BufReader::new(sender.stdout.as_mut().unwrap()).read_line(&mut answer).await.unwrap();
        let log = || std::fs::read_to_string(self.folder.path().join("sender.log")).unwrap();
        assert!(answer.trim() == "sent", "the JMS sender failed: {answer}\n{}", log());
    }
}

fn class_path() -> String {
    std::env::var("TEST_ACTIVEMQ_CLASSPATH")
        .expect("TEST_ACTIVEMQ_CLASSPATH is not set: run scripts/test rust")
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
