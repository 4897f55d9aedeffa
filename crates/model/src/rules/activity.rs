//! The rule of an activity.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Span;

/// Exactly one of `sql`, `http` and `rust` is set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ActivityRule {
    pub description: Option<String>,
    pub group: Option<String>,
    /// A statement in which `$1`, if it is used, is the payload as `jsonb`.
    pub sql: Option<String>,
    /// The URL that the payload is posted to.
    pub http: Option<String>,
    /// True for a function that a program registers under this name.
    pub rust: bool,
    pub headers: BTreeMap<String, HeaderValue>,
    /// The secret that signs the body of an HTTP request.
    pub sign_with: Option<SecretName>,
    /// How long an HTTP request may take.
    pub timeout: Option<Span>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "a header is text, or { secret = \"BACKROOM_SECRET_NAME\" } with an optional prefix"
)]
pub enum HeaderValue {
    Text(String),
    Secret {
        secret: SecretName,
        #[serde(default)]
        prefix: String,
    },
}

/// The name of an environment variable that holds a secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct SecretName(String);

impl SecretName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for SecretName {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let plain = name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        if plain && name.starts_with("BACKROOM_SECRET_") {
            Ok(Self(name))
        } else {
            // What was given may be the secret itself, so it is not repeated.
            Err("a secret is given as the name of an environment variable that starts with BACKROOM_SECRET_")
        }
    }
}
