//! The SQL activity.

use super::{Attempt, Failure};
use crate::database::{describe, sqlstate};

pub(super) async fn run(statement: &str, mut attempt: Attempt, payloads: Vec<String>) -> Result<(), Failure> {
    let item = attempt.id;
    let connection = attempt.transaction().await;
    if payloads.len() > 1 {
        // One slow or deadlocked item must not hold up the others. Unlike a lock time-out, this
        // cannot be swallowed by the activity's own `exception when others`.
        sqlx::raw_sql("set local statement_timeout = '250ms'").execute(&mut *connection).await?;
    }
    let query = match payloads.is_empty() {
        true => {
            sqlx::query("select backroom.run_sql($2, array[backroom.payload_of($1, null)::text])").bind(item)
        }
        false => sqlx::query("select backroom.run_sql($2, $1)").bind(payloads),
    };
    query.bind(statement).execute(connection).await?;
    Ok(())
}

impl From<sqlx::Error> for Failure {
    fn from(cause: sqlx::Error) -> Self {
        let (error, sqlstate) = (describe(&cause), sqlstate(&cause).map(str::to_owned));
        let error = match &sqlstate {
            Some(_) if error.starts_with("EXECUTE of transaction commands") => {
                "an activity cannot begin, commit or roll back: Backroom does that for it".to_owned()
            }
            Some(code) => format!("{error} (SQLSTATE {code})"),
            None => error,
        };
        Self { sqlstate, ..Self::new(error) }
    }
}
