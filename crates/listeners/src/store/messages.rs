//! Committing a batch of mail or messages, each at most once.

use std::collections::HashSet;

use backroom_engine::explain;
use backroom_model::{ListenerKind, Result, SetAsideKind};
use backroom_sources::{Arrival, Batch, Sameness};
use sqlx::{Connection, PgConnection};

use super::intake::{self, Counts, Refused, Target, column};
use crate::intake::clean;

const MAY_BE_A_REPEAT: &str = "it may be a repeat: it has no message id, the broker has delivered it before, and one just like it was taken. Retry it if it is another";

pub(crate) struct Taken {
    pub id: i64,
    pub title: String,
    size: i64,
    /// Its item, or why it was set aside.
    pub result: Result<i64, String>,
}

pub(crate) async fn position(connection: &mut PgConnection, listener: i32) -> Result<Option<String>> {
    let query = sqlx::query_scalar("select position from backroom.listeners where id = $1");
    query.bind(listener).fetch_one(connection).await.map_err(explain)
}

/// Returns those that were no repeats.
pub(crate) async fn take(
    connection: &mut PgConnection,
    target: Target<'_>,
    batch: Batch,
) -> Result<Vec<Taken>> {
    let (is_mail, delivered) = (target.rule.kind == ListenerKind::Email, batch.arrivals.len());
    let mut transaction = connection.begin().await.map_err(explain)?;
    let (mut unseen, ids) = sign_for(&mut transaction, target, &batch.arrivals, is_mail).await?;
    let (mut arrivals, mut candidates) = (Vec::new(), Vec::new());
    for (arrival, id) in batch.arrivals.into_iter().zip(ids) {
        candidates.push(match (unseen.remove(receipt(&arrival)), arrival.sameness, &arrival.content) {
            (false, Sameness::Certain, _) => continue,
            (_, _, Err(reason)) => Err(reason.clone()),
            (false, Sameness::Possible, _) => Err(MAY_BE_A_REPEAT.to_owned()),
            (_, _, Ok(content)) => {
                intake::with_attachments(&mut transaction, target.rule, id, content).await?
            }
        });
        arrivals.push((id, arrival));
    }
    let results =
        intake::queue_candidates(&mut transaction, target, &target.origin(None), candidates).await?;
    let (mut taken, mut refused) = (Vec::new(), Vec::new());
    for ((id, Arrival { title, content, kept, .. }), result) in arrivals.into_iter().zip(results) {
        let kept = content.ok().filter(|_| kept.is_empty()).map_or(kept, |content| content.payload.into());
        let size = kept.len() as i64;
        if let Err(reason) = &result {
            let what = if is_mail { SetAsideKind::Mail } else { SetAsideKind::Message };
            refused.push(Refused {
                arrival: id,
                what,
                line: None,
                format: None,
                reason: reason.clone(),
                kept: Some(kept),
            });
        }
        taken.push(Taken { id, title: clean(&title), size, result });
    }
    record(&mut transaction, target, &taken).await?;
    intake::set_aside(&mut transaction, target.listener, &refused).await?;
    let counts = Counts {
        arrivals: taken.len(),
        items: taken.len() - refused.len(),
        set_aside: refused.len(),
        repeats: delivered - taken.len(),
        position: batch.position.as_deref(),
    };
    intake::count(&mut transaction, target.listener, counts).await?;
    transaction.commit().await.map(|()| taken).map_err(explain)
}

fn receipt(arrival: &Arrival) -> &[u8] {
    &arrival.digest[..16]
}

/// Writes their receipts. Returns those that are new, and an id for each arrival.
async fn sign_for(
    connection: &mut PgConnection,
    target: Target<'_>,
    arrivals: &[Arrival],
    is_mail: bool,
) -> Result<(HashSet<Vec<u8>>, Vec<i64>)> {
    let query = sqlx::query_as(
        "with signed as (
             -- In one order for all nodes, or two of them could deadlock.
             insert into backroom.receipts
             select $1, encode(digest, 'hex')::uuid, case when not $3 then nextval('backroom.receipt_numbers') end
             from (select unnest($2::bytea[]) as digest order by 1) given on conflict do nothing returning digest
         )
         select array(select uuid_send(digest) from signed), array(select nextval('backroom.arrivals_id_seq') from unnest($2))",
    );
    let query = query.bind(target.listener).bind(column(arrivals, receipt)).bind(is_mail);
    let (unseen, ids): (Vec<Vec<u8>>, _) = query.fetch_one(connection).await.map_err(explain)?;
    Ok((unseen.into_iter().collect(), ids))
}

async fn record(connection: &mut PgConnection, target: Target<'_>, taken: &[Taken]) -> Result<()> {
    let query = sqlx::query(
        "insert into backroom.arrivals (listener_id, node, processor_id, state, items, id, title, size, item_id, detail) overriding system value
         select $1, $2, (select id from backroom.processors where name = $3), case when item is null then 'set_aside' else 'taken' end,
             num_nonnulls(item), given.*
         from unnest($4::bigint[], $5::text[], $6::bigint[], $7::bigint[], $8::text[]) as given (id, title, size, item, reason)",
    );
    let query = query
        .bind(target.listener)
        .bind(target.node)
        .bind(target.rule.processor())
        .bind(column(taken, |one| one.id))
        .bind(column(taken, |one| one.title.as_str()))
        .bind(column(taken, |one| one.size))
        .bind(column(taken, |one| one.result.as_ref().ok().copied()))
        .bind(column(taken, |one| one.result.as_ref().err().map(|reason| clean(reason))));
    query.execute(connection).await.map(drop).map_err(explain)
}
