//! The SQL activity.

use backroom_model::Span;

use super::{Attempt, Failure, Verdict, notices};
use crate::database::{describe, server_error, sqlstate};

pub(super) async fn run(statement: &str, mut attempt: Attempt, payloads: Vec<String>) -> Result<(), Failure> {
    // `run_sql` takes the role for each item, and not while a large payload is looked up.
    let (item, access_group) = (attempt.id, attempt.access_group.take());
    let (log, is_shared) = (attempt.shared_log(), payloads.len() > 1);
    let source = attempt.source.clone();
    let ids = if is_shared { std::mem::take(&mut attempt.sharers) } else { vec![item] };
    attempt.step(format_args!("SQL: {}", statement.trim()));
    let connection = attempt.transaction().await;
    if is_shared {
        // One slow or deadlocked item must not hold up the others. Unlike a lock time-out, this
        // cannot be swallowed by the activity's own `exception when others`.
        sqlx::raw_sql("set local statement_timeout = '250ms'").execute(&mut *connection).await?;
    }
    let query = match payloads.is_empty() {
        true => {
            sqlx::query("select backroom.run_sql($2, array[backroom.payload_of($1, null)::text], $3, $4, $5)")
                .bind(item)
        }
        false => sqlx::query("select backroom.run_sql($2, $1, $3, $4, $5)").bind(payloads),
    };
    notices::capture(
        log.clone(),
        query.bind(statement).bind(access_group.as_deref()).bind(&*source).bind(ids).execute(connection),
    )
    .await?;
    if is_shared && !log.is_empty() {
        // It is not known whose lines they are. This code has them run one by one, as a time-out does.
        return Err(Failure {
            sqlstate: Some("57014".to_owned()),
            ..Failure::new("items that log cannot share")
        });
    }
    Ok(())
}

impl From<sqlx::Error> for Failure {
    fn from(cause: sqlx::Error) -> Self {
        let (error, sqlstate) = (describe(&cause), sqlstate(&cause).map(str::to_owned));
        let error = match &sqlstate {
            Some(_) if error.starts_with("EXECUTE of transaction commands") => {
                "an activity cannot begin, commit or roll back: Backroom does that for it".to_owned()
            }
            // Its hint is a length of time, and no part of the message.
            Some(code) if code == "BR002" => {
                server_error(&cause).map_or(error, |cause| cause.message().to_owned())
            }
            Some(code) => format!("{error} (SQLSTATE {code})"),
            None => error,
        };
        let verdict = match sqlstate.as_deref() {
            Some("BR001") => Verdict::ForGood,
            Some("BR002") => Verdict::Later,
            // `dblink` or a foreign table could not connect.
            Some("08001") => Verdict::Unreachable,
            _ => Verdict::Failed,
        };
        let hint = server_error(&cause).and_then(|error| error.hint()).filter(|_| verdict == Verdict::Later);
        let retry_after = hint.and_then(|hint| hint.parse::<Span>().ok()).map(|span| span.0);
        Self { verdict, retry_after, sqlstate, ..Self::new(error) }
    }
}
