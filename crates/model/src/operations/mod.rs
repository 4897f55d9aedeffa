//! Everything that can be asked of Backroom. REST, the command line and the console all send these.

mod access;
mod items;
mod queue_processors;
mod rules;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use access::*;
pub use items::*;
pub use queue_processors::*;
pub use rules::*;

use crate::Permission;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Get,
    Post,
}

/// How an operation is reached and who may use it.
#[derive(Clone, Copy, Debug)]
pub struct About {
    pub name: &'static str,
    pub permission: Permission,
    pub method: Method,
    /// Under `/api/v1`. Each `{field}` is a field of the request.
    pub path: &'static str,
}

impl About {
    const fn get(name: &'static str, permission: Permission, path: &'static str) -> Self {
        Self { name, permission, method: Method::Get, path }
    }

    const fn post(name: &'static str, permission: Permission, path: &'static str) -> Self {
        Self { name, permission, method: Method::Post, path }
    }

    /// Changes are audited. Reading and queueing are not.
    pub fn is_audited(&self) -> bool {
        self.method == Method::Post && self.permission != Permission::Queue
    }
}

pub trait Operation: Serialize + DeserializeOwned + Send + Sync + 'static {
    type Reply: Serialize + DeserializeOwned + Send + 'static;
    const ABOUT: About;

    /// What a change did, as a sentence for its caller and the audit log. It never holds a secret.
    fn summary(&self, _reply: &Self::Reply) -> String {
        String::new()
    }
}

/// The reply of an operation that was called by name.
#[derive(Clone, Debug, Serialize, serde::Deserialize)]
pub struct Answer {
    pub reply: crate::Payload,
    pub summary: String,
}
