//! Everything that can be asked of Backroom. REST, the command line and the console all send these.

/// Declares an operation that lists things a page at a time, with any further fields of its request.
macro_rules! listing {
    (
        $(#[$note:meta])* $request:ident $({ $($(#[$field_note:meta])* $field:ident: $kind:ty,)* })?
        => $item:ty, $about:expr
    ) => {
        $(#[$note])*
        #[derive(Clone, Debug, Default, Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $request {
            $($($(#[$field_note])* pub $field: $kind,)*)?
            pub cursor: Option<String>,
            pub limit: Option<u32>,
        }

        impl Operation for $request {
            type Reply = Page<$item>;
            const ABOUT: About = $about;
        }
    };
}

/// Declares a change to the rule that a field of its request names, with the sentence that says what it did.
macro_rules! change {
    (
        $(#[$note:meta])* $request:ident($rule:ident $name:ident) { $($(#[$field_note:meta])* $field:ident: $kind:ty,)* }
        => $reply:ty, $about:expr, $summary:expr
    ) => {
        $(#[$note])*
        #[derive(Clone, Debug, Default, Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $request {
            #[serde(alias = "name")]
            pub $name: String,
            $($(#[$field_note])* pub $field: $kind,)*
        }

        impl Operation for $request {
            type Reply = $reply;
            const ABOUT: About = $about;

            fn summary(&self, reply: &$reply) -> String {
                let summary: fn(&str, &$reply) -> String = $summary;
                summary(&self.$name, reply)
            }

            fn subject(&self) -> Option<Subject> {
                Some(Subject::new(RuleKind::$rule.as_str(), &self.$name))
            }
        }
    };
}

/// Declares an operation that only reads.
macro_rules! reading {
    ($(#[$note:meta])* $request:ident { $($(#[$field_note:meta])* $field:ident: $kind:ty,)* } => $reply:ty, $about:expr) => {
        $(#[$note])*
        #[derive(Clone, Debug, Default, Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $request {
            $($(#[$field_note])* pub $field: $kind,)*
        }

        impl Operation for $request {
            type Reply = $reply;
            const ABOUT: About = $about;
        }
    };
}

mod access;
mod alerts;
mod bulk;
mod cases;
mod items;
mod job_schedulers;
mod listeners;
mod nodes;
mod queue_processors;
mod rules;
mod traces;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use access::*;
pub use alerts::*;
pub use bulk::*;
pub use cases::*;
pub use items::*;
pub use job_schedulers::*;
pub use listeners::*;
pub use nodes::*;
pub use queue_processors::*;
pub use rules::*;
pub use traces::*;

use crate::{Change, Permission, RuleKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Get,
    Post,
    /// A GET whose replies are the [`Chunk`]s of one file.
    Download,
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
    pub const fn get(name: &'static str, permission: Permission, path: &'static str) -> Self {
        Self { name, permission, method: Method::Get, path }
    }

    pub const fn post(name: &'static str, permission: Permission, path: &'static str) -> Self {
        Self { name, permission, method: Method::Post, path }
    }

    pub const fn download(name: &'static str, permission: Permission, path: &'static str) -> Self {
        Self { name, permission, method: Method::Download, path }
    }

    /// Changes are audited. Reading and queueing are not.
    pub fn is_audited(&self) -> bool {
        self.method == Method::Post && !matches!(self.permission, Permission::Queue | Permission::Read)
    }
}

pub trait Operation: Serialize + DeserializeOwned + Send + Sync + 'static {
    type Reply: Serialize + DeserializeOwned + Send + 'static;
    const ABOUT: About;

    /// What a change did, as a sentence for its caller and the audit log. It never holds a secret.
    fn summary(&self, _reply: &Self::Reply) -> String {
        String::new()
    }

    /// What it changes. The audit log keeps how that differs afterwards.
    fn subject(&self) -> Option<Subject> {
        None
    }

    /// What it changed, where no one subject tells that.
    fn changes(&self, _reply: &Self::Reply) -> Vec<Change> {
        Vec::new()
    }

    /// What it adds to the life-cycle events of rules, which everyone may read.
    fn events(&self, reply: &Self::Reply) -> Vec<(Subject, String)> {
        let has_events = |subject: &Subject| {
            [RuleKind::QueueProcessor, RuleKind::Listener].map(RuleKind::as_str).contains(&subject.kind)
        };
        self.subject().into_iter().filter(has_events).map(|subject| (subject, self.summary(reply))).collect()
    }
}

/// A rule, a user or another thing that `backroom.state_of` knows.
pub struct Subject {
    pub kind: &'static str,
    pub name: String,
}

impl Subject {
    fn new(kind: &'static str, name: &str) -> Self {
        Self { kind, name: name.to_owned() }
    }

    fn processor(name: &str) -> Self {
        Self::new(RuleKind::QueueProcessor.as_str(), name)
    }
}

/// The reply of a change that has nothing to add.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Done {}

/// A part of a file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Chunk {
    pub file_name: String,
    pub text: String,
    /// Whether `text` stands for bytes, of a file that came from outside.
    pub is_base64: bool,
    /// The `cursor` of the next part, if there is one.
    pub next: Option<String>,
}

/// The reply of an operation that was called by name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answer {
    pub reply: crate::Payload,
    pub summary: String,
}
