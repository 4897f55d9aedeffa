//! RabbitMQ with durable queues, over AMQP 1.0 and STOMP.

use fe2o3_amqp::types::messaging::{Header, Message, Properties, SerializableBody};
use fe2o3_amqp::types::primitives::Binary;
use fe2o3_amqp::{Connection, Sender, Session};
use serde_json::Value;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::process::{Process, free_ports};
use crate::{PASSWORD, USER, rule_keys};

pub struct RabbitMq {
    broker: Option<Process>,
    /// Erlang's name server, which the broker would otherwise start and leave running.
    _epmd: Process,
    amqp_port: u16,
    stomp_port: u16,
    epmd_port: u16,
    erlang_port: u16,
    folder: TempDir,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ids {
    With,
    Without,
}

impl RabbitMq {
    pub async fn start() -> Self {
        let folder = TempDir::with_prefix("backroom-rabbitmq-").unwrap();
        let [amqp_port, stomp_port, epmd_port, erlang_port] = free_ports();
        let settings = format!(
            "listeners.tcp.1 = 127.0.0.1:{amqp_port}\nstomp.listeners.tcp.1 = 127.0.0.1:{stomp_port}\n\
             default_user = {USER}\ndefault_pass = {PASSWORD}\nanonymous_login_user = none\n\
             distribution.listener.interface = 127.0.0.1\nlog.console = true\nlog.file = false\n"
        );
        std::fs::write(folder.path().join("rabbitmq.conf"), settings).unwrap();
        std::fs::write(folder.path().join("enabled_plugins"), "[rabbitmq_stomp].").unwrap();
        let mut epmd = Process::command("epmd");
        epmd.args(["-d", "-address", "127.0.0.1", "-port", &epmd_port.to_string()]).env("PATH", path());
        let mut epmd = Process::start(&mut epmd, &folder.path().join("epmd.log"));
        epmd.wait_for_log("epmd running").await;
        let mut rig =
            Self { broker: None, _epmd: epmd, amqp_port, stomp_port, epmd_port, erlang_port, folder };
        rig.restart().await;
        rig
    }

    /// Stops the broker in good order, and starts it on the same ports and store.
    pub async fn restart(&mut self) {
        if let Some(broker) = self.broker.take() {
            broker.stop().await;
        }
        let file = |name| self.folder.path().join(name);
        let mut server = Process::command("rabbitmq-server");
        server
            .current_dir(&self.folder)
            .env("PATH", path())
            .env("HOME", self.folder.path())
            .env("ERL_EPMD_PORT", self.epmd_port.to_string())
            .env("ERL_EPMD_ADDRESS", "127.0.0.1")
            // Schedulers that spin would starve the other tests.
            .env("ERL_FLAGS", "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1} +sbwt none +sbwtdcpu none +sbwtdio none")
            .env("RABBITMQ_NODENAME", "backroom@localhost")
            .env("RABBITMQ_DIST_PORT", self.erlang_port.to_string())
            .env("RABBITMQ_CONF_ENV_FILE", file("none"))
            .env("RABBITMQ_ADVANCED_CONFIG_FILE", file("none.config"))
            .env("RABBITMQ_CONFIG_FILE", file("rabbitmq.conf"))
            .env("RABBITMQ_ENABLED_PLUGINS_FILE", file("enabled_plugins"))
            .env("RABBITMQ_MNESIA_BASE", file("data"))
            .env("RABBITMQ_LOG_BASE", file("logs"));
        let broker = self.broker.insert(Process::start(&mut server, &file("broker.log")));
        broker.wait_for_log("Server startup complete").await;
    }

    /// The keys of a listener's rule, over AMQP 1.0, to which a test adds `queue`.
    pub fn rule(&self) -> Value {
        rule_keys("amqp", self.amqp_port)
    }

    pub fn stomp_rule(&self) -> Value {
        rule_keys("stomp", self.stomp_port)
    }

    /// Makes a durable classic queue, as a STOMP subscription does.
    pub async fn declare(&self, queue: &str) {
        let mut wire = BufReader::new(TcpStream::connect(("127.0.0.1", self.stomp_port)).await.unwrap());
        for (frame, expected) in [
            (format!("CONNECT\naccept-version:1.2\nlogin:{USER}\npasscode:{PASSWORD}\n\n\0"), "CONNECTED"),
            (format!("SUBSCRIBE\nid:1\nack:client\ndestination:/queue/{queue}\nreceipt:1\n\n\0"), "RECEIPT"),
            ("UNSUBSCRIBE\nid:1\nreceipt:2\n\n\0".to_owned(), "RECEIPT"),
        ] {
            wire.write_all(frame.as_bytes()).await.unwrap();
            let mut answer = Vec::new();
            wire.read_until(0, &mut answer).await.unwrap();
            let answer = String::from_utf8_lossy(&answer);
            assert!(answer.trim_start().starts_with(expected), "cannot declare {queue}: {answer}");
        }
    }

    /// Sends each text as a persistent message, to a queue that was declared. Ids are `QUEUE-0` and on.
    pub async fn send_texts(&self, queue: &str, ids: Ids, texts: impl IntoIterator<Item = String>) {
        let messages = texts.into_iter().enumerate().map(|(number, text)| {
            let id = (ids == Ids::With).then(|| format!("{queue}-{number}").into());
            let properties = Properties { message_id: id, ..Properties::default() };
            Message::builder().properties(properties).data(Binary::from(text)).build()
        });
        self.send(queue, messages.collect()).await;
    }

    /// Returns once the broker has stored them all.
    pub async fn send<B: SerializableBody>(&self, queue: &str, messages: Vec<Message<B>>) {
        let url = format!("amqp://{USER}:{PASSWORD}@127.0.0.1:{}", self.amqp_port);
        let mut connection = Connection::open("sender", url.as_str()).await.unwrap();
        let mut session = Session::begin(&mut connection).await.unwrap();
        let mut sender = Sender::attach(&mut session, "sender", format!("/queues/{queue}")).await.unwrap();
        let mut outcomes = Vec::new();
        for mut message in messages {
            message.header.get_or_insert_with(Header::default).durable = true;
            outcomes.push(sender.send_batchable(message).await.unwrap());
        }
        for outcome in outcomes {
            assert!(outcome.await.unwrap().is_accepted());
        }
        let _ = sender.close().await;
        let _ = session.end().await;
        let _ = connection.close().await;
    }
}

/// The broker's folder holds many other programs, so only the broker has it on its PATH.
fn path() -> String {
    let path = std::env::var("PATH").unwrap_or_default();
    std::env::var("TEST_RABBITMQ_BIN").map_or(path.clone(), |folder| format!("{folder}:{path}"))
}
