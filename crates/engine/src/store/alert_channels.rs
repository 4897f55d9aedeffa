//! Where alerts and the outgoing heartbeat are sent, and the messages that are due.

use backroom_model::operations::{AddAlertChannel, Done, ListAlertChannels, RemoveAlertChannel};
use backroom_model::text::counted;
use backroom_model::{ActivityRule, Alert, AlertChannel, Error, Page, Result, RuleKind, Sends};
use serde_json::{Value, json};
use sqlx::PgConnection;
use sqlx::types::Json;

use super::alerts::{self, Stored};
use super::{paging, rules, single_rules};
use crate::explain;

/// A message lists this many alerts, and counts the rest.
const MOST_LISTED: usize = 20;

pub async fn list(connection: &mut PgConnection, request: &ListAlertChannels) -> Result<Page<AlertChannel>> {
    let query = sqlx::query_scalar(
        "select to_json(channel) from backroom.alert_channels channel
         where sends || activity > coalesce($1, '') order by sends || activity limit $2",
    );
    let cursor = |channel: &AlertChannel| format!("{}{}", channel.sends.as_str(), channel.activity);
    paging::fetch(connection, query.bind(&request.cursor), request.limit, cursor).await
}

pub async fn add(connection: &mut PgConnection, request: &AddAlertChannel) -> Result<Done> {
    let AddAlertChannel { activity, sends, http } = request;
    if http.is_some() {
        let declared = [(activity.clone(), ActivityRule { http: http.clone(), ..Default::default() })].into();
        single_rules::create(connection, &backroom_model::Rules { activity: declared, ..Default::default() })
            .await?;
    }
    match rules::activities(connection).await.map_err(explain)?.get(activity) {
        None => return Err(rules::unknown(connection, RuleKind::Activity, activity).await),
        Some(rule) if rule["http"].is_null() && rule["email"].is_null() => {
            return Err(Error::invalid(format!(
                "activity \"{activity}\" is neither an http nor an email activity"
            )));
        }
        Some(_) => {}
    }
    // Its first message has no notices, and shows that it works.
    let query = sqlx::query(
        "insert into backroom.alert_channels (activity, sends, sent_up_to, trying_up_to)
         select $1, $2, coalesce(max(id), 0), coalesce(max(id), 0) from backroom.alert_notices on conflict do nothing",
    );
    query.bind(activity).bind(sends.as_str()).execute(connection).await.map(|_| Done {}).map_err(explain)
}

pub async fn remove(connection: &mut PgConnection, request: &RemoveAlertChannel) -> Result<Done> {
    let RemoveAlertChannel { activity, sends } = request;
    let query = sqlx::query("delete from backroom.alert_channels where activity = $1 and sends = $2");
    rules::lock(connection).await?;
    match query
        .bind(activity)
        .bind(sends.as_str())
        .execute(&mut *connection)
        .await
        .map_err(explain)?
        .rows_affected()
    {
        0 => Err(Error::not_found(format!("no activity named \"{activity}\" sends the {}", sends.as_str()))),
        _ => single_rules::drop_unused(connection).await,
    }
}

pub(crate) struct Message {
    pub number: i64,
    /// Null when the channel's activity has been dropped.
    pub activity: Value,
    pub payload: Value,
}

/// Takes the messages that are due. No node takes another for the same channel within a minute.
pub(crate) async fn claim(connection: &mut PgConnection) -> sqlx::Result<Vec<Message>> {
    let query = sqlx::query_as(
        "update backroom.alert_channels
         set next_at = now() + interval '1 minute', trying_up_to = coalesce(trying_up_to, (select max(id) from backroom.alert_notices))
         where backroom.has_message(alert_channels)
         returning message, sends = $1,
             coalesce((select in_force from backroom.rules where kind = 'activity' and name = activity and not dropped), 'null'),
             to_json(array(
                 select json_build_array(is_raised, alert)
                 from backroom.alert_notices notice join (select *, now() from backroom.alerts) alert on alert.id = alert_id
                 where sends <> $1 and notice.id > sent_up_to and notice.id <= trying_up_to order by notice.id
             ))",
    );
    type Claimed = (i64, bool, Value, Json<Vec<(bool, Stored)>>);
    let claimed: Vec<Claimed> = query.bind(Sends::Heartbeat.as_str()).fetch_all(&mut *connection).await?;
    let (open, count) = alerts::gravest(connection, MOST_LISTED as i64).await?;
    let message = |(number, is_heartbeat, activity, Json(notices)): Claimed| {
        let (raised, cleared): (Vec<_>, Vec<_>) = notices.into_iter().partition(|notice| notice.0);
        let [raised, cleared] = [raised, cleared]
            .map(|notices| notices.into_iter().map(|notice| notice.1.into()).collect::<Vec<Alert>>());
        let payload = match (raised.as_slice(), cleared.as_slice()) {
            _ if is_heartbeat => payload("is running".to_owned(), &[], &[], count),
            ([], []) => payload("alerts will be sent here".to_owned(), &open, &[], count),
            ([], all) => payload(format!("{} cleared", counted(all.len() as u64, "alert")), &[], all, count),
            ([only], _) => payload(only.message.clone(), &raised, &cleared, count),
            (all, _) => payload(counted(all.len() as u64, "new alert"), all, &cleared, count),
        };
        Message { number, activity, payload }
    };
    Ok(claimed.into_iter().map(message).collect())
}

fn payload(subject: String, raised: &[Alert], cleared: &[Alert], open: u64) -> Value {
    let subject = format!("Backroom: {}", backroom_model::text::cut(&subject, 150));
    let lines = raised.iter().map(|alert| format!("{} {}", alert.message, alert.advice));
    let lines = lines.chain(cleared.iter().map(|alert| format!("Cleared: {}", alert.message)));
    let mut lines: Vec<String> = lines.take(MOST_LISTED).collect();
    let others = (raised.len() + cleared.len() - lines.len()) as u64;
    lines.extend((others > 0).then(|| format!("The console has {others} more.")));
    lines.push(format!("Backroom has {}.", counted(open, "open alert")));
    let [raised, cleared] = [raised, cleared].map(|alerts| &alerts[..alerts.len().min(MOST_LISTED)]);
    json!({ "subject": subject, "text": lines.join("\n\n"), "raised": raised, "cleared": cleared, "open_alerts": open })
}

pub(crate) async fn record(
    connection: &mut PgConnection,
    message: i64,
    error: Option<&str>,
) -> sqlx::Result<()> {
    let statement = match error {
        Some(_) => "update backroom.alert_channels set last_error = $2 where message = $1",
        None => {
            "update backroom.alert_channels
             set last_error = $2, last_sent_at = now(), sent_up_to = coalesce(trying_up_to, sent_up_to), trying_up_to = null, message = default
             where message = $1"
        }
    };
    sqlx::query(statement).bind(message).bind(error).execute(connection).await.map(drop)
}
