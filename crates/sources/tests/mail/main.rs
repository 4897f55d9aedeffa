//! The mail source, against a real Dovecot.

mod content;
mod oauth;
mod reading;
mod samples;
mod scripted;
mod signing_in;
mod support;
