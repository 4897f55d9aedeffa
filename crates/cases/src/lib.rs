//! Cases, with their service levels, waits and background steps. `docs/cases.md` is the guide.
//!
//! Each change runs on the caller's connection, so it commits with the caller's transaction, or with an activity's.
//!
//! ```no_run
//! use backroom_cases::operations::CreateCase;
//! use backroom_engine::{ActivityResult, Attempt, Payload};
//!
//! async fn open_review(data: Payload, mut attempt: Attempt) -> ActivityResult {
//!     let request = CreateCase { kind: "review".into(), data: Some(data), parent: None };
//!     backroom_cases::create(attempt.transaction().await, &request, "onboarding".into()).await?;
//!     Ok(())
//! }
//! ```

mod changes;
mod commands;
mod life;
mod opening;
pub mod store;
mod work;

use backroom_engine::NodeBuilder;
use backroom_model::CaseTypeRule;

pub use backroom_model::{Case, operations};
pub use changes::{attach, create, resolve, send_back, update};
pub use store::cases::get;
pub use work::{advance, approve, reassign, reject, take_next};

/// Has the node start cases and move them on.
pub fn add_to(node: NodeBuilder) -> NodeBuilder {
    node.activity(CaseTypeRule::PROCESSOR, commands::run)
}

/// Who makes a change, as the case's history names them.
#[derive(Clone, Copy, Debug)]
pub struct By<'a> {
    pub name: &'a str,
    /// Whether they may finish work that is in another user's worklist.
    pub acts_for_all: bool,
}

impl<'a> From<&'a str> for By<'a> {
    fn from(name: &'a str) -> Self {
        Self { name, acts_for_all: true }
    }
}
