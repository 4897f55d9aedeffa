//! A rule, and the intake's part in reading it.

use std::time::Duration;

use backroom_model::{ListenerRule, Result};
use backroom_sources::{Arrival, Settings, Source};
use backroom_test_brokers::PASSWORD;
use serde_json::Value;

pub struct Listener {
    rule: ListenerRule,
    pub password: &'static str,
}

impl Listener {
    pub fn new(mut keys: Value, more: Value) -> Self {
        keys.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        Self { rule: serde_json::from_value(keys).unwrap(), password: PASSWORD }
    }

    pub async fn connect(&self) -> Result<Source> {
        must_be_send(Source::connect(self.settings(&|_| Ok(self.password.to_owned())), None)).await
    }

    /// Waits for the broker to notice that the last connection under this client id has gone.
    pub async fn reconnect(&self) -> Source {
        for _ in 0..500 {
            if let Ok(source) = self.connect().await {
                return source;
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        self.connect().await.unwrap()
    }

    pub async fn refusal(&self) -> String {
        self.connect().await.err().expect("it connected").message
    }

    pub async fn test(&self) -> Result<String> {
        must_be_send(backroom_sources::test(self.settings(&|_| Ok(self.password.to_owned())))).await
    }

    fn settings<'a>(
        &'a self,
        secret: &'a (dyn Fn(&backroom_model::SecretName) -> Result<String> + Sync),
    ) -> Settings<'a> {
        Settings { client_id: "backroom-shop-orders", name: "orders", rule: &self.rule, secret }
    }
}

fn must_be_send<F: Send>(future: F) -> F {
    future
}

/// One batch, which is not acknowledged.
pub async fn next(source: &mut Source) -> Vec<Arrival> {
    let batch = tokio::time::timeout(Duration::from_secs(60), must_be_send(source.next())).await;
    let arrivals = batch.expect("nothing arrived").unwrap().arrivals;
    assert!((1..=1000).contains(&arrivals.len()));
    arrivals
}

pub async fn take(source: &mut Source, count: usize) -> Vec<Arrival> {
    let mut arrivals = Vec::new();
    while arrivals.len() < count {
        arrivals.extend(next(source).await);
        must_be_send(source.acknowledge()).await.unwrap();
    }
    assert_eq!(arrivals.len(), count);
    arrivals
}

pub fn text(arrival: &Arrival) -> &str {
    &arrival.content.as_ref().unwrap().payload
}

pub fn payload(arrival: &Arrival) -> Value {
    serde_json::from_str(text(arrival)).unwrap()
}

pub fn key(arrival: &Arrival) -> Option<&str> {
    arrival.content.as_ref().unwrap().key.as_deref()
}

/// The reason, and what is kept.
pub fn set_aside(arrival: &Arrival) -> (&str, Value) {
    (arrival.content.as_ref().unwrap_err(), serde_json::from_slice(&arrival.kept).unwrap())
}
