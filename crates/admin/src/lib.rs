//! Everything that an operator can read or do, behind one entry point that checks the permission,
//! runs the operation and writes the audit row.

mod accounts;
mod audit;
mod export;
mod registry;
mod secret;
mod tokens;
mod users;

use std::sync::Arc;

use backroom_engine::{Database, explain};
use backroom_model::operations::{About, Answer, Chunk, Method};
use backroom_model::{Actor, Error, ErrorKind, Result};
use futures::Stream;
use sqlx::PgConnection;

use crate::registry::Entry;

pub use accounts::SESSION_LIFETIME;
pub use registry::{Caller, Input, Perform};

#[derive(Clone)]
pub struct Admin {
    database: Database,
    entries: Arc<[Entry]>,
}

impl Admin {
    pub fn new(database: &Database) -> Self {
        Self { database: database.clone(), entries: registry::ENTRIES.into() }
    }

    /// Adds an application's own operation. Its name and its path must be new.
    pub fn with<O: Perform>(self) -> Self {
        Self { entries: self.entries.iter().copied().chain([Entry::of::<O>()]).collect(), ..self }
    }

    pub fn operations(&self) -> impl Iterator<Item = About> {
        self.entries.iter().map(|entry| entry.about)
    }

    fn find(&self, name: &str) -> Result<&Entry> {
        let entry = self.entries.iter().find(|entry| entry.about.name == name);
        entry.ok_or_else(|| Error::not_found(format!("there is no operation named {name:?}")))
    }

    pub fn database(&self) -> &Database {
        &self.database
    }

    /// Runs an operation. A change and its audit row commit together.
    pub async fn call<O: Perform>(&self, actor: &Actor, request: &O) -> Result<O::Reply> {
        // Before a connection is taken, as recording a refusal needs one of its own.
        self.authorize(actor, O::ABOUT, || json_of(request)).await?;
        let pool = self.database.pool();
        if !O::ABOUT.is_audited() {
            return self.call_on(&mut *pool.acquire().await.map_err(explain)?, actor, request).await;
        }
        let mut transaction = pool.begin().await.map_err(explain)?;
        let reply = self.call_on(&mut transaction, actor, request).await?;
        transaction.commit().await.map_err(explain)?;
        Ok(reply)
    }

    /// Runs an operation in the caller's transaction, so that several can commit as one.
    pub async fn call_on<O: Perform>(
        &self,
        connection: &mut PgConnection,
        actor: &Actor,
        request: &O,
    ) -> Result<O::Reply> {
        self.authorize(actor, O::ABOUT, || json_of(request)).await?;
        let subject = request.subject();
        let before = audit::state_of(connection, subject.as_ref()).await?;
        let reply = request.perform(connection, actor).await?;
        if O::ABOUT.is_audited() {
            let (after, mut changes) =
                (audit::state_of(connection, subject.as_ref()).await?, request.changes(&reply));
            changes.extend(subject.iter().flat_map(|subject| audit::differences(subject, &before, &after)));
            let (summary, events) = (request.summary(&reply), request.events(&reply));
            let entry = audit::Entry {
                operation: O::ABOUT.name,
                is_refused: false,
                summary: &summary,
                request: &json_of(request),
                changes,
            };
            audit::record(connection, actor, entry).await?;
            audit::mark(connection, actor, events).await?;
        }
        Ok(reply)
    }

    /// Runs an operation that arrived by name, as from REST or the console.
    pub async fn call_named(&self, actor: &Actor, name: &str, input: Input<'_>) -> Result<Answer> {
        let entry = self.find(name)?;
        // Checked before decoding, so that a refusal is audited whatever was sent.
        self.authorize(actor, entry.about, || input.text().to_owned()).await?;
        (entry.call)(self, actor, input).await
    }

    /// The parts of the file that an operation of [`Method::Download`] makes, from a URL's query.
    ///
    /// [`Method::Download`]: backroom_model::operations::Method::Download
    pub fn download(
        &self,
        actor: Actor,
        name: String,
        query: String,
    ) -> impl Stream<Item = Result<Chunk>> + use<> {
        let admin = self.clone();
        futures::stream::try_unfold(Some(String::new()), move |cursor: Option<String>| {
            let (admin, actor, name, query) = (admin.clone(), actor.clone(), name.clone(), query.clone());
            async move {
                let Some(cursor) = cursor else { return Ok(None) };
                if admin.find(&name)?.about.method != Method::Download {
                    return Err(Error::not_found(format!("{name} makes no file")));
                }
                let answer =
                    admin.call_named(&actor, &name, Input::Query(&format!("{query}{cursor}"))).await?;
                let chunk: Chunk = serde_json::from_str(answer.reply.as_str()).map_err(Error::internal)?;
                let next = chunk.next.as_ref().map(|next| format!("&cursor={next}"));
                Ok(Some((chunk, next)))
            }
        })
    }

    async fn authorize(&self, actor: &Actor, about: About, request: impl FnOnce() -> String) -> Result<()> {
        if actor.role.may(about.permission) {
            return Ok(());
        }
        let message = format!("the {} role may not {}", actor.role, about.name.replace('-', " "));
        if about.is_audited() {
            let mut connection = self.database.pool().acquire().await.map_err(explain)?;
            let (summary, request) = (&format!("Refused: {message}."), &request());
            let entry = audit::Entry {
                operation: about.name,
                is_refused: true,
                summary,
                request,
                changes: Vec::new(),
            };
            audit::record(&mut connection, actor, entry).await?;
        }
        Err(Error::new(ErrorKind::Forbidden, message))
    }
}

fn json_of(request: &impl Perform) -> String {
    serde_json::to_string(request).unwrap_or_default()
}
