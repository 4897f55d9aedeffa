//! Finding cases, and reading all that is known of one.

use std::time::{Duration, Instant};

use backroom_engine::explain;
use backroom_engine::store::paging;
use backroom_model::operations::{ListCaseHistory, ListCaseTypes, ListCases};
use backroom_model::{Case, CaseEvent, CaseType, Error, ListedCase, Page, Result, Search, Term};
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, PgConnection};

/// A search reads so many cases at a time, and gives what it has found once this long has passed.
const SLICE: i64 = 2000;
const PATIENCE: Duration = Duration::from_millis(40);

type Numbered = Vec<(i64, ListedCase)>;

pub async fn get(connection: &mut PgConnection, id: &str) -> Result<Case> {
    let query = sqlx::query_scalar("select backroom.describe_case(backroom.find_case($1))").bind(id);
    query.fetch_one(connection).await.map(|Json(case)| case).map_err(explain)
}

pub async fn history(connection: &mut PgConnection, request: &ListCaseHistory) -> Result<Page<CaseEvent>> {
    let query = sqlx::query_scalar(
        "select to_json(event) from backroom.case_history event
         where case_number = (select number from backroom.find_case($1)) and id < $2 order by id desc limit $3",
    );
    let query = query.bind(&request.id).bind(paging::before(request.cursor.as_deref())?);
    paging::fetch(connection, query, request.limit, |event: &CaseEvent| event.id.to_string()).await
}

pub async fn types(connection: &mut PgConnection, request: &ListCaseTypes) -> Result<Page<CaseType>> {
    let query = sqlx::query_scalar(
        "select json_build_object('name', name, 'description', in_force -> 'description', 'open', coalesce(open, 0), 'resolved', coalesce(resolved, 0))
         from backroom.rules left join (
             select name, sum(count) filter (where part = 'open') as open, sum(count) filter (where part = 'resolved') as resolved
             from backroom.current_tallies where kind = 'case' group by name
         ) counted using (name)
         where kind = 'case_type' and (not dropped or open > 0) and name > coalesce($1, '') order by name limit $2",
    );
    paging::fetch(connection, query.bind(&request.cursor), request.limit, |listed: &CaseType| {
        listed.name.clone()
    })
    .await
}

pub async fn list(connection: &mut PgConnection, request: &ListCases) -> Result<Page<ListedCase>> {
    let (mut paths, mut texts) = (Vec::new(), Vec::new());
    for term in request.search.as_deref().unwrap_or_default().parse::<Search>()?.terms {
        match term {
            Term::Payload(path) => paths.push(path),
            Term::Text(text) => texts.push(text),
            _ => {
                return Err(Error::invalid(
                    "a search for cases has an id, text, and comparisons such as total > 1000",
                ));
            }
        }
    }
    let (limit, started, mut searched) = (paging::limit(request.limit)? as usize, Instant::now(), 0);
    let (mut items, mut next) = (Vec::new(), Some(paging::before(request.cursor.as_deref())?));
    let query = sqlx::query_scalar(
        "select number from backroom.case_records where number = backroom.case_number($1) and id = upper($1)",
    );
    let named: Option<i64> = query
        .bind(request.search.as_deref().map(str::trim))
        .fetch_optional(&mut *connection)
        .await
        .map_err(explain)?;
    // The narrowest index that serves the request.
    let (index, order) = match request {
        _ if named.is_some() => ("number = $9", "number"),
        ListCases { parent: Some(_), .. } => {
            ("parent = (select number from backroom.find_case($4))", "number")
        }
        ListCases { status: Some(_), .. } => ("lower(status) = lower($3)", "number"),
        ListCases { open: Some(true), .. } => ("resolved_at is null", "number + 0"),
        ListCases { kind: Some(_), .. } => ("type = $2", "number"),
        _ => ("true", "number"),
    };
    let statement = format!(
        "with slice as (
             select number, id, type, status, stage, urgency, updated_at, resolved_at,
                 type = coalesce($2, type) and lower(status) = lower(coalesce($3, status)) and (resolved_at is null) = coalesce($5, resolved_at is null)
                     and data @? all ($6::text[]::jsonpath[]) and not exists (
                         select from unnest($7::text[]) text where strpos(lower(concat_ws(' ', id, type, status, stage, data)), lower(text)) = 0
                     ) as is_found
             from backroom.case_records where {index} and {order} < $1 order by {order} desc limit $8
         )
         select count(*), min(number), coalesce(json_agg(json_build_array(number, slice) order by number desc) filter (where is_found), '[]') from slice"
    );
    while let Some(before) =
        next.filter(|_| items.len() < limit && (searched == 0 || started.elapsed() < PATIENCE))
    {
        // The first slice is small, as it is the whole page when nothing narrows the list.
        let size = if searched == 0 { limit as i64 + 1 } else { SLICE };
        let query = sqlx::query_as(AssertSqlSafe(statement.as_str()))
            .persistent(false)
            .bind(before)
            .bind(&request.kind)
            .bind(&request.status);
        let query =
            query.bind(&request.parent).bind(request.open).bind(&paths).bind(&texts).bind(size).bind(named);
        let (count, last, Json(found)): (i64, Option<i64>, Json<Numbered>) =
            query.fetch_one(&mut *connection).await.map_err(explain)?;
        let room = limit - items.len();
        next = if found.len() > room { Some(found[room - 1].0) } else { last.filter(|_| count == size) };
        items.extend(found.into_iter().take(room).map(|(_, case)| case));
        searched += count.unsigned_abs();
    }
    Ok(Page {
        items,
        next: next.map(|number| number.to_string()),
        as_of: paging::now(connection).await?,
        searched: Some(searched),
    })
}
