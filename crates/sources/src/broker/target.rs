//! What a rule asks of a broker, checked, and with its password looked up.

use backroom_model::{Error, ListenerKind, ListenerRule, Protocol, Result, ServerAddress};
use percent_encoding::percent_decode_str;

use crate::Settings;
use crate::wire::{address_of, trouble};

pub(super) struct Target {
    pub address: ServerAddress,
    pub rule: ListenerRule,
    pub client_id: String,
    pub login: Option<Login>,
    /// The queue or the topic.
    pub name: String,
    /// Only a topic has one.
    pub subscription: Option<String>,
}

pub(super) struct Login {
    pub user: String,
    pub password: String,
}

impl Target {
    pub fn new(Settings { client_id, name, rule, secret }: Settings<'_>) -> Result<Self> {
        let address = address_of(rule)?;
        match (rule.kind, address.protocol) {
            (_, Protocol::Amqp) | (ListenerKind::Jms, Protocol::Stomp) => {}
            (ListenerKind::Jms, _) => return Err(Error::invalid("server must be amqps://… or stomps://…")),
            _ => {
                return Err(Error::invalid("IBM MQ is read over its AMQP channel: server must be amqps://…"));
            }
        }
        let (name, subscription) = match (&rule.queue, &rule.topic) {
            (Some(queue), None) => (queue, None),
            (None, Some(topic)) => (topic, Some(rule.subscription.as_deref().unwrap_or(name).to_owned())),
            _ => return Err(Error::invalid("a broker's listener needs either a queue or a topic")),
        };
        let login = match (&rule.user, rule.password.as_ref().map(secret).transpose()?) {
            (Some(user), password) => {
                Some(Login { user: user.clone(), password: password.unwrap_or_default() })
            }
            (None, Some(_)) => return Err(Error::invalid("the rule has a password and no user: add user")),
            (None, None) => None,
        };
        Ok(Self {
            address,
            rule: rule.clone(),
            client_id: client_id.to_owned(),
            login,
            name: name.clone(),
            subscription,
        })
    }

    pub fn is_topic(&self) -> bool {
        self.subscription.is_some()
    }

    pub fn selector(&self) -> Option<&str> {
        self.rule.selector.as_deref().filter(|selector| !selector.trim().is_empty())
    }

    pub fn virtual_host(&self) -> Option<String> {
        let name = self.address.virtual_host.as_deref()?;
        Some(percent_decode_str(name).decode_utf8_lossy().into_owned())
    }

    pub fn password(&self) -> &str {
        self.login.as_ref().map_or("", |login| &login.password)
    }

    pub fn ignored_selector(&self, product: &str) -> Error {
        Error::invalid(format!(
            "{product} would ignore the selector on {}: remove selector, and route the wanted messages to a queue of their own",
            self.name
        ))
    }
}

/// An error in the broker's own words, which may quote what it was sent.
pub(super) fn refusal(doing: &str, words: &str, password: &str) -> Error {
    let words = if password.is_empty() { words.to_owned() } else { words.replace(password, "[secret]") };
    trouble(format!("cannot {doing}: the broker says: {}", one_line(&words, 400)))
}

pub(super) fn one_line(text: &str, length: usize) -> String {
    text.trim().chars().take(length).map(|letter| if letter.is_control() { ' ' } else { letter }).collect()
}
