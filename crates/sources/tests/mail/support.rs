//! A stand-in for the intake.

use std::time::Duration;

use backroom_model::{ListenerRule, Result, SecretName};
use backroom_sources::{Arrival, Batch, Settings, Source};
use backroom_test_mail::{Dovecot, PASSWORD, PASSWORD_SECRET};
use serde_json::Value;

pub struct Listener {
    pub rule: ListenerRule,
    pub password: String,
}

impl Listener {
    pub fn of(dovecot: &Dovecot, more_keys: Value) -> Self {
        Self::new(dovecot.rule_keys(), more_keys)
    }

    /// Unless a test says otherwise, the poll comes too late to hide a missed announcement.
    pub fn new(mut keys: Value, more_keys: Value) -> Self {
        keys["poll"] = "1h".into();
        keys.as_object_mut().unwrap().extend(more_keys.as_object().unwrap().clone());
        Self { rule: serde_json::from_value(keys).unwrap(), password: PASSWORD.to_owned() }
    }

    pub async fn connect(&self, position: Option<&str>) -> Source {
        let secret = |name: &SecretName| Ok(self.secret(name));
        sendable(Source::connect(self.settings(&secret), position)).await.unwrap()
    }

    pub async fn test(&self) -> Result<String> {
        let secret = |name: &SecretName| Ok(self.secret(name));
        sendable(backroom_sources::test(self.settings(&secret))).await
    }

    pub async fn refusal(&self) -> String {
        self.test().await.unwrap_err().message
    }

    fn settings<'a>(&'a self, secret: &'a (dyn Fn(&SecretName) -> Result<String> + Sync)) -> Settings<'a> {
        Settings { client_id: "backroom-test-orders", name: "orders", rule: &self.rule, secret }
    }

    fn secret(&self, name: &SecretName) -> String {
        match name.as_str() {
            PASSWORD_SECRET => self.password.clone(),
            other => other.replace("BACKROOM_SECRET_", "hush-"),
        }
    }
}

/// Also turns a hang into a failure.
pub async fn sendable<T>(future: impl Future<Output = T> + Send) -> T {
    tokio::time::timeout(Duration::from_secs(120), future).await.expect("it hangs")
}

pub async fn next(source: &mut Source) -> Batch {
    sendable(source.next()).await.unwrap()
}

/// Takes and acknowledges `count` arrivals, and goes on to the empty batch, whose position it returns.
pub async fn take(source: &mut Source, count: usize) -> (Vec<Arrival>, String) {
    let mut arrivals = Vec::new();
    loop {
        let batch = next(source).await;
        sendable(source.acknowledge()).await.unwrap();
        if batch.arrivals.is_empty() && arrivals.len() >= count {
            assert_eq!(arrivals.len(), count);
            return (arrivals, batch.position.unwrap());
        }
        arrivals.extend(batch.arrivals);
    }
}

pub fn payload(arrival: &Arrival) -> Value {
    serde_json::from_str(&arrival.content.as_ref().unwrap().payload).unwrap()
}

/// The numbers of mails that `backroom_test_mail::mail` made.
pub fn numbers(arrivals: &[Arrival]) -> Vec<usize> {
    let taken = arrivals.iter().filter(|arrival| arrival.content.is_ok());
    taken.map(|arrival| arrival.title.rsplit(' ').next().unwrap().parse().unwrap()).collect()
}
