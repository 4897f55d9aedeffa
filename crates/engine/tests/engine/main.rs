//! The engine against a real PostgreSQL, with real commits.

mod access_groups;
mod chaos;
mod crashes;
mod data;
mod database;
mod endings;
mod http_activity;
mod keys;
mod limits;
mod mending;
mod overrides;
mod ownership;
mod queueing;
mod retries;
mod rules;
mod rust_activity;
mod sql_activity;
mod support;
mod unique_keys;
