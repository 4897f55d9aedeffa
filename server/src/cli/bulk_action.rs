//! `backroom bulk-action`, and seeing one through.

use std::io::IsTerminal;

use anyhow::Result;
use backroom_engine::store::bulk;
use backroom_model::operations::{
    CancelBulkAction, GetBulkAction, ListBulkActions, ResumeBulkAction, UndoBulkAction,
};
use backroom_model::{BulkAction, BulkStatus};
use clap::Subcommand;

use super::client::Client;
use super::output::{Listing, plain, say, time};

#[derive(Subcommand)]
pub enum Verb {
    /// List the bulk actions, newest first
    List(Listing),
    /// Wait for one to end
    Wait { id: i64 },
    /// End one where it is
    Cancel { id: i64 },
    /// Let a paused one go on
    Resume {
        id: i64,
        /// Even if its items fail again
        #[arg(long)]
        ignore_failures: bool,
    },
    /// Restore the items of a removal
    Undo { id: i64 },
}

pub async fn run(verb: Verb, client: &Client) -> Result<()> {
    let action = match verb {
        Verb::List(listing) => {
            let page =
                client.call(ListBulkActions { cursor: listing.cursor.clone(), limit: listing.limit }).await?;
            return listing.print(&page, ["id", "processor", "started", "by", "done", "result"], |action| {
                let processor = action.processor.clone().unwrap_or_else(|| "all".to_owned());
                [
                    action.id.to_string(),
                    processor,
                    time(action.started_at),
                    action.started_by.clone(),
                    format!("{}%", action.percent()),
                    action.describe(),
                ]
            });
        }
        Verb::Cancel { id } => return client.change(CancelBulkAction { id }).await,
        Verb::Wait { id } => client.call(GetBulkAction { id }).await?,
        Verb::Resume { id, ignore_failures } => client.call(ResumeBulkAction { id, ignore_failures }).await?,
        Verb::Undo { id } => client.call(UndoBulkAction { id }).await?,
    };
    follow(client, action, false).await
}

/// Takes its turn at the work, so that it ends even with no node running. Interrupting it loses nothing.
pub async fn follow(client: &Client, mut action: BulkAction, detach: bool) -> Result<()> {
    let (id, shows_progress) = (action.id, std::io::stderr().is_terminal());
    while action.status == BulkStatus::Running && !detach {
        if shows_progress {
            eprint!("\r{}% {}", action.percent(), action.describe());
        }
        let pause = bulk::advance(&mut *client.database().pool().acquire().await?, Some(id)).await?;
        tokio::time::sleep(pause.unwrap_or_default()).await;
        action = client.call(GetBulkAction { id }).await?;
    }
    if shows_progress {
        eprint!("\r\x1b[K");
    }
    let said = plain(&action.describe());
    match action.status {
        BulkStatus::Paused => anyhow::bail!("{said} `backroom bulk-action resume {id}` goes on."),
        BulkStatus::Running => say(format!("{said} `backroom bulk-action wait {id}` follows it.")),
        _ if action.can_undo => say(format!("{said} `backroom bulk-action undo {id}` brings them back.")),
        _ => say(said),
    }
}
