//! Rules, states, requests and replies as plain data. It does no I/O, and builds for wasm.

mod access;
mod error;
mod item;
pub mod operations;
mod page;
mod payload;
mod queue_processor;
mod rules;
pub mod text;

pub use access::{Actor, AuditEntry, Permission, Role, Token, User};
pub use error::{Error, ErrorKind, Result};
pub use item::{BrokenItem, FailedAttempt, Item, ItemState, NewItem, Priority, ProcessedItem};
pub use page::Page;
pub use payload::Payload;
pub use queue_processor::{LiveNode, QueueProcessor, QueueProcessorState};
pub use rules::{
    Action, ActivityRule, KeyChange, OnFailure, Ordering, Override, QueueProcessorRule, Rate, RuleChange,
    RuleKind, RuleValue, Rules, SecretName, Setting, SettingRule, Span, When, check_name,
};
pub use rules::{Addresses, EmailRule};
