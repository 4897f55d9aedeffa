//! `backroom queue-processor`.

use anyhow::Result;
use backroom_model::operations::*;
use backroom_model::{Error, ItemState};
use clap::{ArgGroup, Args, Subcommand};
use serde_json::Value;

use super::client::Client;
use super::output::{Listing, say_json, time};
use super::rules::Note;

#[derive(Subcommand)]
pub enum Verb {
    /// List the processors with their figures
    List(Listing),
    /// Print a processor's rule and figures, as JSON
    Show {
        processor: String,
        #[arg(long, hide = true)]
        json: bool,
    },
    /// Let a processor run items
    Enable {
        processor: String,
        #[command(flatten)]
        note: Note,
    },
    /// Let running items finish and start no more. New items are kept
    Disable {
        processor: String,
        #[command(flatten)]
        note: Note,
    },
    /// Pause its data flow, and leave its rule alone
    Stop {
        processor: String,
        /// Only on the node of this name
        #[arg(long)]
        node: Option<String>,
    },
    /// Let a stopped data flow go on
    Start {
        processor: String,
        /// Only on the node of this name
        #[arg(long)]
        node: Option<String>,
    },
    /// Change keys of its rule, on top of what is declared
    Override {
        processor: String,
        #[arg(required = true, value_name = "KEY=VALUE", value_parser = assignment)]
        values: Vec<(String, Value)>,
        #[command(flatten)]
        note: Note,
    },
    /// End the overrides of these keys, or all
    Reset { processor: String, keys: Option<Vec<String>> },
    /// Stop a running item, and break it
    Cancel { processor: String, id: i64 },
    /// List a processor's items in one state
    Items {
        processor: String,
        /// ready, scheduled, blocked or broken
        #[arg(long, default_value = "ready", value_parser = state)]
        state: ItemState,
        #[command(flatten)]
        listing: Listing,
    },
    /// List a processor's broken items
    BrokenItems {
        processor: String,
        #[command(flatten)]
        listing: Listing,
    },
    /// List recently processed items, newest first. --json includes their logs
    History {
        processor: String,
        #[arg(long)]
        id: Option<i64>,
        #[arg(long)]
        key: Option<String>,
        #[command(flatten)]
        listing: Listing,
    },
    /// Print a broken item with its payload and its attempts, as JSON
    BrokenItem { processor: String, id: i64 },
    /// Replace a broken item's payload. The original is kept
    Edit {
        processor: String,
        id: i64,
        /// The new payload, or - to read it from standard input
        #[arg(value_name = "JSON", allow_negative_numbers = true)]
        payload: String,
        /// Requeue it as well
        #[arg(long)]
        requeue: bool,
    },
    /// Give broken items fresh attempts
    Requeue(Choice),
    /// Delete broken items, which lets the items behind them run
    Remove(Choice),
}

#[derive(Args)]
#[command(group(ArgGroup::new("which").required(true).multiple(true).args(["ids", "all", "key", "error_contains"])))]
pub struct Choice {
    processor: String,
    #[arg(value_name = "ID", conflicts_with_all = ["all", "key", "error_contains"])]
    ids: Vec<i64>,
    /// Every broken item of the processor
    #[arg(long)]
    all: bool,
    /// Those with this key
    #[arg(long)]
    key: Option<String>,
    /// Those whose last error has this text
    #[arg(long, value_name = "TEXT")]
    error_contains: Option<String>,
}

impl Choice {
    fn into_parts(self) -> (String, Option<Vec<i64>>, Option<BrokenFilter>) {
        let filter = BrokenFilter { key: self.key, error_contains: self.error_contains, broken_before: None };
        if self.ids.is_empty() {
            (self.processor, None, Some(filter))
        } else {
            (self.processor, Some(self.ids), None)
        }
    }
}

fn assignment(text: &str) -> Result<(String, Value), Error> {
    let (key, value) = text.split_once('=').ok_or_else(|| Error::invalid("write it as threads=10"))?;
    Ok((key.to_owned(), super::rules::value(value)))
}

