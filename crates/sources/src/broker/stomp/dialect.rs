//! What STOMP leaves to each broker: names of destinations, durable subscriptions, selectors and prefetch.

use backroom_model::{Error, Result};

use crate::broker::target::Target;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    ActiveMq,
    Artemis,
    RabbitMq,
    Other,
}

impl Dialect {
    pub fn of(server: &str) -> Self {
        match server.split('/').next().unwrap_or_default() {
            "ActiveMQ" => Self::ActiveMq,
            "RabbitMQ" => Self::RabbitMq,
            name if name.contains("Artemis") => Self::Artemis,
            _ => Self::Other,
        }
    }

    /// A broker ignores the headers that it does not know, and its receipt does not say so.
    pub fn check(self, target: &Target, product: &str) -> Result<()> {
        match (self, target.selector(), target.is_topic()) {
            (Self::RabbitMq, Some(_), _) => Err(target.ignored_selector(product)),
            (Self::Other, Some(_), _) | (Self::Other, _, true) => Err(Error::invalid(format!(
                "{product} is not known to honour a selector or a durable subscription over STOMP: use AMQP, or a plain queue"
            ))),
            _ => Ok(()),
        }
    }

    pub fn destination(self, target: &Target) -> String {
        let name = &target.name;
        match (self, target.is_topic()) {
            // Unlike `/queue/`, this takes the queue as it is, and makes none for a mistyped name.
            (Self::RabbitMq, false) if !name.starts_with('/') || name.starts_with("/queues/") => {
                let name =
                    name.strip_prefix("/queues/").map_or_else(|| name.replace('/', "%2F"), str::to_owned);
                format!("/amq/queue/{name}")
            }
            _ if self == Self::Artemis || name.starts_with('/') => name.clone(),
            (_, true) => format!("/topic/{name}"),
            (_, false) => format!("/queue/{name}"),
        }
    }

    pub fn subscription<'a>(self, target: &'a Target, prefetch: &'a str) -> Vec<(&'a str, &'a str)> {
        let mut headers = match (self, target.subscription.as_deref()) {
            (Self::ActiveMq, None) => vec![("activemq.prefetchSize", prefetch)],
            (Self::ActiveMq, Some(name)) => {
                vec![("activemq.prefetchSize", prefetch), ("activemq.subscriptionName", name)]
            }
            (Self::Artemis, None) => vec![("subscription-type", "ANYCAST")],
            (Self::Artemis, Some(name)) => {
                vec![("subscription-type", "MULTICAST"), ("durable-subscription-name", name)]
            }
            (Self::RabbitMq, None) => vec![("prefetch-count", prefetch)],
            (Self::RabbitMq, Some(name)) => {
                vec![
                    ("prefetch-count", prefetch),
                    ("durable", "true"),
                    ("auto-delete", "false"),
                    ("x-queue-name", name),
                ]
            }
            (Self::Other, _) => Vec::new(),
        };
        headers.extend([("id", "backroom"), ("ack", "client-individual")]);
        headers.extend(target.selector().map(|selector| ("selector", selector)));
        headers
    }
}
