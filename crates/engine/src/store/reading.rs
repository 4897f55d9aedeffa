//! The statements that find ready items, and make delayed ones ready.

use std::sync::Arc;
use std::time::Instant;

use chrono::{DateTime, Utc};
use futures::TryStreamExt;
use sqlx::postgres::PgRow;
use sqlx::{PgConnection, Row};

use crate::flow::{Item, ReadRequest, Slots, Ticket};

#[derive(sqlx::FromRow)]
pub(crate) struct Sample {
    pub last_position: i64,
    pub open_transactions: Vec<i64>,
    pub server_started_at: DateTime<Utc>,
}

pub(crate) async fn sample(connection: &mut PgConnection) -> sqlx::Result<Sample> {
    sqlx::query_as("select * from backroom.sample_positions()").fetch_one(connection).await
}

/// Returns the items for each request, in order of position.
pub(crate) async fn read(
    connection: &mut PgConnection,
    requests: &[ReadRequest],
    largest_payload: usize,
    last_position: i64,
    (open, floors): (Vec<i64>, Vec<i64>),
) -> sqlx::Result<Vec<Vec<Item>>> {
    let mut items: Vec<Vec<Item>> = requests.iter().map(|_| Vec::new()).collect();
    let mut rows = sqlx::query("select * from backroom.read_ready($1, $2, $3, $4, $5, $6, $7, $8, $9)")
        .bind(requests.iter().map(|request| request.processor).collect::<Vec<_>>())
        .bind(requests.iter().map(|request| request.slots.0).collect::<Vec<_>>())
        .bind(
            requests
                .iter()
                .map(|request| (request.priority as i64 - 1) << Ticket::NUMBER_BITS)
                .collect::<Vec<_>>(),
        )
        .bind(requests.iter().map(|request| request.cursor).collect::<Vec<_>>())
        .bind(requests.iter().map(|request| request.limit as i32).collect::<Vec<_>>())
        .bind(largest_payload as i32)
        .bind(last_position)
        .bind(open)
        .bind(floors)
        .fetch(connection);
    let read_at = Instant::now();
    while let Some(row) = rows.try_next().await? {
        let request: i64 = row.try_get(0)?;
        items[request as usize - 1].push(item_of(&row, read_at)?);
    }
    Ok(items)
}

fn item_of(row: &PgRow, read_at: Instant) -> sqlx::Result<Item> {
    let count = |column: usize| row.try_get(column).map(i32::unsigned_abs);
    let text = |column: usize| row.try_get::<Option<&str>, _>(column).map(|text| text.map(Arc::from));
    Ok(Item {
        ticket: Ticket {
            position: row.try_get(1)?,
            id: row.try_get(2)?,
            slot: Slots::only(row.try_get(3)?),
            key: text(4)?,
        },
        payload: row.try_get(5)?,
        size: count(6)?,
        attempts: count(7)?,
        revision: count(8)?,
        unfinished: count(9)?,
        has_place: row.try_get(10)?,
        key_is_blocked: row.try_get(11)?,
        access_group: text(12)?,
        activity: text(13)?,
        waited: (row.try_get(14)?, read_at),
        holds: text(15)?,
        is_for_a_peer: false,
    })
}

/// A payload that its read left out. `None` means that the item is no longer ready.
pub(crate) async fn payload(
    connection: &mut PgConnection,
    processor: i32,
    position: i64,
) -> sqlx::Result<Option<String>> {
    // It comes in slices, as the driver would otherwise hold further copies of the whole.
    let statement = "select size, substring(bytes from start for 65536)
         from (
             select size, convert_to(backroom.payload_of(id, payload)::text, 'UTF8') as bytes
             from backroom.ready_items where processor_id = $1 and position = $2 offset 0
         ) item, generate_series(1, octet_length(bytes), 65536) start";
    let mut slices = sqlx::query(statement).bind(processor).bind(position).fetch(connection);
    let mut payload: Option<Vec<u8>> = None;
    while let Some(slice) = slices.try_next().await? {
        let size = slice.try_get::<i32, _>(0)?.unsigned_abs() as usize;
        payload.get_or_insert_with(|| Vec::with_capacity(size)).extend_from_slice(slice.try_get(1)?);
    }
    payload.map(String::from_utf8).transpose().map_err(|cause| sqlx::Error::Decode(cause.into()))
}

/// Returns the seconds until the next delayed item is due.
pub(crate) async fn promote_due_items(connection: &mut PgConnection) -> sqlx::Result<Option<f64>> {
    sqlx::query_scalar("select backroom.promote_due_items(5000)").fetch_one(connection).await
}

/// Those of these positions that no longer hold a ready item.
pub(crate) async fn missing(
    connection: &mut PgConnection,
    processor: i32,
    positions: &[i64],
) -> sqlx::Result<Vec<i64>> {
    let statement =
        "select wanted from unnest($2) wanted where backroom.ready_rows($1, array[wanted]) = '{}'";
    sqlx::query_scalar(statement).bind(processor).bind(positions).fetch_all(connection).await
}
