//! The engine against a real PostgreSQL, with real commits.

mod access_groups;
mod chaos;
mod command_activity;
mod crashes;
mod data;
mod database;
mod email_activity;
mod endings;
mod history;
mod http_activity;
mod idle;
mod keys;
mod limits;
mod mending;
mod overrides;
mod ownership;
mod priorities;
mod queueing;
mod retries;
mod rules;
mod rust_activity;
mod smtp_server;
mod sql_activity;
mod standard;
mod support;
mod unique_keys;
