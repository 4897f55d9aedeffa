//! The one session and its one link: what is asked of the broker, and whether it agreed.

use backroom_model::{Error, Result};
use fe2o3_amqp_types::definitions::{Handle, ReceiverSettleMode, Role, SenderSettleMode};
use fe2o3_amqp_types::messaging::{
    self, DistributionMode, Modified, Outcome, Source, TerminusDurability, TerminusExpiryPolicy,
};
use fe2o3_amqp_types::performatives::{Attach, Begin, Performative};
use fe2o3_amqp_types::primitives::{Symbol, Value};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_amqp::described::Described;
use serde_amqp::descriptor::Descriptor;

use super::connection::Connection;
use super::frames::Layer;
use crate::broker::target::Target;

pub(super) const HANDLE: Handle = Handle(0);
/// The link's credit and the socket hold the broker back, so the session need not.
pub(super) const WINDOW: u32 = i32::MAX as u32;
const SELECTOR: &str = "jms-selector";
/// `apache.org:selector-filter:string`
const SELECTOR_CODE: u64 = 0x0000_468c_0000_0004;
const OUTCOMES: [&str; 4] =
    ["amqp:accepted:list", "amqp:rejected:list", "amqp:released:list", "amqp:modified:list"];
const UNFIT_FOR_ADDRESS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Nothing comes over it until it is given credit.
pub(super) struct Link {
    pub address: String,
    pub next_transfer: u32,
    pub deliveries: u32,
}

/// With [`DistributionMode::Copy`] the link only browses.
pub(super) async fn attach(
    connection: &mut Connection,
    target: &Target,
    mode: Option<DistributionMode>,
) -> Result<Link> {
    let address = address(connection, target)?;
    let begin = Begin {
        remote_channel: None,
        next_outgoing_id: 0,
        incoming_window: WINDOW,
        outgoing_window: WINDOW,
        handle_max: Handle::default(),
        offered_capabilities: None,
        desired_capabilities: None,
        properties: None,
    };
    let attach = Attach {
        // A durable subscription is known by this name. IBM MQ expects it to be the destination's.
        name: target.subscription.as_ref().unwrap_or(&target.name).clone(),
        handle: HANDLE,
        role: Role::Receiver,
        snd_settle_mode: SenderSettleMode::Unsettled,
        rcv_settle_mode: ReceiverSettleMode::First,
        source: Some(Box::new(source(target, &address, mode))),
        target: Some(Box::new(messaging::Target::default().into())),
        unsettled: None,
        incomplete_unsettled: false,
        initial_delivery_count: None,
        // A limit would end the link at the first large message, each time.
        max_message_size: None,
        offered_capabilities: None,
        desired_capabilities: None,
        properties: None,
    };
    let (product, frames) = (connection.product(), &mut connection.frames);
    frames.send(Layer::Amqp, &begin).await?;
    let pick = |frame| if let Performative::Begin(reply) = frame { Some(reply) } else { None };
    let begun = frames.expect("open the connection", pick).await?;
    frames.send(Layer::Amqp, &attach).await?;
    // A refusal is a reply with no source, and then a detach that gives the reason.
    let pick = |frame| match frame {
        Performative::Attach(Attach {
            source: Some(source),
            snd_settle_mode,
            initial_delivery_count,
            ..
        }) => Some((source, snd_settle_mode, initial_delivery_count.unwrap_or(0))),
        _ => None,
    };
    let (granted, settling, deliveries) = frames.expect(&format!("read {}", target.name), pick).await?;
    let filters = granted.filter.is_some_and(|filters| filters.contains_key(&Symbol::from(SELECTOR)));
    if target.selector().is_some() && !filters {
        return Err(target.ignored_selector(&product));
    }
    if target.is_topic() && granted.durable == TerminusDurability::None {
        return Err(Error::invalid(format!(
            "{product} would not keep the subscription to {}: use a queue",
            target.name
        )));
    }
    if settling == SenderSettleMode::Settled {
        return Err(Error::invalid(format!(
            "{product} would forget messages before they are safe: use another queue"
        )));
    }
    Ok(Link { address, next_transfer: begun.next_outgoing_id, deliveries })
}

pub(super) fn address(connection: &Connection, target: &Target) -> Result<String> {
    let name = &target.name;
    match (connection.is_rabbitmq(), target.is_topic()) {
        (true, true) => Err(Error::invalid(
            "RabbitMQ has no durable subscriptions over AMQP 1.0: bind a queue to the exchange, and name it in queue",
        )),
        (true, false) if name.starts_with('/') => Ok(name.clone()),
        (true, false) => Ok(format!("/queues/{}", utf8_percent_encode(name, UNFIT_FOR_ADDRESS))),
        (false, is_topic) => {
            // ActiveMQ Classic announces these.
            let prefix = connection.property(if is_topic { "topic-prefix" } else { "queue-prefix" });
            Ok(format!("{}{name}", prefix.filter(|prefix| !name.starts_with(prefix)).unwrap_or_default()))
        }
    }
}

fn source(target: &Target, address: &str, mode: Option<DistributionMode>) -> Source {
    // Without `queue`, IBM MQ takes the name for a topic.
    let capability = Symbol::from(if target.is_topic() { "topic" } else { "queue" });
    // What is unsettled when the connection ends comes again, and is marked as a redelivery.
    let again = Modified { delivery_failed: Some(true), undeliverable_here: None, message_annotations: None };
    let mut source = Source::builder()
        .address(address)
        .capabilities(vec![capability])
        .outcomes(OUTCOMES.map(Symbol::from).to_vec())
        .default_outcome(Outcome::Modified(again))
        .build();
    source.distribution_mode = mode;
    if target.is_topic() {
        source.durable = TerminusDurability::UnsettledState;
        source.expiry_policy = TerminusExpiryPolicy::Never;
        source.distribution_mode = Some(DistributionMode::Copy);
    }
    if let Some(selector) = target.selector() {
        let filter = Described { descriptor: Descriptor::Code(SELECTOR_CODE), value: Value::from(selector) };
        source.filter.get_or_insert_default().insert(SELECTOR.into(), Value::Described(Box::new(filter)));
    }
    source
}
