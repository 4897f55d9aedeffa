//! The real binary, against a real PostgreSQL.

mod cli;
mod embedded;
mod faults;
mod listeners;
mod operating;
mod rest;
mod roles;
mod support;
