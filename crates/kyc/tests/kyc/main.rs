//! The KYC application, against PostgreSQL.

mod diligence;
mod documents;
mod events;
mod policy;
mod support;
