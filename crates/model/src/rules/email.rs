//! The `email` table of an activity's rule.

use serde::{Deserialize, Serialize};

use super::SecretName;

/// The addresses, the subject and the bodies are templates over the payload.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EmailRule {
    /// `smtp://HOST` for STARTTLS, `smtps://HOST` for TLS, or `smtp://HOST?tls=off`.
    pub server: String,
    /// The authority, in PEM, that is trusted in place of the system's.
    pub ca_certificate: Option<String>,
    pub user: Option<String>,
    pub password: Option<SecretName>,
    pub from: String,
    pub to: Addresses,
    pub cc: Option<Addresses>,
    pub reply_to: Option<Addresses>,
    pub subject: String,
    pub text: Option<String>,
    pub html: Option<String>,
}

/// Each template gives one address at most, so the rule alone bounds the number of recipients.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "give an address or a list of addresses")]
pub enum Addresses {
    One(String),
    Several(Vec<String>),
}

impl Addresses {
    pub fn as_slice(&self) -> &[String] {
        match self {
            Self::One(address) => std::slice::from_ref(address),
            Self::Several(addresses) => addresses,
        }
    }
}
