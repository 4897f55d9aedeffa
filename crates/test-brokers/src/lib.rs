//! Real brokers for tests: on loopback, on free ports, in a temporary folder, and stopped on drop.
//! `scripts/test` installs them. Anything that goes wrong is a panic that shows the broker's log.

mod activemq;
mod process;
mod rabbitmq;

pub use activemq::{ActiveMq, Jms};
pub use rabbitmq::{Ids, RabbitMq};

/// Both brokers let this user in, and nobody without a password.
pub const USER: &str = "backroom";
pub const PASSWORD: &str = "open-sesame-4711";
/// The name under which the rule keys expect to find [`PASSWORD`].
pub const SECRET: &str = "BACKROOM_SECRET_BROKER";

fn rule_keys(scheme: &str, port: u16) -> serde_json::Value {
    let server = format!("{scheme}://127.0.0.1:{port}");
    serde_json::json!({"kind": "jms", "server": server, "user": USER, "password": SECRET})
}
