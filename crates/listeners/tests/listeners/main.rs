//! Listeners on nodes in this process. The server's tests kill nodes, and have the mail server and the brokers.

mod activities;
mod files;
mod mending;
mod operating;
mod rules;
mod support;
