//! The engine against a real PostgreSQL, with real commits.

mod chaos;
mod crashes;
mod data;
mod database;
mod http_activity;
mod keys;
mod mending;
mod ownership;
mod queueing;
mod retries;
mod rules;
mod rust_activity;
mod sql_activity;
mod support;
