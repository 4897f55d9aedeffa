//! The statements of the locks that activities name.

use sqlx::PgConnection;

/// Takes a lock for an item, or says who holds it.
pub(crate) async fn take(
    connection: &mut PgConnection,
    name: &str,
    node: i64,
    item: i64,
) -> sqlx::Result<Result<(), String>> {
    // The item may hold it already, from a try whose reply was lost.
    let (is_taken, holder): (bool, Option<String>) = sqlx::query_as(
        "with taken as (insert into backroom.locks values ($1, $2, $3) on conflict do nothing returning name)
         select exists (table taken) or exists (select from backroom.locks where (name, node_id, item_id) = ($1, $2, $3)), (
             select format('%s %s on %s', case when item_id in (select id from backroom.runs where id = item_id) then 'run' else 'item' end, item_id, node.name)
             from backroom.locks held join backroom.nodes node on node.id = node_id where held.name = $1
         )",
    )
    .bind(name)
    .bind(node)
    .bind(item)
    .fetch_one(connection)
    .await?;
    Ok(if is_taken { Ok(()) } else { Err(holder.unwrap_or_else(|| "another item".to_owned())) })
}

pub(crate) async fn give_back(
    connection: &mut PgConnection,
    name: &str,
    node: i64,
    item: i64,
) -> sqlx::Result<()> {
    let query = sqlx::query("delete from backroom.locks where (name, node_id, item_id) = ($1, $2, $3)");
    query.bind(name).bind(node).bind(item).execute(connection).await.map(drop)
}
