//! Paging by cursor, for every list.

use backroom_model::{Error, Page, Result};
use chrono::{DateTime, Utc};
use serde::de::DeserializeOwned;
use sqlx::postgres::PgArguments;
use sqlx::query::QueryScalar;
use sqlx::types::Json;
use sqlx::{PgConnection, Postgres};

use crate::explain;

const USUAL_LIMIT: u32 = 100;
const GREATEST_LIMIT: u32 = 1000;

/// Runs a query that selects each row as JSON. Its last parameter, which is bound here, is its LIMIT.
pub async fn fetch<T: DeserializeOwned + Send + Unpin + 'static>(
    connection: &mut PgConnection,
    query: QueryScalar<'_, Postgres, Json<T>, PgArguments>,
    limit: Option<u32>,
    cursor_of: impl Fn(&T) -> String,
) -> Result<Page<T>> {
    let limit = self::limit(limit)?;
    let rows = query.bind(i64::from(limit) + 1).fetch_all(&mut *connection).await.map_err(explain)?;
    let has_more = rows.len() > limit as usize;
    let items: Vec<T> = rows.into_iter().take(limit as usize).map(|row| row.0).collect();
    let next = items.last().filter(|_| has_more).map(cursor_of);
    Ok(Page { items, next, as_of: now(connection).await?, searched: None })
}

pub fn limit(given: Option<u32>) -> Result<u32> {
    let limit = Some(given.unwrap_or(USUAL_LIMIT)).filter(|limit| (1..=GREATEST_LIMIT).contains(limit));
    limit.ok_or_else(|| Error::invalid(format!("limit must be from 1 to {GREATEST_LIMIT}")))
}

/// The cursor of a list that is ordered by a number.
pub fn number(cursor: Option<&str>) -> Result<Option<i64>> {
    cursor.map(str::parse).transpose().map_err(|_| malformed())
}

/// The cursor of a list that runs from the highest number down.
pub fn before(cursor: Option<&str>) -> Result<i64> {
    Ok(number(cursor)?.unwrap_or(i64::MAX))
}

pub fn malformed() -> Error {
    Error::invalid("the cursor must be the `next` of the page before")
}

pub async fn now(connection: &mut PgConnection) -> Result<DateTime<Utc>> {
    sqlx::query_scalar("select clock_timestamp()").fetch_one(connection).await.map_err(explain)
}
