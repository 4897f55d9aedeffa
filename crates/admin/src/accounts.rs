//! Finding out who is calling: tokens, passwords, sessions and one-time links.

use std::time::Duration;

use backroom_engine::explain;
use backroom_model::{Actor, Error, ErrorKind, Result, Role, check_name};
use sqlx::{PgConnection, PgExecutor};

use crate::{Admin, audit, secret, users};

pub const SESSION_LIFETIME: Duration = Duration::from_secs(7 * 86_400);
const PASSWORD_LENGTHS: std::ops::RangeInclusive<usize> = 12..=1000;

/// Creating a user and printing a first link take turns, so that no such link outlives its purpose.
const LOCK_INVITATIONS: &str = "lock table backroom.invitations in exclusive mode";

impl Admin {
    pub async fn token_holder(&self, token: &str) -> Result<Option<Actor>> {
        self.actor("token", "select name, role::text from backroom.tokens where secret_hash = $1", token)
            .await
    }

    pub async fn session_holder(&self, session: &str) -> Result<Option<Actor>> {
        let statement = "select name, role::text from backroom.sessions join backroom.users on id = user_id
                         where secret_hash = $1 and expires_at > now()";
        self.actor("user", statement, session).await
    }

    async fn actor(&self, kind: &str, statement: &'static str, secret: &str) -> Result<Option<Actor>> {
        let query = sqlx::query_as(statement).bind(secret::hash(secret));
        let found: Option<(String, String)> =
            query.fetch_optional(self.database.pool()).await.map_err(explain)?;
        found.map(|(name, role)| Ok(Actor { kind: kind.to_owned(), name, role: role.parse()? })).transpose()
    }

    /// Returns the secret of a new session.
    pub async fn sign_in(&self, name: &str, password: String) -> Result<String> {
        let query =
            sqlx::query_as("select id, password_hash from backroom.users where lower(name) = lower($1)");
        let user: Option<(i64, String)> =
            query.bind(name.trim()).fetch_optional(self.database.pool()).await.map_err(explain)?;
        let (id, hash) = user.unzip();
        match (id, secret::verify_password(password, hash).await?) {
            (Some(id), true) => start_session(self.database.pool(), id).await,
            _ => Err(Error::new(ErrorKind::Unauthenticated, "the name or the password is wrong")),
        }
    }

    pub async fn sign_out(&self, session: &str) -> Result<()> {
        let query =
            sqlx::query("delete from backroom.sessions where secret_hash = $1").bind(secret::hash(session));
        query.execute(self.database.pool()).await.map(drop).map_err(explain)
    }

    /// The secret of a link that creates the first administrator, if there is none yet.
    pub async fn invite_first_administrator(&self) -> Result<Option<String>> {
        let mut transaction = self.database.pool().begin().await.map_err(explain)?;
        sqlx::query(LOCK_INVITATIONS).execute(&mut *transaction).await.map_err(explain)?;
        let query = sqlx::query("select from backroom.users where role = 'administrator' limit 1");
        if query.fetch_optional(&mut *transaction).await.map_err(explain)?.is_some() {
            return Ok(None);
        }
        let issued = users::invite(&mut transaction, Role::Administrator, true).await?;
        transaction.commit().await.map_err(explain)?;
        Ok(Some(issued.secret))
    }

    /// The role that a link gives, if it still works.
    pub async fn invited_role(&self, invitation: &str) -> Result<Role> {
        invited_role(self.database.pool(), invitation).await
    }

    /// Uses a link up to create a user. Returns the secret of their first session.
    pub async fn accept_invitation(&self, invitation: &str, name: &str, password: String) -> Result<String> {
        self.invited_role(invitation).await?;
        check_name(name.trim())?;
        if !PASSWORD_LENGTHS.contains(&password.chars().count()) {
            return Err(Error::invalid("the password must have 12 to 1,000 characters"));
        }
        let password_hash = secret::hash_password(password).await?;

        let mut transaction = self.database.pool().begin().await.map_err(explain)?;
        sqlx::query(LOCK_INVITATIONS).execute(&mut *transaction).await.map_err(explain)?;
        let role = invited_role(&mut *transaction, invitation).await?;
        sqlx::query(
            "delete from backroom.invitations where secret_hash = $1 or for_first_administrator and $2",
        )
        .bind(secret::hash(invitation))
        .bind(role == Role::Administrator)
        .execute(&mut *transaction)
        .await
        .map_err(explain)?;
        let user = Actor { kind: "user".to_owned(), name: name.trim().to_owned(), role };
        let id = create_user(&mut transaction, &user, &password_hash).await?;
        let session = start_session(&mut *transaction, id).await?;
        transaction.commit().await.map_err(explain)?;
        Ok(session)
    }
}

async fn invited_role(executor: impl PgExecutor<'_>, invitation: &str) -> Result<Role> {
    let query = sqlx::query_scalar(
        "select role::text from backroom.invitations where secret_hash = $1 and expires_at > now()",
    );
    let role: Option<String> =
        query.bind(secret::hash(invitation)).fetch_optional(executor).await.map_err(explain)?;
    let cure = "this link has been used or has expired. Ask for a new one";
    role.ok_or_else(|| Error::not_found(cure))?.parse()
}

async fn create_user(connection: &mut PgConnection, user: &Actor, password_hash: &str) -> Result<i64> {
    let statement = "insert into backroom.users (name, role, password_hash) values ($1, $2, $3)
                     on conflict do nothing returning id";
    let query = sqlx::query_scalar(statement).bind(&user.name).bind(user.role.as_str()).bind(password_hash);
    let taken =
        || Error::new(ErrorKind::Conflict, format!("the name \"{}\" is taken: choose another", user.name));
    let id = query.fetch_optional(&mut *connection).await.map_err(explain)?.ok_or_else(taken)?;
    let summary = format!("Created the {} \"{}\" from a link.", user.role, user.name);
    audit::record(
        connection,
        user,
        audit::Entry { operation: "create-user", summary: &summary, ..Default::default() },
    )
    .await?;
    Ok(id)
}

async fn start_session(executor: impl PgExecutor<'_>, user: i64) -> Result<String> {
    let secret = secret::generate("brs")?;
    sqlx::query(
        "with expired as (delete from backroom.sessions where expires_at < now())
         insert into backroom.sessions values ($1, $2, now() + make_interval(secs => $3))",
    )
    .bind(secret::hash(&secret))
    .bind(user)
    .bind(SESSION_LIFETIME.as_secs_f64())
    .execute(executor)
    .await
    .map_err(explain)?;
    Ok(secret)
}
