//! One axum router with Backroom's console, REST API and health checks.

mod mount;
mod web;

pub use web::{Site, router};
