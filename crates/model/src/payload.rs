//! JSON that is kept as text, so that no number is ever rounded.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{Error, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Payload(Box<RawValue>);

impl Payload {
    pub fn new(value: &impl Serialize) -> Result<Self> {
        serde_json::value::to_raw_value(value)
            .map(Self)
            .map_err(|cause| Error::invalid(format!("the payload cannot be written as JSON: {cause}")))
    }

    /// JSON if it is that, and otherwise text, so that `30s` needs no quotes.
    pub fn json_or_text(text: &str) -> Result<Self> {
        // What starts as an object or a list was meant as one.
        text.parse().or_else(|error| if text.starts_with(['{', '[']) { Err(error) } else { Self::new(&text) })
    }

    pub fn as_str(&self) -> &str {
        self.0.get()
    }
}

impl FromStr for Payload {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        serde_json::from_str(text).map_err(|cause| Error::invalid(format!("this is not valid JSON: {cause}")))
    }
}

impl PartialEq for Payload {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}
