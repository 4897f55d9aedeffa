//! The verbs of `backroom queue-processor` that find, export and act on items.

use anyhow::Result;
use backroom_model::operations::*;
use backroom_model::text::{counted, thousands};
use backroom_model::{BulkVerb, Error, Item, ItemFilter, ItemState, Page, Payload, Rate};
use clap::{ArgGroup, Args, Subcommand};

use super::bulk_action::follow;
use super::client::Client;
use super::output::{Listing, say, say_json, time};

#[derive(Subcommand)]
pub enum Verb {
    /// List or search the items in one state
    Items {
        #[command(flatten)]
        scope: Scope,
        /// ready, scheduled, blocked, broken or removed
        #[arg(long, default_value = "ready")]
        state: ItemState,
        #[command(flatten)]
        listing: Listing,
    },
    /// List or search broken items
    BrokenItems {
        #[command(flatten)]
        scope: Scope,
        #[command(flatten)]
        listing: Listing,
    },
    /// List the causes of broken items, largest first
    Causes {
        /// [default: all]
        processor: Option<String>,
        #[command(flatten)]
        listing: Listing,
    },
    /// Print items with their whole payloads
    Export {
        #[command(flatten)]
        scope: Scope,
        #[arg(long, default_value = "ready")]
        state: ItemState,
        /// jsonl or csv
        #[arg(long, default_value = "jsonl")]
        format: ExportFormat,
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
    /// Print an item in any state, with its payload and its attempts, as JSON
    Item { processor: String, id: i64 },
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
    /// Stop a running item, and break it
    CancelAttempt { processor: String, id: i64 },
    /// Give broken items fresh attempts
    Requeue {
        #[command(flatten)]
        choice: Choice,
        /// At this pace, such as 100/s, pausing if they fail again
        #[arg(long)]
        rate: Option<Rate>,
    },
    /// Change one field in the payloads of broken items. The originals are kept
    Change {
        #[command(flatten)]
        choice: Choice,
        /// Such as customer.country
        #[arg(long)]
        path: String,
        /// JSON, or else text
        #[arg(long, allow_negative_numbers = true, required_unless_present = "unset")]
        value: Option<String>,
        /// Take the field out
        #[arg(long, conflicts_with = "value")]
        unset: bool,
        /// Requeue those that change
        #[arg(long)]
        requeue: bool,
        /// At this pace
        #[arg(long, requires = "requeue")]
        rate: Option<Rate>,
    },
    /// Make scheduled items ready
    RunNow(Choice),
    /// Give scheduled or ready items another time
    Reschedule {
        #[command(flatten)]
        choice: Choice,
        /// A time such as 2030-01-31T09:00:00Z, or a length of time from now
        #[arg(long, value_name = "TIME")]
        run_at: String,
    },
    /// Break ready, scheduled or blocked items, and stop those that are running
    Cancel(Choice),
    /// Remove items, which lets the items behind them run. It can be undone for a day
    Remove(Choice),
    /// Bring removed items back
    Restore(Choice),
}

#[derive(Args)]
pub struct Scope {
    /// [default: all]
    processor: Option<String>,
    /// Words, and terms such as key:customer-42, error:timeout or 'customer.country = "DE"'
    #[arg(long)]
    search: Option<String>,
    /// The id of a cause of broken items
    #[arg(long, value_name = "ID")]
    cause: Option<i64>,
}

#[derive(Args)]
#[command(group(ArgGroup::new("which").required(true).multiple(true).args(["ids", "all", "search", "cause", "key", "error_contains"])))]
pub struct Choice {
    #[command(flatten)]
    scope: Scope,
    #[arg(value_name = "ID", conflicts_with_all = ["all", "search", "cause", "key", "error_contains"])]
    ids: Vec<i64>,
    /// The state that they are in [default: the usual one for the action]
    #[arg(long)]
    state: Option<ItemState>,
    /// Every item in that state
    #[arg(long)]
    all: bool,
    /// Those with this key
    #[arg(long)]
    key: Option<String>,
    /// Those whose last error has this text
    #[arg(long, value_name = "TEXT")]
    error_contains: Option<String>,
    /// Only say how many items it would touch
    #[arg(long)]
    dry_run: bool,
    /// Leave the rest to the nodes, and do not wait
    #[arg(long)]
    detach: bool,
}

pub async fn run(verb: Verb, client: &Client) -> Result<()> {
    use ItemState::{Broken, Ready, Removed, Scheduled};
    let usual = |verb: BulkVerb, state: ItemState| StartBulkAction::new(verb, None, state);
    match verb {
        Verb::Items { scope, state, listing } => list(client, scope, state, listing).await,
        Verb::BrokenItems { scope, listing } => list(client, scope, Broken, listing).await,
        Verb::Causes { processor, listing } => {
            let page = client
                .call(ListCauses {
                    processor,
                    id: None,
                    cursor: listing.cursor.clone(),
                    limit: listing.limit,
                })
                .await?;
            listing.print(&page, ["id", "processor", "items", "first seen", "last seen", "error"], |cause| {
                [
                    cause.id.to_string(),
                    cause.processor.clone(),
                    thousands(cause.count),
                    time(cause.first_seen_at),
                    time(cause.last_seen_at),
                    cause.pattern.clone(),
                ]
            })
        }
        Verb::Export { scope: Scope { processor, search, cause }, state, format } => {
            client.download(ExportItems { processor, state, search, cause, format, cursor: None }).await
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
        Verb::Item { processor, id } => say_json(&client.call(GetItem { processor, id }).await?),
        Verb::Edit { processor, id, payload, requeue } => {
            let payload = if payload == "-" { std::io::read_to_string(std::io::stdin())? } else { payload };
            let payload = payload.trim_start_matches('\u{feff}').parse()?;
            client.change(EditBrokenItem { processor, id, payload, requeue }).await
        }
        Verb::CancelAttempt { processor, id } => client.change(CancelItem { processor, id }).await,
        Verb::Requeue { choice, rate } => {
            act(client, choice, StartBulkAction { rate, ..usual(BulkVerb::Requeue, Broken) }).await
        }
        Verb::Change { choice, path, value, unset, requeue, rate } => {
            let value = value.map(|text| Payload::json_or_text(&text)).transpose()?;
            act(
                client,
                choice,
                StartBulkAction {
                    change: Some(PayloadChange { path, value, unset, requeue }),
                    rate,
                    ..usual(BulkVerb::Change, Broken)
                },
            )
            .await
        }
        Verb::RunNow(choice) => act(client, choice, usual(BulkVerb::RunNow, Scheduled)).await,
        Verb::Reschedule { choice, run_at } => {
            act(
                client,
                choice,
                StartBulkAction { run_at: Some(run_at), ..usual(BulkVerb::Reschedule, Scheduled) },
            )
            .await
        }
        Verb::Cancel(choice) => act(client, choice, usual(BulkVerb::Cancel, Ready)).await,
        Verb::Remove(choice) => act(client, choice, usual(BulkVerb::Remove, Broken)).await,
        Verb::Restore(choice) => act(client, choice, usual(BulkVerb::Restore, Removed)).await,
    }
}

async fn list(
    client: &Client,
    Scope { processor, search, cause }: Scope,
    state: ItemState,
    listing: Listing,
) -> Result<()> {
    let most = listing.limit.unwrap_or(100);
    let request = |cursor: Option<String>, limit: u32| FindItems {
        processor: processor.clone(),
        state,
        search: search.clone(),
        cause,
        cursor,
        limit: Some(limit),
    };
    let mut page: Page<Item> = client.call(request(listing.cursor.clone(), most)).await?;
    // One call searches for only a moment.
    while page.next.is_some() && page.items.len() < most as usize {
        let more = client.call(request(page.next.take(), most - page.items.len() as u32)).await?;
        page.items.extend(more.items);
        (page.next, page.searched) =
            (more.next, page.searched.zip(more.searched).map(|(before, more)| before + more));
    }
    listing.print(&page, ["id", "processor", "key", "time", "attempts", "why"], |item| {
        let cause = item.blocked_by.map(|id| format!("behind item {id}")).or_else(|| item.error.clone());
        let (key, at) = (item.key.clone().unwrap_or_default(), item.broken_at.unwrap_or(item.run_at));
        [
            item.id.to_string(),
            item.processor.clone(),
            key,
            time(at),
            item.attempts.to_string(),
            cause.unwrap_or_default(),
        ]
    })
}

async fn act(client: &Client, choice: Choice, usual: StartBulkAction) -> Result<()> {
    let Choice {
        scope: Scope { processor, search, cause },
        ids,
        state,
        key,
        error_contains,
        dry_run,
        detach,
        ..
    } = choice;
    let filter =
        ids.is_empty().then(|| ItemFilter { search, cause, key, error_contains, ..Default::default() });
    let request = StartBulkAction {
        processor,
        state: state.unwrap_or(usual.state),
        ids: filter.is_none().then_some(ids),
        filter,
        ..usual
    };
    if !dry_run {
        let (has_ids, action) = (request.ids.is_some(), client.call(request).await?);
        if has_ids && action.skipped == action.total && action.action != BulkVerb::Change {
            let state = action.state.as_str();
            return Err(Error::not_found(format!(
                "no such item is {state}: `item` shows where one is, and --state names that"
            ))
            .into());
        }
        return follow(client, action, detach).await;
    }
    let (verb, preview) = (request.action, client.call(PreviewBulkAction(request)).await?);
    for ChangedPayload { id, after, .. } in &preview.examples {
        say(format!(
            "Item {id} would {}",
            after.as_ref().map_or_else(|| "stay as it is.".to_owned(), |after| format!("become {after}"))
        ))?;
    }
    let count = |count: u64, is_all: bool, noun: &str| {
        format!("{}{}", if is_all { "" } else { "at least " }, counted(count, noun))
    };
    if verb == BulkVerb::Change {
        return say(format!(
            "It would look at {}, and change those that the change fits.",
            count(preview.count, preview.is_complete, "item")
        ));
    }
    let releases = (verb == BulkVerb::Remove).then(|| {
        format!(", and release {}", count(preview.releases, preview.has_all_releases, "blocked item"))
    });
    say(format!(
        "It would {} {}{}.",
        verb.words()[0].to_lowercase(),
        count(preview.count, preview.is_complete, "item"),
        releases.unwrap_or_default()
    ))
}
