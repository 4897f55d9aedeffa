//! Everything that an operator can read or do, behind one entry point that checks the permission,
//! runs the operation and writes the audit row.

mod accounts;
mod audit;
mod registry;
mod secret;
mod tokens;
mod users;

use backroom_engine::{Database, explain};
use backroom_model::operations::{About, Answer};
use backroom_model::{Actor, Error, ErrorKind, Result};
use sqlx::PgConnection;

pub use accounts::SESSION_LIFETIME;
pub use registry::{Input, Perform, operations};

#[derive(Clone)]
pub struct Admin {
    database: Database,
}

impl Admin {
    pub fn new(database: &Database) -> Self {
        Self { database: database.clone() }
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
        let reply = request.perform(connection).await?;
        if O::ABOUT.is_audited() {
            audit::record(
                connection,
                actor,
                O::ABOUT.name,
                true,
                &request.summary(&reply),
                &json_of(request),
            )
            .await?;
        }
        Ok(reply)
    }

    /// Runs an operation that arrived by name, as from REST or the console.
    pub async fn call_named(&self, actor: &Actor, name: &str, input: Input<'_>) -> Result<Answer> {
        let entry = registry::find(name)?;
        // Checked before decoding, so that a refusal is audited whatever was sent.
        self.authorize(actor, entry.about, || input.text().to_owned()).await?;
        (entry.call)(self, actor, input).await
    }

    async fn authorize(&self, actor: &Actor, about: About, request: impl FnOnce() -> String) -> Result<()> {
        if actor.role.may(about.permission) {
            return Ok(());
        }
        let message = format!("the {} role may not {}", actor.role, about.name.replace('-', " "));
        if about.is_audited() {
            let mut connection = self.database.pool().acquire().await.map_err(explain)?;
            audit::record(
                &mut connection,
                actor,
                about.name,
                false,
                &format!("Refused: {message}."),
                &request(),
            )
            .await?;
        }
        Err(Error::new(ErrorKind::Forbidden, message))
    }
}

fn json_of(request: &impl Perform) -> String {
    serde_json::to_string(request).unwrap_or_default()
}
