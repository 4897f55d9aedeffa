//! The rule of an activity.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{EmailRule, Span};

/// Exactly one of the kinds of activity is set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ActivityRule {
    pub description: Option<String>,
    pub group: Option<String>,
    /// A statement in which `$1`, if it is used, is the payload as `jsonb`.
    pub sql: Option<String>,
    /// The URL that the payload is posted to.
    pub http: Option<String>,
    pub email: Option<Box<EmailRule>>,
    /// True for a function that a program registers under this name.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub rust: bool,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, RuleValue>,
    /// The secret that signs the body of an HTTP request.
    pub sign_with: Option<SecretName>,
    /// A program and its arguments. The database only ever holds an empty list, which stands for
    /// the command that a node has under this name in a rules file of its own.
    pub command: Option<Vec<String>>,
    pub directory: Option<std::path::PathBuf>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, RuleValue>,
    /// Whether an item of the standard processor may name it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub allow_by_name: bool,
    /// How long an attempt may take. The default is 15 minutes.
    pub timeout: Option<Span>,
    /// A name that one attempt in the cluster holds at a time.
    pub lock: Option<String>,
}

/// The value of a header or of an environment variable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "a value is text, { setting = \"NAME\" }, or { secret = \"BACKROOM_SECRET_NAME\" } with an optional prefix"
)]
pub enum RuleValue {
    Text(String),
    Setting {
        setting: String,
    },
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
