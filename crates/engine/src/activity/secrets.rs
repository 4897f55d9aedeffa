//! The values behind the secret names in rules.

use std::collections::HashMap;

use backroom_model::{RuleValue, SecretName};

use super::{Attempt, Failure};

#[derive(Clone, Default)]
pub(crate) struct Secrets(HashMap<String, String>);

impl Secrets {
    pub fn insert(&mut self, name: String, value: String) {
        self.0.insert(name, value);
    }

    /// The value that the program gave, or else the environment's.
    pub fn get(&self, name: &SecretName) -> Result<String, Failure> {
        let name = name.as_str();
        let value = self.0.get(name).cloned().or_else(|| std::env::var(name).ok()).unwrap_or_default();
        // A secret that was read from a file often ends in a newline.
        match value.trim() {
            "" => Err(Failure::new(format!("the secret {name} is not set in this node's environment"))),
            value => Ok(value.to_owned()),
        }
    }
}

/// A header's or a variable's text. A secret in it is added to `secrets`.
pub(super) fn resolve(
    value: &RuleValue,
    attempt: &Attempt,
    secrets: &mut Vec<String>,
) -> Result<String, Failure> {
    Ok(match value {
        RuleValue::Text(text) => text.clone(),
        RuleValue::Setting { setting } => {
            let value: serde_json::Value =
                attempt.setting(setting).map_err(|error| Failure::new(error.message))?;
            value.as_str().map_or_else(|| value.to_string(), str::to_owned)
        }
        RuleValue::Secret { secret, prefix } => {
            let secret = attempt.resources.secrets.get(secret)?;
            // Output is read a line at a time, so each line of a key file is a secret too.
            secrets.extend(
                secret.lines().filter(|line| line.len() >= 8 && line.len() < secret.len()).map(str::to_owned),
            );
            secrets.push(secret.clone());
            format!("{prefix}{secret}")
        }
    })
}

/// Takes secrets out of the start of a reply, as they stand and as JSON or a URL would escape them.
pub(super) fn redact(mut text: String, secrets: &[String]) -> String {
    for secret in secrets {
        let json = serde_json::Value::from(secret.as_str()).to_string();
        let json = &json[1..json.len() - 1];
        let url: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        for form in [secret, json, &json.replace('/', "\\/"), &url] {
            text = text.replace(form, "[secret]");
        }
    }
    text
}