fn state(name: &str) -> Result<ItemState, Error> {
    ItemState::named(name)
        .ok_or_else(|| Error::invalid("the states are ready, scheduled, blocked and broken"))
}

pub async fn run(verb: Verb, client: &Client) -> Result<()> {
    match verb {
        Verb::List(listing) => list(client, listing).await,
        Verb::Show { processor, .. } => say_json(&client.call(GetQueueProcessor { processor }).await?),
        Verb::Enable { processor, note: Note { reason, expires_in } } => {
            client.change(EnableQueueProcessor { processor, reason, expires_in }).await
        }
        Verb::Disable { processor, note: Note { reason, expires_in } } => {
            client.change(DisableQueueProcessor { processor, reason, expires_in }).await
        }
        Verb::Stop { processor, node } => client.change(StopQueueProcessor { processor, node }).await,
        Verb::Start { processor, node } => client.change(StartQueueProcessor { processor, node }).await,
        Verb::Override { processor, values, note: Note { reason, expires_in } } => {
            client
                .change(OverrideQueueProcessor {
                    processor,
                    values: values.into_iter().collect(),
                    reason,
                    expires_in,
                })
                .await
        }
        Verb::Reset { processor, keys } => client.change(ResetQueueProcessor { processor, keys }).await,
        Verb::Cancel { processor, id } => client.change(CancelItem { processor, id }).await,
        Verb::Items { processor, state, listing } => items(client, processor, state, listing).await,
        Verb::BrokenItems { processor, listing } => {
            items(client, processor, ItemState::Broken, listing).await
        }
        Verb::History { processor, id, key, listing } => {
            let request =
                ListHistory { processor, id, key, cursor: listing.cursor.clone(), limit: listing.limit };
            listing.print(
                &client.call(request).await?,
                ["id", "key", "processed", "seconds", "node"],
                |item| {
                    let (key, seconds) =
                        (item.key.clone().unwrap_or_default(), format!("{:.3}", item.seconds));
                    [item.id.to_string(), key, time(item.processed_at), seconds, item.node.clone()]
                },
            )
        }
        Verb::BrokenItem { processor, id } => say_json(&client.call(GetBrokenItem { processor, id }).await?),
        Verb::Edit { processor, id, payload, requeue } => {
            let payload = if payload == "-" { std::io::read_to_string(std::io::stdin())? } else { payload };
            let payload = payload.trim_start_matches('\u{feff}').parse()?;
            client.change(EditBrokenItem { processor, id, payload, requeue }).await
        }
        Verb::Requeue(choice) => {
            let (processor, ids, filter) = choice.into_parts();
            client.change(RequeueBrokenItems { processor, ids, filter }).await
        }
        Verb::Remove(choice) => {
            let (processor, ids, filter) = choice.into_parts();
            client.change(RemoveBrokenItems { processor, ids, filter }).await
        }
    }
}

async fn list(client: &Client, listing: Listing) -> Result<()> {
    let page =
        client.call(ListQueueProcessors { cursor: listing.cursor.clone(), limit: listing.limit }).await?;
    let headings = ["name", "state", "threads", "ready", "scheduled", "blocked", "broken", "processed"];
    listing.print(&page, headings, |processor| {
        let [ready, scheduled, blocked, broken] = ItemState::ALL.map(|state| processor.count_text(state));
        let (name, state) = (processor.name.clone(), processor.state.label().to_lowercase());
        let processed = backroom_model::text::thousands(processor.processed);
        [name, state, processor.threads_text(), ready, scheduled, blocked, broken, processed]
    })
}

async fn items(client: &Client, processor: String, state: ItemState, listing: Listing) -> Result<()> {
    let page = client
        .call(ListItems { processor, state, cursor: listing.cursor.clone(), limit: listing.limit })
        .await?;
    listing.print(&page, ["id", "key", "time", "attempts", "cause"], |item| {
        let cause = item.blocked_by.map(|id| format!("behind item {id}")).or_else(|| item.error.clone());
        let (key, at) = (item.key.clone().unwrap_or_default(), item.broken_at.unwrap_or(item.run_at));
        [item.id.to_string(), key, time(at), item.attempts.to_string(), cause.unwrap_or_default()]
    })
}
