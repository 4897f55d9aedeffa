//! `backroom setting` and `backroom activities`, and the options that all kinds of rule take.

use std::io::Read;

use anyhow::Result;
use backroom_model::operations::{ListActivities, ListSettings, ResetSetting, SetSetting};
use backroom_model::{Error, Span};
use clap::{Args, Subcommand};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::client::Client;
use super::output::{Listing, time};

#[derive(Args)]
pub struct Note {
    /// Why, for whoever finds the override later
    #[arg(long)]
    pub reason: Option<String>,
    /// Go back to the declared rule after this long, as in 2h
    #[arg(long, value_name = "TIME")]
    pub expires_in: Option<Span>,
}

#[derive(Args)]
pub struct NewRule {
    pub name: String,
    /// Keys of its rule, such as activity=record-order
    #[arg(value_name = "KEY=VALUE", value_parser = assignment)]
    pub values: Vec<(String, Value)>,
    /// Declare its activity too, as this statement
    #[arg(long, value_name = "STATEMENT")]
    pub sql: Option<String>,
    /// Or as a POST to this address
    #[arg(long, value_name = "URL")]
    pub http: Option<String>,
}

/// JSON, or a table as a rules file writes it, and otherwise text, so that `30s` needs no quotes.
pub fn value(text: &str) -> Value {
    let table =
        || toml::from_str::<Value>(&format!("table = {text}")).ok().map(|mut file| file["table"].take());
    text.parse()
        .ok()
        .or_else(|| table().filter(|_| text.trim_start().starts_with('{')))
        .unwrap_or_else(|| text.into())
}

pub fn assignment(text: &str) -> Result<(String, Value), Error> {
    let (key, given) = text.split_once('=').ok_or_else(|| Error::invalid("write it as KEY=VALUE"))?;
    Ok((key.trim().to_owned(), value(given)))
}

/// It reads no more than shows that a file is past any limit.
pub fn read_file(path: &std::path::Path) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(64 << 20).read_to_end(&mut bytes));
    read.map(|_| bytes).map_err(|cause| Error::invalid(format!("cannot read {}: {cause}", path.display())))
}

pub fn typed<T: DeserializeOwned>(value: Value) -> Result<T, Error> {
    serde_path_to_error::deserialize(value).map_err(|cause| Error::invalid(cause.to_string()))
}

#[derive(Subcommand)]
pub enum SettingVerb {
    /// List the settings in force
    List(Listing),
    /// Override a setting's value
    Set {
        name: String,
        /// JSON, or else text
        #[arg(allow_negative_numbers = true)]
        value: String,
        #[command(flatten)]
        note: Note,
    },
    /// Go back to the declared value
    Reset { name: String },
}

pub async fn setting(verb: SettingVerb, client: &Client) -> Result<()> {
    match verb {
        SettingVerb::List(listing) => {
            let page =
                client.call(ListSettings { cursor: listing.cursor.clone(), limit: listing.limit }).await?;
            listing.print(&page, ["name", "value", "declared", "until", "reason"], |setting| {
                let change = setting.overrides.first();
                let declared = change.map_or(&setting.value, |change| &change.declared).to_string();
                let reason = change.and_then(|change| change.reason.clone()).unwrap_or_default();
                [
                    setting.name.clone(),
                    setting.value.to_string(),
                    declared,
                    change.and_then(|change| change.expires_at).map(time).unwrap_or_default(),
                    reason,
                ]
            })
        }
        SettingVerb::Set { name, value: text, note: Note { reason, expires_in } } => {
            client.change(SetSetting { name, value: value(&text), reason, expires_in }).await
        }
        SettingVerb::Reset { name } => client.change(ResetSetting { name }).await,
    }
}

pub async fn activities(listing: Listing, client: &Client) -> Result<()> {
    let page = client.call(ListActivities { cursor: listing.cursor.clone(), limit: listing.limit }).await?;
    listing.print(&page, ["name", "kind", "description"], |activity| {
        [activity.name.clone(), activity.kind.clone(), activity.description.clone().unwrap_or_default()]
    })
}
