//! The application's SQL, by table.

pub(crate) mod customers;
pub(crate) mod diligence;
pub(crate) mod regulations;

use backroom_engine::explain;
use backroom_model::Result;
use serde::de::DeserializeOwned;
use sqlx::postgres::PgArguments;
use sqlx::query::QueryScalar;
use sqlx::types::Json;
use sqlx::{PgConnection, Postgres};

type JsonQuery<'a, T> = QueryScalar<'a, Postgres, Json<T>, PgArguments>;

async fn one<T: DeserializeOwned + Send + Unpin + 'static>(
    db: &mut PgConnection,
    query: JsonQuery<'_, T>,
) -> Result<T> {
    query.fetch_one(db).await.map(|Json(value)| value).map_err(explain)
}

async fn maybe<T: DeserializeOwned + Send + Unpin + 'static>(
    db: &mut PgConnection,
    query: JsonQuery<'_, T>,
) -> Result<Option<T>> {
    Ok(query.fetch_optional(db).await.map_err(explain)?.map(|Json(value)| value))
}
