//! The command line's way to the database, where it acts as an administrator.

use futures::TryStreamExt;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use backroom_admin::{Admin, Perform};
use backroom_engine::Database;
use backroom_model::{Actor, Role};
use nix::unistd::{Uid, User};

use super::output::say;
use crate::embedded::{self, Embedded};

pub enum Location {
    Url(String),
    Embedded(PathBuf),
}

impl Location {
    pub fn from_environment(demo: bool) -> Result<Self> {
        Ok(match std::env::var("DATABASE_URL") {
            _ if demo => Self::Embedded(embedded::data_folder()?.join("demo")),
            Ok(url) if !url.is_empty() => Self::Url(url),
            _ => Self::Embedded(embedded::data_folder()?),
        })
    }
}

pub struct Client {
    pub admin: Admin,
    pub actor: Actor,
    /// Keeps the embedded server running.
    _embedded: Option<Embedded>,
}

impl Client {
    pub async fn open(location: &Location) -> Result<Self> {
        let (database, embedded) = match location {
            Location::Url(url) => {
                (Database::connect(url).await.map_err(|error| error.at("DATABASE_URL"))?, None)
            }
            Location::Embedded(folder) => {
                let embedded = Embedded::join(folder).await?;
                (embedded.database().clone(), Some(embedded))
            }
        };
        let user = Uid::current();
        let name = User::from_uid(user).ok().flatten().map_or_else(|| user.to_string(), |user| user.name);
        let actor = Actor { kind: "cli".to_owned(), name, role: Role::Administrator };
        Ok(Self { admin: Admin::new(&database), actor, _embedded: embedded })
    }

    pub fn database(&self) -> &Database {
        self.admin.database()
    }

    pub async fn call<O: Perform>(&self, request: O) -> Result<O::Reply> {
        Ok(self.admin.call(&self.actor, &request).await?)
    }

    /// Writes the file that an operation makes to standard output.
    pub async fn download<O: Perform>(&self, request: O) -> Result<()> {
        let query = serde_urlencoded::to_string(request)?;
        let mut chunks =
            std::pin::pin!(self.admin.download(self.actor.clone(), O::ABOUT.name.to_owned(), query));
        while let Some(chunk) = chunks.try_next().await? {
            std::io::stdout().write_all(&backroom_engine::store::attachments::bytes_of(chunk)?)?;
        }
        Ok(())
    }

    /// Makes a change, and says what it did.
    pub async fn change(&self, request: impl Perform) -> Result<()> {
        say(request.summary(&self.admin.call(&self.actor, &request).await?))
    }
}
