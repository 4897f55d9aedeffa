//! `backroom node`.

use std::time::Duration;

use anyhow::Result;
use backroom_model::NodeState;
use backroom_model::operations::{DrainNode, ListNodes, ResumeNode};
use clap::Subcommand;

use super::client::Client;
use super::output::{Listing, say, time};

#[derive(Subcommand)]
pub enum Verb {
    /// List the nodes. --json includes the health of their loops, and what they are running
    List(Listing),
    /// Have a node give its work to the others, and start nothing more
    Drain {
        name: String,
        /// Return only once its running items have finished
        #[arg(long)]
        wait: bool,
    },
    /// Let a drained node take work again
    Resume { name: String },
}

pub async fn run(verb: Verb, client: &Client) -> Result<()> {
    match verb {
        Verb::List(listing) => {
            let page =
                client.call(ListNodes { cursor: listing.cursor.clone(), limit: listing.limit }).await?;
            listing.print(
                &page,
                ["name", "state", "types", "version", "threads", "since", "failing"],
                |node| {
                    let failing: Vec<&str> = node
                        .loops
                        .iter()
                        .filter(|health| health.failing_seconds.is_some())
                        .map(|health| &*health.name)
                        .collect();
                    let threads = format!("{}/{}", node.busy_threads, node.threads);
                    [
                        node.name.clone(),
                        node.state.as_str().to_owned(),
                        node.node_types.join(", "),
                        node.version.clone(),
                        threads,
                        time(node.since),
                        failing.join(", "),
                    ]
                },
            )
        }
        Verb::Drain { name, wait } => {
            client.change(DrainNode { name: name.clone() }).await?;
            if wait { until_drained(client, &name).await } else { Ok(()) }
        }
        Verb::Resume { name } => client.change(ResumeNode { name }).await,
    }
}

async fn until_drained(client: &Client, name: &str) -> Result<()> {
    loop {
        let nodes = client.call(ListNodes { cursor: None, limit: Some(1000) }).await?.items;
        match nodes.iter().find(|node| node.name == name).map(|node| node.state) {
            Some(NodeState::Draining) => tokio::time::sleep(Duration::from_millis(250)).await,
            Some(NodeState::Working) => anyhow::bail!("someone has resumed it"),
            _ => return say("It is safe to stop."),
        }
    }
}
