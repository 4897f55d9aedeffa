//! A real database for each test, and ways to wait for a condition.

mod database;
pub mod operations;
mod wait;

pub use database::TestDatabase;
pub use wait::{until, until_equal};
