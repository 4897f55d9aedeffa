//! `backroom listener`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use backroom_model::operations::*;
use backroom_model::{ChartRange, Error, ListenerRule};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use clap::{Args, Subcommand};
use serde_json::Value;

use super::client::Client;
use super::output::{Listing, plain, say, say_json, time};
use super::rules::{Note, assignment, read_file, typed};

#[derive(Subcommand)]
pub enum Verb {
    /// List the listeners
    List {
        #[arg(long)]
        search: Option<String>,
        #[command(flatten)]
        listing: Listing,
    },
    /// Print a listener's rule, its counts and its state on each node, as JSON
    Show {
        listener: String,
        #[arg(long, hide = true)]
        json: bool,
    },
    /// Let a stopped listener go on
    Start { listener: String },
    /// Take nothing more. What arrives waits at its source
    Stop { listener: String },
    /// Drop whatever it is reading, and go on from its last commit
    Restart { listener: String },
    /// Switch its rule on
    Enable {
        listener: String,
        #[command(flatten)]
        note: Note,
    },
    /// Switch its rule off
    Disable {
        listener: String,
        #[command(flatten)]
        note: Note,
    },
    /// Have each of its nodes try its source, and fail if one cannot
    #[command(alias = "test-connection")]
    Test { listener: String },
    /// Start a trace of its arrivals
    Trace { listener: String },
    /// Change keys of its rule, on top of what is declared
    Override {
        listener: String,
        #[arg(required = true, value_name = "KEY=VALUE", value_parser = assignment)]
        values: Vec<(String, Value)>,
        #[command(flatten)]
        note: Note,
    },
    /// End the overrides of these keys, or all
    Reset { listener: String, keys: Option<Vec<String>> },
    /// Declare a listener without a rules file
    Create {
        listener: String,
        /// Keys of its rule, such as directory=inbox queue_processor=orders
        #[arg(value_name = "KEY=VALUE", value_parser = assignment)]
        values: Vec<(String, Value)>,
    },
    /// Change the declared keys of one that is in no rule set. KEY=null takes a key out
    Edit {
        listener: String,
        #[arg(required = true, value_name = "KEY=VALUE", value_parser = assignment)]
        values: Vec<(String, Value)>,
    },
    /// Drop a listener that is in no rule set
    Drop { listener: String },
    /// Print what its rule makes of a file of up to 4 MiB, as JSON. Nothing is queued
    Preview { listener: String, file: PathBuf },
    /// Print its counts over time, as JSON
    Chart {
        listener: String,
        /// 5m, 1h, 6h, 1d, 7d or 30d
        #[arg(long, default_value = "1h")]
        range: ChartRange,
    },
    /// List what has arrived, newest first
    Arrivals {
        listener: String,
        #[command(flatten)]
        listing: Listing,
    },
    /// List the items that an arrival became
    Items {
        listener: String,
        arrival: i64,
        #[command(flatten)]
        listing: Listing,
    },
    /// List what has been set aside, newest first
    SetAside {
        listener: String,
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        listing: Listing,
    },
    /// Write one that was set aside to standard output
    Download { listener: String, id: i64 },
    /// Replace one that was set aside by a file's text, and try it again
    Mend { listener: String, id: i64, file: PathBuf },
    /// Try again what was set aside
    Retry {
        listener: String,
        #[command(flatten)]
        which: Choice,
        /// First replace this text in each
        #[arg(long, value_name = "TEXT", requires = "replace_with", allow_hyphen_values = true)]
        find: Option<String>,
        #[arg(long, value_name = "TEXT", requires = "find", allow_hyphen_values = true)]
        replace_with: Option<String>,
    },
    /// Give up what was set aside
    Remove {
        listener: String,
        #[command(flatten)]
        which: Choice,
    },
}

#[derive(Args)]
pub struct Which {
    /// One, by its id
    id: Option<i64>,
    /// Those of this arrival
    #[arg(long, value_name = "ID")]
    arrival: Option<i64>,
    /// Those with this in their reason or title
    #[arg(long)]
    search: Option<String>,
}

#[derive(Args)]
pub struct Choice {
    #[command(flatten)]
    which: Which,
    /// All of them
    #[arg(long, required_unless_present_any = ["id", "arrival", "search"], conflicts_with = "Which")]
    all: bool,
}

impl From<Choice> for SetAsideFilter {
    fn from(Choice { which: Which { id, arrival, search }, .. }: Choice) -> Self {
        Self { id, arrival, search }
    }
}

