//! All of the listeners' SQL. The public modules hold the bodies of operations.

pub mod arrivals;
pub(crate) mod files;
pub(crate) mod intake;
pub mod listeners;
pub(crate) mod messages;
pub mod retrying;
pub mod set_aside;
pub(crate) mod supervising;
