//! Rules, states, requests and replies as plain data. It does no I/O, and builds for wasm.

#[macro_use]
mod named;

mod access;
mod alert;
mod bulk;
mod case;
mod data_flow;
mod error;
mod item;
mod job_scheduler;
mod listener;
mod node;
pub mod operations;
mod overview;
mod page;
mod payload;
mod queue_processor;
mod rules;
mod search;
pub mod text;
mod trace;

pub use access::*;
pub use alert::*;
pub use bulk::*;
pub use case::*;
pub use data_flow::*;
pub use error::*;
pub use item::*;
pub use job_scheduler::*;
pub use listener::*;
pub use node::*;
pub use overview::*;
pub use page::*;
pub use payload::*;
pub use queue_processor::*;
pub use rules::*;
pub use search::*;
pub use trace::*;
