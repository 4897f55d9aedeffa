//! Which case a mail belongs to, and what of it the case keeps.

use backroom_engine::explain;
use backroom_engine::store::attachments;
use backroom_model::{Payload, Result};
use sqlx::PgConnection;

/// By the mails that it answers, or else by an id in its subject. Anyone can guess an id, so then the
/// sender's address must be a value in that case's data.
pub(crate) async fn case_answered(
    db: &mut PgConnection,
    kind: &str,
    answered: &[&str],
    mentioned: &[&str],
    sender: Option<&str>,
) -> Result<Option<String>> {
    let query = sqlx::query_scalar(
        "select id from (
             select case_number as number, place from unnest($2::text[]) with ordinality answered (id, place)
             cross join lateral (select case_number from backroom.case_mail where type = $1 and message_id = left(answered.id, 500) offset 0) known
             union all
             select number, 1000 + place from unnest($3::text[]) with ordinality mentioned (word, place) cross join lateral (
                 select number from backroom.case_records where number = backroom.case_number(word) and id = upper(word) and type = $1 and exists (
                     select from jsonb_path_query(data, 'strict $.**') value where jsonb_typeof(value) = 'string' and lower(value #>> '{}') = lower($4)
                 ) offset 0
             ) own
         ) found
         cross join lateral (select id, resolved_at from backroom.case_records where number = found.number offset 0) own
         order by resolved_at is not null, place limit 1",
    );
    query.bind(kind).bind(answered).bind(mentioned).bind(sender).fetch_optional(db).await.map_err(explain)
}

/// The case that it answers is its parent, unless that is nested as deep as can be.
pub(crate) async fn insert_answering(
    db: &mut PgConnection,
    kind: &str,
    data: &Payload,
    answered: Option<&str>,
    by: &str,
) -> Result<String> {
    let query = sqlx::query_scalar(
        "select backroom.insert_case($1, $2::jsonb, case when $3::text is not null then (select id from backroom.find_case($3) where depth < 10) end, $4, false)",
    );
    query.bind(kind).bind(data.as_str()).bind(answered).bind(by).fetch_one(db).await.map_err(explain)
}

/// The history has only the start of its text.
pub(crate) async fn keep_reply(db: &mut PgConnection, case: &str, item: i64, mail: &Payload) -> Result<()> {
    attachments::add(
        db,
        &format!("case:{case}"),
        &format!("reply-{item}.json"),
        "application/json",
        mail.as_str().as_bytes(),
    )
    .await
    .map(drop)
}

/// Takes a mail's attachments over from its arrival, and notes its id for the replies to come.
pub(crate) async fn adopt(
    db: &mut PgConnection,
    number: i64,
    kind: &str,
    message_id: Option<&str>,
    attachments: &[i64],
) -> Result<()> {
    let query = sqlx::query(
        "with noted as (insert into backroom.case_mail select $2, left($3, 500), $1 where $3 is not null on conflict do nothing)
         update backroom.attachments set owner = (select 'case:' || id from backroom.case_records where number = $1)
         where id = any ($4) and owner like 'arrival:%'",
    );
    query
        .bind(number)
        .bind(kind)
        .bind(message_id)
        .bind(attachments)
        .execute(db)
        .await
        .map(drop)
        .map_err(explain)
}
