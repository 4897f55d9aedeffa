//! A MESSAGE frame as a message: which of its headers are the broker's, and which the sender's.

use serde_json::Map;

use super::dialect::Dialect;
use super::frame::Frame;
use super::map;
use crate::broker::body::Body;
use crate::broker::message::{Headers, Message, digest, time_of};

const NO_BODY: &str = "the body never reached Backroom: over STOMP an ObjectMessage, a StreamMessage, a MapMessage \
    that the broker does not convert and an empty text all come without one. ActiveMQ keeps it in its dead-letter queue. Have it sent again, as text or bytes";

/// A BytesMessage that is truly empty has a length.
pub(super) fn has_no_body(frame: &Frame) -> bool {
    frame.body.is_empty() && frame.header("content-length").is_none()
}

pub(super) fn message(frame: Frame, dialect: Dialect) -> Message {
    let is_rabbit = dialect == Dialect::RabbitMq;
    let is_missing = !is_rabbit && has_no_body(&frame);
    let may_be_a_map = frame.header("transformation") == Some(map::TRANSFORMATION);
    let mut headers = Headers::default();
    let mut properties = Map::new();
    let mut is_redelivered = false;
    // Backwards, so that the first of a repeated header wins.
    for (name, value) in frame.headers.into_iter().rev() {
        match name.as_str() {
            // RabbitMQ's `message-id` is new at each delivery.
            "message-id" if !is_rabbit => headers.message_id = Some(value),
            "amqp-message-id" if is_rabbit => headers.message_id = Some(value),
            "correlation-id" => headers.correlation_id = Some(value),
            "reply-to" => headers.reply_to = Some(value),
            "type" => headers.r#type = Some(value),
            "timestamp" => {
                let time = value.parse::<i64>().ok().filter(|time| *time != 0);
                headers.timestamp =
                    time.and_then(|time| time_of(time.checked_mul(if is_rabbit { 1000 } else { 1 })?));
            }
            "priority" => headers.priority = value.parse().ok(),
            "destination" => headers.destination = Some(value),
            "content-type" => headers.content_type = Some(value),
            "redelivered" => is_redelivered = value == "true",
            "ack" | "subscription" | "message-id" | "content-length" | "expires" | "persistent"
            | "transformation" => {}
            _ => _ = properties.insert(name, value.into()),
        }
    }
    headers.message_id.take_if(|id| id.is_empty());
    let digest = digest(headers.message_id.as_deref(), &frame.body);
    let body = if frame.is_cut_off {
        Body::cut_off(frame.body)
    } else if is_missing {
        Body::unreadable(NO_BODY, [])
    } else if let Some(entries) = may_be_a_map.then(|| map::read(&frame.body)).flatten() {
        Body::from_value(&entries)
    } else {
        Body::from_bytes(frame.body, headers.content_type.as_deref())
    };
    Message { headers, properties, body, digest, is_redelivered }
}
