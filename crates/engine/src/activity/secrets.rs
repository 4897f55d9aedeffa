//! The values behind the secret names in rules.

use std::collections::HashMap;

use backroom_model::SecretName;

use super::Failure;

#[derive(Clone, Default)]
pub(crate) struct Secrets(HashMap<String, String>);

impl Secrets {
    pub fn insert(&mut self, name: String, value: String) {
        self.0.insert(name, value);
    }

    /// The value that the program gave, or else the environment's.
    pub(super) fn get(&self, name: &SecretName) -> Result<String, Failure> {
        let name = name.as_str();
        let value = self.0.get(name).cloned().or_else(|| std::env::var(name).ok()).unwrap_or_default();
        // A secret that was read from a file often ends in a newline.
        match value.trim() {
            "" => Err(Failure::new(format!("the secret {name} is not set in this node's environment"))),
            value => Ok(value.to_owned()),
        }
    }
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
