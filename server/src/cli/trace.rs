//! `backroom trace` and `backroom log-category`.

use anyhow::Result;
use backroom_model::operations::*;
use backroom_model::text::{duration, thousands};
use backroom_model::{AttemptOutcome, LogLevel, Span, TraceEnd};
use clap::Subcommand;

use super::client::Client;
use super::output::{Listing, say_json, time};

#[derive(Subcommand)]
pub enum Verb {
    /// Trace a rule's attempts, on every node
    Start {
        /// A queue processor's name, or job_scheduler/NAME
        name: String,
        /// Only those of this key
        #[arg(long)]
        key: Option<String>,
        #[arg(long)]
        failures_only: bool,
        /// Stop after this long [default: 10m]
        #[arg(long, value_name = "TIME")]
        duration: Option<Span>,
    },
    /// End a trace. Its events are kept
    Stop { id: i64 },
    /// List the traces, newest first
    List(Listing),
    /// Print a trace's state, as JSON
    Show { id: i64 },
    /// List a trace's events, newest first. --json includes their steps and logs
    Events {
        id: i64,
        /// Part of an item's id, key, node, error, steps or log
        #[arg(long)]
        search: Option<String>,
        /// processed, retrying, later or broken
        #[arg(long)]
        outcome: Option<AttemptOutcome>,
        #[command(flatten)]
        listing: Listing,
    },
    /// Print all of a trace's events, as JSON Lines
    Export { id: i64 },
}

pub async fn run(verb: Verb, client: &Client) -> Result<()> {
    match verb {
        Verb::Start { name, key, failures_only, duration } => {
            client.change(StartTrace { name, key, failures_only, duration }).await
        }
        Verb::Stop { id } => client.change(StopTrace { id }).await,
        Verb::List(listing) => {
            let page =
                client.call(ListTraces { cursor: listing.cursor.clone(), limit: listing.limit }).await?;
            listing.print(&page, ["id", "rule", "started", "ended by", "events", "left out"], |trace| {
                let end = trace.ended_by.map_or("", TraceEnd::as_str).to_owned();
                [
                    trace.id.to_string(),
                    trace.name.clone(),
                    time(trace.started_at),
                    end,
                    thousands(trace.events),
                    thousands(trace.left_out),
                ]
            })
        }
        Verb::Show { id } => say_json(&client.call(GetTrace { id }).await?),
        Verb::Events { id, search, outcome, listing } => {
            let page = client
                .call(ListTraceEvents {
                    id,
                    search,
                    outcome,
                    cursor: listing.cursor.clone(),
                    limit: listing.limit,
                })
                .await?;
            listing.print(&page, ["time", "item", "node", "waited", "took", "outcome", "error"], |event| {
                let (took, outcome) = (
                    duration(event.steps.iter().map(|step| step.seconds).sum()),
                    event.outcome.as_str().to_owned(),
                );
                [
                    time(event.started_at),
                    event.item.to_string(),
                    event.node.clone(),
                    duration(event.waited),
                    took,
                    outcome,
                    event.error.clone().unwrap_or_default(),
                ]
            })
        }
        Verb::Export { id } => client.download(ExportTrace { id, cursor: None }).await,
    }
}

#[derive(Subcommand)]
pub enum LogVerb {
    /// List the categories and their levels
    List(Listing),
    /// Change a level on all nodes, for a while
    Set {
        /// queue_processor, job_scheduler, listener, or one rule, as in queue_processor/orders
        category: String,
        /// normal, failures or attempts
        level: LogLevel,
        /// [default: 1h]
        #[arg(long, value_name = "TIME")]
        duration: Option<Span>,
    },
}

pub async fn log_category(verb: LogVerb, client: &Client) -> Result<()> {
    match verb {
        LogVerb::List(listing) => {
            let page = client
                .call(ListLogCategories { cursor: listing.cursor.clone(), limit: listing.limit })
                .await?;
            listing.print(&page, ["category", "level", "until"], |listed| {
                [
                    listed.category.clone(),
                    listed.level.as_str().to_owned(),
                    listed.until.map(time).unwrap_or_default(),
                ]
            })
        }
        LogVerb::Set { category, level, duration } => {
            client.change(SetLogLevel { category, level, duration }).await
        }
    }
}
