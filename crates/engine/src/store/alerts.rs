//! Reading alerts, and setting their thresholds. `backroom.survey` raises and clears them.

use std::time::Duration;

use backroom_model::operations::{
    Done, ListAlertThresholds, ListAlerts, ResetAlertThreshold, SetAlertThreshold,
};
use backroom_model::{Alert, AlertKind, AlertThreshold, Error, Page, Result, Span};
use chrono::{DateTime, Utc};
use serde::Deserialize;
use sqlx::PgConnection;
use sqlx::types::Json;

use super::{paging, rules};
use crate::explain;

/// A row of `alerts`, with the database's time.
#[derive(Deserialize)]
pub(super) struct Stored {
    id: i64,
    kind: AlertKind,
    rule: String,
    subject: String,
    amount: f64,
    detail: String,
    since: DateTime<Utc>,
    raised_at: DateTime<Utc>,
    cleared_at: Option<DateTime<Utc>>,
    now: DateTime<Utc>,
}

impl From<Stored> for Alert {
    fn from(
        Stored { id, kind, rule, subject, amount, detail, since, raised_at, cleared_at, now }: Stored,
    ) -> Self {
        let lasted = (cleared_at.unwrap_or(now) - since).as_seconds_f64();
        let about = match kind {
            AlertKind::NewCause => subject.parse().ok(),
            AlertKind::SlowItem | AlertKind::SlowRun | AlertKind::LateRun => detail.parse().ok(),
            _ => None,
        };
        let (message, advice) =
            (kind.message(&rule, &subject, amount, &detail, lasted), kind.advice().to_owned());
        Self {
            id,
            kind,
            rule: Some(rule).filter(|name| !name.is_empty()),
            about,
            message,
            advice,
            raised_at,
            cleared_at,
        }
    }
}

pub async fn list(connection: &mut PgConnection, request: &ListAlerts) -> Result<Page<Alert>> {
    let query = sqlx::query_scalar(
        "select to_json(alert) from (select *, now() from backroom.alerts) alert
         where raised_at is not null and (cleared_at is not null) = $1 and id < $2 order by id desc limit $3",
    );
    let query = query.bind(request.cleared).bind(paging::before(request.cursor.as_deref())?);
    Ok(paging::fetch(connection, query, request.limit, |alert: &Stored| alert.id.to_string())
        .await?
        .map(Alert::from))
}

/// The gravest open alerts, and how many are open.
pub(super) async fn gravest(connection: &mut PgConnection, most: i64) -> sqlx::Result<(Vec<Alert>, u64)> {
    let query = sqlx::query_as(
        "select to_json(alert), count(*) over () from (select *, now() from backroom.alerts) alert
         where not is_closed and raised_at is not null and cleared_at is null
         order by array_position($1, kind), case when kind = 'new_cause' then -amount end, id limit $2",
    );
    let rows: Vec<(Json<Stored>, i64)> =
        query.bind(AlertKind::ALL.map(AlertKind::as_str)).bind(most).fetch_all(connection).await?;
    let count = rows.first().map_or(0, |row| row.1.unsigned_abs());
    Ok((rows.into_iter().map(|(alert, _)| alert.0.into()).collect(), count))
}

#[derive(Deserialize)]
struct StoredThreshold {
    kind: AlertKind,
    rule: String,
    enabled: bool,
    threshold: f64,
}

impl From<StoredThreshold> for AlertThreshold {
    fn from(StoredThreshold { kind, rule, enabled, threshold }: StoredThreshold) -> Self {
        let threshold = match kind {
            _ if kind.is_counted() => threshold.to_string(),
            _ => Span(Duration::from_secs_f64(threshold)).to_string(),
        };
        Self { kind, rule: Some(rule).filter(|name| !name.is_empty()), enabled, threshold }
    }
}

pub async fn list_thresholds(
    connection: &mut PgConnection,
    request: &ListAlertThresholds,
) -> Result<Page<AlertThreshold>> {
    let query = sqlx::query_scalar(
        "select to_json(own) from backroom.alert_thresholds own
         where $1::text is null or (kind, rule) > (split_part($1, '/', 1), split_part($1, '/', 2)) order by kind, rule limit $2",
    );
    let cursor = |row: &StoredThreshold| format!("{}/{}", row.kind.as_str(), row.rule);
    Ok(paging::fetch(connection, query.bind(&request.cursor), request.limit, cursor)
        .await?
        .map(AlertThreshold::from))
}

pub async fn set_threshold(
    connection: &mut PgConnection,
    request: &SetAlertThreshold,
) -> Result<AlertThreshold> {
    let SetAlertThreshold { kind, rule, enabled, threshold } = request;
    if let Some(name) = rule {
        let about = kind
            .rule_kind()
            .ok_or_else(|| Error::invalid(format!("{} is about no one rule", kind.as_str())))?;
        rules::check_exists(connection, about, name).await?;
    }
    let number = |text: &str| match kind {
        _ if kind.is_counted() => text
            .trim()
            .parse::<std::num::NonZeroU32>()
            .map(|count| f64::from(count.get()))
            .map_err(|_| format!("{text:?} is not a whole number from 1")),
        _ => text.parse::<Span>().map(|span| span.0.as_secs_f64()),
    };
    let query = sqlx::query_scalar(
        "insert into backroom.alert_thresholds as own
         select kind, $2, coalesce($3, enabled), coalesce($4, threshold) from backroom.alert_thresholds where kind = $1 and rule = ''
         on conflict (kind, rule) do update set enabled = coalesce($3, own.enabled), threshold = coalesce($4, own.threshold)
         returning to_json(own)",
    );
    let query = query.bind(kind.as_str()).bind(rule.as_deref().unwrap_or_default()).bind(enabled);
    let query = query.bind(threshold.as_deref().map(number).transpose().map_err(Error::invalid)?);
    query.fetch_one(connection).await.map(|Json::<StoredThreshold>(set)| set.into()).map_err(explain)
}

pub async fn reset_threshold(connection: &mut PgConnection, request: &ResetAlertThreshold) -> Result<Done> {
    backroom_model::check_name(&request.rule)?;
    let query = sqlx::query("delete from backroom.alert_thresholds where kind = $1 and rule = $2");
    query
        .bind(request.kind.as_str())
        .bind(&request.rule)
        .execute(connection)
        .await
        .map(|_| Done {})
        .map_err(explain)
}