pub async fn run(verb: Verb, client: &Client) -> Result<()> {
    match verb {
        Verb::List { search, listing } => {
            let page = client
                .call(ListListeners { search, cursor: listing.cursor.clone(), limit: listing.limit })
                .await?;
            listing.print(&page, ["name", "state", "items", "set aside", "last arrival", "source"], |it| {
                let (state, last) =
                    (it.state.as_str().to_owned(), it.last_arrival_at.map(time).unwrap_or_default());
                [
                    it.name.clone(),
                    state,
                    it.items.to_string(),
                    it.set_aside.to_string(),
                    last,
                    it.source.clone(),
                ]
            })
        }
        Verb::Show { listener, .. } => say_json(&client.call(GetListener { listener }).await?),
        Verb::Start { listener } => client.change(StartListener { listener }).await,
        Verb::Stop { listener } => client.change(StopListener { listener }).await,
        Verb::Restart { listener } => client.change(RestartListener { listener }).await,
        Verb::Enable { listener, note: Note { reason, expires_in } } => {
            client.change(EnableListener { listener, reason, expires_in }).await
        }
        Verb::Disable { listener, note: Note { reason, expires_in } } => {
            client.change(DisableListener { listener, reason, expires_in }).await
        }
        Verb::Test { listener } => test(client, listener).await,
        Verb::Trace { listener } => {
            client.change(StartTrace { name: format!("listener/{listener}"), ..Default::default() }).await
        }
        Verb::Override { listener, values, note: Note { reason, expires_in } } => {
            client
                .change(OverrideListener {
                    listener,
                    values: values.into_iter().map(from_here).collect(),
                    reason,
                    expires_in,
                })
                .await
        }
        Verb::Reset { listener, keys } => client.change(ResetListener { listener, keys }).await,
        Verb::Create { listener, values } => {
            client
                .change(CreateListener {
                    listener,
                    rule: typed::<ListenerRule>(values.into_iter().map(from_here).collect())?,
                })
                .await
        }
        Verb::Edit { listener, values } => {
            client
                .change(EditListener { listener, values: values.into_iter().map(from_here).collect() })
                .await
        }
        Verb::Drop { listener } => client.change(DropListener { listener }).await,
        Verb::Preview { listener, file } => {
            let (file_name, base64) = (
                file.file_name().map(|name| name.display().to_string()),
                Some(BASE64_STANDARD.encode(read_file(&file)?)),
            );
            let preview = client.call(PreviewFile { listener, file_name, base64, text: None }).await?;
            say_json(&preview)?;
            preview.refusal.map_or(Ok(()), |reason| Err(Error::invalid(plain(&reason)).into()))
        }
        Verb::Chart { listener, range } => {
            say_json(&client.call(GetListenerChart { listener, range }).await?)
        }
        Verb::Arrivals { listener, listing } => {
            let page = client
                .call(ListArrivals {
                    listener,
                    id: None,
                    cursor: listing.cursor.clone(),
                    limit: listing.limit,
                })
                .await?;
            listing.print(&page, ["id", "time", "state", "items", "set aside", "title", "detail"], |it| {
                let ([id, items, set_aside], state) = (
                    [it.id.unsigned_abs(), it.items, it.set_aside].map(|number| number.to_string()),
                    it.state.as_str(),
                );
                [
                    id,
                    time(it.at),
                    state.to_owned(),
                    items,
                    set_aside,
                    it.title.clone(),
                    it.detail.clone().unwrap_or_default(),
                ]
            })
        }
        Verb::Items { listener, arrival: id, listing } => {
            let page = client
                .call(ListArrivalItems { listener, id, cursor: listing.cursor.clone(), limit: listing.limit })
                .await?;
            listing.print(&page, ["id", "line", "state"], |item| {
                [item.id.to_string(), line(item.line), item.state.clone()]
            })
        }
        Verb::SetAside { listener, which: Which { id, arrival, search }, listing } => {
            let page = client
                .call(ListSetAside {
                    listener,
                    id,
                    arrival,
                    search,
                    cursor: listing.cursor.clone(),
                    limit: listing.limit,
                })
                .await?;
            listing.print(&page, ["id", "time", "what", "title", "line", "reason"], |it| {
                [
                    it.id.to_string(),
                    time(it.at),
                    it.what.as_str().to_owned(),
                    it.title.clone(),
                    line(it.line),
                    it.reason.clone(),
                ]
            })
        }
        Verb::Download { listener, id } => client.download(DownloadSetAside { listener, id }).await,
        Verb::Mend { listener, id, file } => {
            let text = backroom_records::text_of(&ListenerRule::default(), &read_file(&file)?)
                .ok_or_else(|| Error::invalid("the mended file must be text"))?;
            client.change(MendSetAside { listener, id, text }).await
        }
        Verb::Retry { listener, which, find, replace_with } => {
            client.change(RetrySetAside { listener, filter: which.into(), find, replace_with }).await
        }
        Verb::Remove { listener, which } => {
            client.change(RemoveSetAside { listener, filter: which.into() }).await
        }
    }
}

fn line(number: Option<u64>) -> String {
    number.map(|line| line.to_string()).unwrap_or_default()
}

/// A directory is relative to where the command was typed.
fn from_here((key, value): (String, Value)) -> (String, Value) {
    let whole = value.as_str().filter(|_| key == "directory").and_then(|path| std::path::absolute(path).ok());
    (key, whole.map_or(value, |path| path.to_string_lossy().into()))
}

async fn test(client: &Client, listener: String) -> Result<()> {
    client.call(TestListener { listener: listener.clone() }).await?;
    let deadline = Instant::now() + Duration::from_secs(50);
    let nodes = loop {
        let nodes = client.call(GetListener { listener: listener.clone() }).await?.nodes;
        if nodes.iter().all(|node| node.test.is_some()) || Instant::now() > deadline {
            break nodes;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    };
    for node in &nodes {
        say(plain(&format!(
            "{}: {}",
            node.node,
            node.test.as_ref().map_or("no answer", |test| &test.result)
        )))?;
    }
    if nodes.is_empty() || !nodes.iter().all(|node| node.test.as_ref().is_some_and(|test| test.passed)) {
        bail!("the test failed");
    }
    Ok(())
}
