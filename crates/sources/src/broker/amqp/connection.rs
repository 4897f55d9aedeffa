//! An AMQP connection: signing in, and opening the virtual host.

use std::time::Duration;

use backroom_model::{Error, ListenerKind, Result};
use fe2o3_amqp_types::performatives::{ChannelMax, Close, MaxFrameSize, Open, Performative};
use fe2o3_amqp_types::primitives::{Symbol, Value};
use fe2o3_amqp_types::sasl::{SaslCode, SaslInit, SaslMechanisms, SaslOutcome};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::frames::{EMPTY_FRAME, Frames, Layer, MAX_FRAME};
use crate::broker::Wait;
use crate::broker::line::BEAT;
use crate::broker::target::{Target, one_line};
use crate::wire::trouble;

/// IBM MQ takes only letters, digits and `%/._` in a client's id.
const UNFIT_FOR_MQ: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'_');

pub(super) struct Connection {
    pub frames: Frames,
    reply: Open,
}

impl Connection {
    pub async fn open(target: &Target) -> Result<Self> {
        let Some(name) = target.virtual_host() else {
            return Self::open_host(sign_in(target).await?, target, target.address.host.clone()).await;
        };
        // RabbitMQ wants a prefix, and without it quietly opens its default. Others want none, and
        // a broker says which it is only in its reply.
        let prefixed = Self::open_host(sign_in(target).await?, target, format!("vhost:{name}")).await;
        let refusal = match prefixed {
            Ok(connection) if connection.is_rabbitmq() => return Ok(connection),
            Ok(connection) => {
                connection.close().await;
                None
            }
            Err(error) => Some(error),
        };
        match (Self::open_host(sign_in(target).await?, target, name).await, refusal) {
            (Ok(connection), _) if !connection.is_rabbitmq() => Ok(connection),
            (_, Some(refusal)) => Err(refusal),
            (opened, None) => opened,
        }
    }

    async fn open_host(mut frames: Frames, target: &Target, host: String) -> Result<Self> {
        let container_id = match target.rule.kind {
            ListenerKind::Mq => utf8_percent_encode(&target.client_id, UNFIT_FOR_MQ).to_string(),
            _ => target.client_id.clone(),
        };
        let open = Open {
            container_id,
            hostname: Some(host),
            max_frame_size: MaxFrameSize(MAX_FRAME),
            channel_max: ChannelMax::default(),
            idle_time_out: Some(BEAT.as_millis() as u32),
            outgoing_locales: None,
            incoming_locales: None,
            offered_capabilities: None,
            desired_capabilities: None,
            properties: None,
        };
        frames.greet(Layer::Amqp).await?;
        frames.send(Layer::Amqp, &open).await?;
        let pick = |frame| if let Performative::Open(reply) = frame { Some(reply) } else { None };
        let reply = frames.expect("open the connection", pick).await?;
        let patience = reply.idle_time_out.filter(|time| *time > 0);
        frames.line.beat(EMPTY_FRAME, patience.map_or(BEAT, |time| Duration::from_millis(time.into()) / 2));
        Ok(Self { frames, reply })
    }

    pub fn property(&self, name: &str) -> Option<&str> {
        match self.reply.properties.as_ref()?.get(&Symbol::from(name))? {
            Value::String(text) => Some(text),
            Value::Symbol(text) => Some(text.as_str()),
            _ => None,
        }
    }

    pub fn is_rabbitmq(&self) -> bool {
        self.property("product") == Some("RabbitMQ")
    }

    pub fn product(&self) -> String {
        match self.property("product") {
            Some(product) => {
                one_line(&format!("{product} {}", self.property("version").unwrap_or_default()), 60)
            }
            None => "the broker".to_owned(),
        }
    }

    pub async fn close(mut self) {
        // The broker's own `close` ends the wait, as an error that is of no interest.
        if self.frames.send(Layer::Amqp, &Close { error: None }).await.is_ok() {
            let _ = self.frames.expect("close", |_| None::<()>).await;
        }
    }
}

async fn sign_in(target: &Target) -> Result<Frames> {
    let (mechanism, response) = match &target.login {
        Some(login) => ("PLAIN", format!("\0{}\0{}", login.user, login.password)),
        None => ("ANONYMOUS", String::new()),
    };
    let mut frames = Frames::connect(target).await?;
    frames.greet(Layer::Sasl).await?;
    let offer = frames.read::<SaslMechanisms>(Wait::Yes).await?;
    if !offer.is_some_and(|(offer, _)| {
        offer.sasl_server_mechanisms.0.iter().any(|name| name.as_str() == mechanism)
    }) {
        return Err(Error::invalid(match target.login {
            Some(_) => {
                "the broker takes no password here: enable SASL PLAIN on it, or remove user and password"
            }
            None => "the broker lets nobody in without a name: add user and password",
        }));
    }
    let init = SaslInit {
        mechanism: mechanism.into(),
        initial_response: Some(response.into_bytes().into()),
        hostname: None,
    };
    frames.send(Layer::Sasl, &init).await?;
    match frames.read::<SaslOutcome>(Wait::Yes).await.map_err(|error| error.at("cannot sign in"))? {
        Some((SaslOutcome { code: SaslCode::Ok, .. }, _)) => Ok(frames),
        Some((SaslOutcome { code: SaslCode::Auth, .. }, _)) => {
            Err(trouble("cannot sign in: check user and password"))
        }
        _ => Err(trouble("cannot sign in: the broker has a fault of its own, which its log may show")),
    }
}
