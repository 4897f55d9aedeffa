//! `backroom alert`.

use anyhow::Result;
use backroom_model::operations::*;
use backroom_model::{AlertKind, Sends};
use clap::Subcommand;

use super::client::Client;
use super::output::{Listing, time};

#[derive(Subcommand)]
pub enum Verb {
    /// List the open alerts. --json includes what to do
    List {
        /// Those that have cleared instead
        #[arg(long)]
        cleared: bool,
        #[command(flatten)]
        listing: Listing,
    },
    /// List the kinds of alert, and when each is raised
    Thresholds(Listing),
    /// Change when an alert is raised
    Set {
        kind: AlertKind,
        /// A length of time, or for rising_broken and failed_run a count
        #[arg(required_unless_present = "enabled")]
        threshold: Option<String>,
        /// true or false
        #[arg(long)]
        enabled: Option<bool>,
        /// Only for this rule
        #[arg(long)]
        rule: Option<String>,
    },
    /// Take away a rule's own threshold
    Reset { kind: AlertKind, rule: String },
    /// List where alerts are sent, and whether that works
    Channels(Listing),
    /// Send alerts, or a heartbeat, through an HTTP or email activity
    AddChannel {
        activity: String,
        /// Declare the activity too, as a webhook
        #[arg(long, value_name = "URL")]
        http: Option<String>,
        /// alerts or heartbeat
        #[arg(long, default_value = "alerts")]
        sends: Sends,
    },
    /// Send nothing more through an activity
    RemoveChannel {
        activity: String,
        #[arg(long, default_value = "alerts")]
        sends: Sends,
    },
}

pub async fn run(verb: Verb, client: &Client) -> Result<()> {
    match verb {
        Verb::List { cleared, listing } => {
            let page = client
                .call(ListAlerts { cleared, cursor: listing.cursor.clone(), limit: listing.limit })
                .await?;
            listing.print(&page, ["raised", "kind", "message"], |alert| {
                [time(alert.raised_at), alert.kind.as_str().to_owned(), alert.message.clone()]
            })
        }
        Verb::Thresholds(listing) => {
            let page = client
                .call(ListAlertThresholds { cursor: listing.cursor.clone(), limit: listing.limit })
                .await?;
            listing.print(&page, ["kind", "rule", "enabled", "when"], |set| {
                [
                    set.kind.as_str().to_owned(),
                    set.rule.clone().unwrap_or_default(),
                    set.enabled.to_string(),
                    format!("{} {}", set.kind.words().1, set.threshold),
                ]
            })
        }
        Verb::Set { kind, threshold, enabled, rule } => {
            client.change(SetAlertThreshold { kind, rule, enabled, threshold }).await
        }
        Verb::Reset { kind, rule } => client.change(ResetAlertThreshold { kind, rule }).await,
        Verb::Channels(listing) => {
            let page = client
                .call(ListAlertChannels { cursor: listing.cursor.clone(), limit: listing.limit })
                .await?;
            listing.print(&page, ["activity", "sends", "last sent", "error"], |channel| {
                [
                    channel.activity.clone(),
                    channel.sends.as_str().to_owned(),
                    channel.last_sent_at.map(time).unwrap_or_default(),
                    channel.last_error.clone().unwrap_or_default(),
                ]
            })
        }
        Verb::AddChannel { activity, http, sends } => {
            client.change(AddAlertChannel { activity, sends, http }).await
        }
        Verb::RemoveChannel { activity, sends } => {
            client.change(RemoveAlertChannel { activity, sends }).await
        }
    }
}
