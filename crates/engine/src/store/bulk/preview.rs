//! What a bulk action would do.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use backroom_model::operations::{BulkPreview, ChangedPayload, PayloadChange, StartBulkAction};
use backroom_model::{BulkVerb, PayloadPath, Result};
use sqlx::PgConnection;

use super::step::by_processor;
use crate::explain;
use crate::store::finding::{Columns, Scan, Wanted};
use crate::store::paging;

const PATIENCE: Duration = Duration::from_millis(500);

pub async fn preview(connection: &mut PgConnection, request: &StartBulkAction) -> Result<BulkPreview> {
    let (wanted, as_of) = (super::checked(connection, request).await?, paging::now(connection).await?);
    let examples = match &request.change {
        Some(change) => examples(connection, &wanted, change).await?,
        None => Vec::new(),
    };
    let (count, is_complete) = match wanted.is_plain() {
        true => (wanted.total(connection).await?, true),
        false => count(connection, &wanted).await?,
    };
    let (releases, has_all_releases) = match request.action {
        BulkVerb::Remove => releases(connection, &wanted, request.processor.as_deref()).await?,
        _ => (0, true),
    };
    Ok(BulkPreview { count, is_complete, releases, has_all_releases, examples, as_of })
}

/// How many match, and whether that is all.
async fn count(connection: &mut PgConnection, wanted: &Wanted) -> Result<(u64, bool)> {
    let scan =
        Scan { wanted, columns: Columns::Ids, most: 10_000, patience: PATIENCE / 4, last_position: None };
    let (started, mut count, mut cursor) = (Instant::now(), 0, None);
    loop {
        let found = scan.run(connection, cursor.as_deref()).await?;
        (count, cursor) = (count + found.rows.len() as u64, found.next);
        if cursor.is_none() || started.elapsed() >= PATIENCE {
            return Ok((count, cursor.is_none()));
        }
    }
}

/// It starts from the items that are blocked, which are few even when very many are to be removed.
async fn releases(
    connection: &mut PgConnection,
    wanted: &Wanted,
    processor: Option<&str>,
) -> Result<(u64, bool)> {
    let query = sqlx::query_as(
        "select blockers.* from backroom.current_totals join backroom.processors on id = processor_id,
             backroom.sample_blockers(id, 20000) blockers
         where name = coalesce($1, name) and waiting > 0 and backroom.has_failed_keys(id)",
    );
    let samples: Vec<(Vec<i64>, Vec<i64>, bool)> =
        query.bind(processor).fetch_all(&mut *connection).await.map_err(explain)?;
    let blocked: HashMap<i64, i64> =
        samples.iter().flat_map(|(ids, counts, _)| ids.iter().copied().zip(counts.iter().copied())).collect();
    let wanted = wanted.among(blocked.keys().copied().collect());
    let scan = Scan {
        wanted: &wanted,
        columns: Columns::Ids,
        most: blocked.len(),
        patience: PATIENCE / 2,
        last_position: None,
    };
    let found = scan.run(connection, None).await?;
    let releases = by_processor(&found.rows)?
        .iter()
        .flat_map(|part| &part.1)
        .filter_map(|id| blocked.get(id))
        .sum::<i64>();
    Ok((releases.unsigned_abs(), found.next.is_none() && samples.iter().all(|sample| sample.2)))
}

async fn examples(
    connection: &mut PgConnection,
    wanted: &Wanted,
    change: &PayloadChange,
) -> Result<Vec<ChangedPayload>> {
    let scan = Scan { wanted, columns: Columns::Ids, most: 3, patience: PATIENCE / 2, last_position: None };
    let mut examples = Vec::new();
    for (processor, ids, _) in by_processor(&scan.run(connection, None).await?.rows)? {
        let query = sqlx::query_as(
            "select id, left(jsonb_pretty(whole::jsonb), 4000), left(jsonb_pretty(backroom.changed_payload(whole, $3, $4)::jsonb), 4000)
             from unnest($2) wanted, lateral (select * from backroom.broken_items where processor_id = $1 and id = wanted offset 0) item,
                 backroom.payload_of(id, payload) whole",
        );
        let query = query.bind(processor).bind(ids).bind(change.path.parse::<PayloadPath>()?.as_texts());
        let rows =
            query.bind(change.value.as_ref().map(|value| value.as_str())).fetch_all(&mut *connection).await;
        examples.extend(rows.map_err(explain)?.into_iter().map(|(id, before, after)| ChangedPayload {
            id,
            before,
            after,
        }));
    }
    Ok(examples)
}
