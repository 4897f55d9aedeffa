//! Connecting to PostgreSQL, migrating it, and putting its errors into words.

use std::fmt::Write;
use std::time::Duration;

use backroom_model::{Error, ErrorKind, Result};
use sqlx::migrate::{MigrateError, Migrator};
use sqlx::postgres::{PgConnectOptions, PgDatabaseError, PgPoolOptions};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, PgConnection, PgPool};

use crate::address;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// A PostgreSQL database that has answered. Clones share one pool.
#[derive(Clone)]
pub struct Database {
    pool: PgPool,
}

impl Database {
    pub async fn connect(url: &str) -> Result<Self> {
        Self::connect_with(address::parse(url)?).await
    }

    pub async fn connect_with(options: PgConnectOptions) -> Result<Self> {
        // Poolers refuse `extra_float_digits`.
        let options = options.extra_float_digits(None).disable_statement_logging();
        // A pool would retry until its time-out and hide the cause.
        let mut connection = open(&options).await.map_err(|cause| address::unreachable(&options, &cause))?;
        check_server(&mut connection).await?;
        connection.close().await.map_err(explain)?;
        Ok(Self { pool: engine_pool(options) })
    }

    pub fn pool(&self) -> &PgPool {
        &self.pool
    }

    /// Creates or updates the `backroom` schema. Any number of callers may do so at once.
    pub async fn migrate(&self) -> Result<()> {
        self.migrate_schema("backroom", migrator()).await
    }

    /// Does the same for an application's own schema, whose table `migrations` records what has run.
    pub async fn migrate_schema(&self, schema: &'static str, mut migrator: Migrator) -> Result<()> {
        // Its own lock belongs to a session, which a pooler does not keep.
        migrator.set_locking(false);
        migrator.dangerous_set_table_name(format!("{schema}.migrations"));
        let mut transaction = self.pool.begin().await.map_err(explain)?;
        // Creating a schema takes a right that an owner of an existing one may lack.
        let prepare = format!(
            "select pg_advisory_xact_lock(1650553707, 0);
             do $$ begin if to_regnamespace('{schema}') is null then create schema {schema}; end if; end $$;
             set local client_min_messages = warning"
        );
        sqlx::raw_sql(AssertSqlSafe(prepare)).execute(&mut *transaction).await.map_err(explain)?;
        migrator.run_direct(None, &mut *transaction, false).await.map_err(|cause| match cause {
            MigrateError::VersionMissing(version) => Error::invalid(format!(
                "the database has migration {version} from a newer Backroom: upgrade this program"
            )),
            MigrateError::Execute(cause) | MigrateError::ExecuteMigration(cause, _) => explain(cause),
            cause => Error::internal(cause),
        })?;
        transaction.commit().await.map_err(explain)
    }

    /// A script that does to an empty database what [`Self::migrate`] does.
    pub fn migration_script() -> String {
        let mut script = String::from(
            "begin;\ncreate schema if not exists backroom;\ncreate table backroom.migrations (
    version bigint primary key, description text not null, installed_on timestamptz not null default now(),
    success boolean not null, checksum bytea not null, execution_time bigint not null\n);\n",
        );
        for migration in migrator().iter() {
            let (version, description) = (migration.version, &migration.description);
            let checksum =
                migration.checksum.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().concat();
            let _ = write!(
                script,
                "\n{}\ninsert into backroom.migrations values \
                 ({version}, '{description}', now(), true, decode('{checksum}', 'hex'), 0);\n",
                migration.sql.as_str()
            );
        }
        script + "commit;\n"
    }
}

fn migrator() -> Migrator {
    sqlx::migrate!("../../migrations")
}

pub(crate) fn engine_pool(options: PgConnectOptions) -> PgPool {
    pool_options()
        .after_connect(|connection, _| Box::pin(read_committed(connection)))
        .connect_lazy_with(options)
}

pub(crate) fn pool_options() -> PgPoolOptions {
    PgPoolOptions::new().acquire_timeout(CONNECT_TIMEOUT).after_release(|connection, _| {
        // One large payload must not stay allocated for the life of its connection.
        connection.shrink_buffers();
        Box::pin(async { Ok(true) })
    })
}

