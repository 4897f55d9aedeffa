//! `backroom node`.

use anyhow::Result;
use backroom_model::operations::ListNodes;
use clap::Subcommand;

use super::client::Client;
use super::output::{Listing, time};

#[derive(Subcommand)]
pub enum Verb {
    /// List the live nodes
    List(Listing),
}

pub async fn run(Verb::List(listing): Verb, client: &Client) -> Result<()> {
    let page = client.call(ListNodes { cursor: listing.cursor.clone(), limit: listing.limit }).await?;
    listing.print(&page, ["name", "types", "busy threads", "started"], |node| {
        [node.name.clone(), node.node_types.join(", "), node.busy_threads.to_string(), time(node.started_at)]
    })
}
