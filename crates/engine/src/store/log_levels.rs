//! Log categories, whose level an operator raises on all nodes for a while.

use backroom_model::operations::{ListLogCategories, SetLogLevel};
use backroom_model::{Error, LogCategory, LogLevel, Page, Result, RuleKind};
use sqlx::PgConnection;

use super::{paging, rules, traces};
use crate::explain;

pub async fn list(connection: &mut PgConnection, request: &ListLogCategories) -> Result<Page<LogCategory>> {
    let query = sqlx::query_scalar(
        "select json_build_object('category', category, 'level', coalesce(level, 'normal'), 'until', until)
         from (select * from backroom.log_levels where until > now()) raised full join unnest($1) category using (category)
         where category > coalesce($2, '') order by category limit $3",
    );
    let query = query.bind(RuleKind::WATCHABLE.map(RuleKind::as_str)).bind(&request.cursor);
    paging::fetch(connection, query, request.limit, |listed: &LogCategory| listed.category.clone()).await
}

pub async fn set(connection: &mut PgConnection, request: &SetLogLevel) -> Result<LogCategory> {
    let SetLogLevel { category, level, duration } = request;
    let (kind, name) = RuleKind::of_category(category)
        .filter(|(kind, _)| category.starts_with(kind.as_str()))
        .ok_or_else(|| {
            let kinds = RuleKind::WATCHABLE.map(RuleKind::as_str).join(", ");
            Error::invalid(format!("a category is {kinds}, or one rule, as in queue_processor/orders"))
        })?;
    if let Some(name) = name.filter(|_| *level != LogLevel::Normal) {
        rules::check_exists(connection, kind, name).await?;
    }
    let query = sqlx::query_scalar(
        "with lowered as (delete from backroom.log_levels where category = $1 and $2 = 'normal')
         insert into backroom.log_levels select $1, $2, now() + make_interval(secs => $3) where $2 <> 'normal'
         on conflict (category) do update set level = excluded.level, until = excluded.until returning until",
    );
    let query = query.bind(category).bind(level.as_str()).bind(traces::duration(*duration, 60)?);
    let until = query.fetch_optional(&mut *connection).await.map_err(explain)?;
    rules::publish(connection).await?;
    Ok(LogCategory { category: category.clone(), level: *level, until })
}
