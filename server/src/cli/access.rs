//! `backroom token`, `backroom user` and `backroom audit`.

use anyhow::Result;
use backroom_app::paths;
use backroom_model::operations::{
    CreateToken, InviteUser, ListAudit, ListTokens, ListUsers, RemoveUser, RevokeToken, SetUserRole,
};
use backroom_model::{Page, Role, User};
use clap::Subcommand;

use super::client::Client;
use super::output::{Listing, say, time};

#[derive(Subcommand)]
pub enum TokenVerb {
    /// Print a new token. It cannot be shown again
    Create {
        name: String,
        /// producer, observer, operator or administrator
        #[arg(long)]
        role: Role,
    },
    /// List the tokens' names and roles
    List(Listing),
    /// End a token at once, on every node
    Revoke { name: String },
}

#[derive(Subcommand)]
pub enum UserVerb {
    /// Print a link that creates one user. It works once, within a day
    Invite {
        /// observer, operator or administrator
        #[arg(long)]
        role: Role,
        /// The console's address, with its base path
        #[arg(long, default_value = "http://127.0.0.1:3000")]
        url: String,
    },
    /// List the users and their roles
    List(Listing),
    /// Give a user another role, at once
    Role {
        name: String,
        /// observer, operator or administrator
        role: Role,
    },
    /// Remove a user, and end their sessions
    Remove { name: String },
}

pub async fn token(verb: TokenVerb, client: &Client) -> Result<()> {
    match verb {
        TokenVerb::Create { name, role } => {
            // A token is often the first thing that a deployment asks for.
            client.database().migrate().await?;
            say(client.call(CreateToken { name, role }).await?.secret)
        }
        TokenVerb::List(listing) => holders(
            &listing,
            &client.call(ListTokens { cursor: listing.cursor.clone(), limit: listing.limit }).await?,
        ),
        TokenVerb::Revoke { name } => client.change(RevokeToken { name }).await,
    }
}

pub async fn user(verb: UserVerb, client: &Client) -> Result<()> {
    match verb {
        UserVerb::Invite { role, url } => {
            let invitation = client.call(InviteUser { role }).await?;
            say(format!("{}{}", url.trim_end_matches('/'), paths::setup(&invitation.secret)))
        }
        UserVerb::List(listing) => holders(
            &listing,
            &client.call(ListUsers { cursor: listing.cursor.clone(), limit: listing.limit }).await?,
        ),
        UserVerb::Role { name, role } => client.change(SetUserRole { name, role }).await,
        UserVerb::Remove { name } => client.change(RemoveUser { name }).await,
    }
}

fn holders(listing: &Listing, page: &Page<User>) -> Result<()> {
    listing.print(page, ["name", "role", "created"], |user| {
        [user.name.clone(), user.role.to_string(), time(user.created_at)]
    })
}

pub async fn audit(search: Option<String>, listing: Listing, client: &Client) -> Result<()> {
    let page =
        client.call(ListAudit { search, cursor: listing.cursor.clone(), limit: listing.limit }).await?;
    listing.print(&page, ["time", "actor", "operation", "summary"], |entry| {
        [time(entry.at), entry.actor.clone(), entry.operation.clone(), entry.summary.clone()]
    })
}
