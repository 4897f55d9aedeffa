//! `backroom queue-processor`.

use anyhow::Result;
use backroom_model::operations::*;
use backroom_model::{ChartRange, ItemState};
use clap::Subcommand;
use serde_json::Value;

use super::client::Client;
use super::output::{Listing, say_json};
use super::rules::{NewRule, Note, assignment, typed};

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
    /// Print its run, nodes and partitions, and what holds it back, as JSON
    DataFlow { processor: String },
    /// Print its figures over time, as JSON
    Chart {
        processor: String,
        /// 5m, 1h, 6h, 1d, 7d or 30d
        #[arg(long, default_value = "1h")]
        range: ChartRange,
    },
    /// Declare a processor without a rules file
    Create(NewRule),
    /// Drop a processor that is in no rule set. Its items are kept
    Drop { processor: String },
    #[command(flatten)]
    OnItems(super::items::Verb),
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
        Verb::DataFlow { processor } => say_json(&client.call(GetDataFlow { processor }).await?),
        Verb::Chart { processor, range } => say_json(&client.call(GetChart { processor, range }).await?),
        Verb::Create(NewRule { name, values, sql, http }) => {
            client
                .change(CreateQueueProcessor { name, rule: typed(Value::from_iter(values))?, sql, http })
                .await
        }
        Verb::Drop { processor } => client.change(DropQueueProcessor { processor }).await,
        Verb::OnItems(verb) => super::items::run(verb, client).await,
    }
}

async fn list(client: &Client, listing: Listing) -> Result<()> {
    let page =
        client.call(ListQueueProcessors { cursor: listing.cursor.clone(), limit: listing.limit }).await?;
    let headings = ["name", "state", "threads", "ready", "scheduled", "blocked", "broken", "processed"];
    listing.print(&page, headings, |processor| {
        let [ready, scheduled, blocked, broken] =
            ItemState::UNFINISHED.map(|state| processor.count_text(state));
        let (name, state) = (processor.name.clone(), processor.state.label().to_lowercase());
        let processed = backroom_model::text::thousands(processor.processed);
        [name, state, processor.threads_text(), ready, scheduled, blocked, broken, processed]
    })
}