/// A connection for the engine's own statements.
pub(crate) async fn open(options: &PgConnectOptions) -> sqlx::Result<PgConnection> {
    let connecting = tokio::time::timeout(CONNECT_TIMEOUT, options.connect());
    let mut connection = connecting.await.map_err(std::io::Error::from)??;
    read_committed(&mut connection).await?;
    Ok(connection)
}

/// The engine's functions need a new snapshot for each statement, whatever the database's default.
async fn read_committed(connection: &mut PgConnection) -> sqlx::Result<()> {
    let statement = "select set_config('default_transaction_isolation', 'read committed', false)
                     where current_setting('default_transaction_isolation') <> 'read committed'";
    sqlx::query(statement).execute(connection).await.map(drop)
}

async fn check_server(connection: &mut PgConnection) -> Result<()> {
    let (version, encoding): (i32, String) =
        sqlx::query_as("select current_setting('server_version_num')::int, getdatabaseencoding()::text")
            .fetch_one(connection)
            .await
            .map_err(explain)?;
    if version < 150_000 {
        return Err(Error::invalid(format!("this is PostgreSQL {}: use 15 or later", version / 10_000)));
    }
    if !matches!(encoding.as_str(), "UTF8" | "SQL_ASCII") {
        return Err(Error::invalid(format!("the database's encoding is {encoding}: use one that is UTF8")));
    }
    Ok(())
}

pub(crate) fn server_error(cause: &sqlx::Error) -> Option<&PgDatabaseError> {
    cause.as_database_error()?.try_downcast_ref()
}

/// The server's message with its detail and hint, or the driver's.
pub(crate) fn describe(cause: &sqlx::Error) -> String {
    match (server_error(cause), cause) {
        (Some(error), _) => {
            let sentences = [Some(error.message()), error.detail(), error.hint()].into_iter().flatten();
            sentences
                .map(str::to_owned)
                .reduce(|text, next| format!("{}. {next}", text.trim_end_matches('.')))
                .unwrap_or_default()
        }
        (None, sqlx::Error::Io(cause)) => cause.to_string(),
        (None, cause) => cause.to_string(),
    }
}

pub(crate) fn sqlstate(cause: &sqlx::Error) -> Option<&str> {
    server_error(cause).map(PgDatabaseError::code)
}

/// Turns the failure of one of Backroom's own statements into an error for its caller.
pub fn explain(cause: sqlx::Error) -> Error {
    let message = describe(&cause);
    let mut error = match (sqlstate(&cause), &cause) {
        (Some("42704"), _) => Error::not_found(message),
        (Some("BR001" | "BR003"), _) => Error::new(ErrorKind::Conflict, message),
        // Its hint is a length of time, and no part of the message.
        (Some("BR002"), _) => {
            Error::new(ErrorKind::Locked, server_error(&cause).map_or("", PgDatabaseError::message))
        }
        (Some("54000"), _) => Error::new(ErrorKind::TooLarge, message),
        (Some("42501"), _) => Error::new(
            ErrorKind::Forbidden,
            format!(
                "{message}. Connect as the owner of the schema `backroom`. To create it, a role needs `grant create on database NAME to ROLE`."
            ),
        ),
        (Some("3F000" | "42P01"), _) => Error::invalid(format!("{message}. Run `backroom migrate` first.")),
        (Some(code), _) if code.starts_with("22") || code == "0A000" => Error::invalid(message),
        (Some(code), _) if !matches!(&code[..2], "08" | "25" | "40" | "53" | "57") => {
            Error::internal(message)
        }
        (None, sqlx::Error::ColumnDecode { .. }) => Error::internal(message),
        _ => Error::new(
            ErrorKind::Unavailable,
            format!("the database is not available: {message}. Try again."),
        ),
    };
    // `check_payloads` puts the number of the refused payload there.
    error.index = server_error(&cause).and_then(|error| error.column()?.parse::<u32>().ok()?.checked_sub(1));
    error
}
