//! A know-your-customer application, written against Backroom's public APIs alone. `docs/kyc.md` is the guide.
//!
//! Its rules are in `rules.toml`, and its tables and SQL activities in `migrations/kyc`.

mod activities;
pub mod model;
pub mod operations;
mod pages;
pub mod pdf;
mod store;

use backroom_engine::{Database, NodeBuilder, parse_rules};
use backroom_model::{Result, Rules};

pub use operations::register;
pub use pages::console;

/// Creates or updates the schema `kyc`, once [`Database::migrate`] has run.
pub async fn migrate(database: &Database) -> Result<()> {
    database.migrate_schema("kyc", sqlx::migrate!("../../migrations/kyc")).await
}

/// `document_system` is the URL that RNGDMSOutboundSync posts to.
pub fn rules(document_system: Option<&str>) -> Result<Rules> {
    let mut rules = parse_rules(include_str!("rules.toml"), "the KYC rules")?;
    if let Some((url, rule)) = document_system.zip(rules.activity.get_mut("send-document")) {
        rule.http = Some(url.to_owned());
    }
    Ok(rules)
}

/// Gives a node the Rust activities. It must also [run cases](backroom_cases::add_to).
pub fn add_to(node: NodeBuilder) -> NodeBuilder {
    node.activity("update-policy", activities::update_policy).activity("attach-pdf", activities::attach_pdf)
}
