//! Mailboxes and brokers, behind one way of reading: take a batch, and acknowledge it once it is safe.
//! It knows nothing of the database.

mod arrival;
mod broker;
mod mail;
mod wire;

use backroom_model::{ListenerKind, ListenerRule, Result, SecretName};

pub use arrival::{Arrival, Attachment, Batch, Content, Sameness};

/// What a source needs in order to connect.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    /// Unique to this listener in this installation, and the same on every node: `backroom-INSTALLATION-NAME`.
    pub client_id: &'a str,
    pub name: &'a str,
    pub rule: &'a ListenerRule,
    pub secret: &'a (dyn Fn(&SecretName) -> Result<String> + Sync),
}

/// An open connection. After any error it is dropped, and dropping it at any moment loses nothing.
pub enum Source {
    Mailbox(Box<mail::Mailbox>),
    Broker(Box<broker::Broker>),
}

impl Source {
    /// `position` is that of the last batch that was committed.
    pub async fn connect(settings: Settings<'_>, position: Option<&str>) -> Result<Self> {
        Ok(match settings.rule.kind {
            ListenerKind::Email => Self::Mailbox(Box::new(mail::Mailbox::connect(settings, position).await?)),
            _ => Self::Broker(Box::new(broker::Broker::connect(settings).await?)),
        })
    }

    /// Waits for something to arrive. It fails when the server has gone silent.
    pub async fn next(&mut self) -> Result<Batch> {
        match self {
            Self::Mailbox(mailbox) => mailbox.next().await,
            Self::Broker(broker) => broker.next().await,
        }
    }

    /// Tells the server that the last batch has been committed.
    pub async fn acknowledge(&mut self) -> Result<()> {
        match self {
            Self::Mailbox(mailbox) => mailbox.acknowledge().await,
            Self::Broker(broker) => broker.acknowledge().await,
        }
    }
}

/// Connects and signs in, takes nothing, and says what it found. The listener may be running meanwhile.
pub async fn test(settings: Settings<'_>) -> Result<String> {
    match settings.rule.kind {
        ListenerKind::Email => mail::test(settings).await,
        _ => broker::test(settings).await,
    }
}

/// Reads what was set aside again, perhaps after an edit. A bounce is taken, as an operator has asked for it.
pub fn read_mended(kind: ListenerKind, kept: &[u8]) -> Result<Content, String> {
    match kind {
        ListenerKind::Email => mail::read_mended(kept),
        _ => broker::read_mended(kept),
    }
}
