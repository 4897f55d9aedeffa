//! The real binary, against a real PostgreSQL.

mod cli;
mod embedded;
mod faults;
mod rest;
mod support;
