//! Users, and the one-time links that create them.

use backroom_engine::explain;
use backroom_engine::store::paging;
use backroom_model::operations::{Issued, ListUsers, RemoveUser, Removed, SetUserRole};
use backroom_model::{Error, Page, Permission, Result, Role, User};
use sqlx::PgConnection;

use crate::secret;

pub(crate) async fn invite(
    connection: &mut PgConnection,
    role: Role,
    for_first_administrator: bool,
) -> Result<Issued> {
    check_role(role)?;
    let secret = secret::generate("bri")?;
    sqlx::query(
        "with expired as (delete from backroom.invitations where expires_at < now())
         insert into backroom.invitations values ($1, $2, $3, now() + interval '1 day')",
    )
    .bind(secret::hash(&secret))
    .bind(role.as_str())
    .bind(for_first_administrator)
    .execute(connection)
    .await
    .map_err(explain)?;
    Ok(Issued { secret })
}

pub(crate) async fn list(connection: &mut PgConnection, request: &ListUsers) -> Result<Page<User>> {
    let query = sqlx::query_scalar(
        "select to_json(person) from (select name, role, created_at from backroom.users) person
         where name > coalesce($1, '') order by name limit $2",
    );
    paging::fetch(connection, query.bind(&request.cursor), request.limit, |user: &User| user.name.clone())
        .await
}

pub(crate) async fn remove(connection: &mut PgConnection, request: &RemoveUser) -> Result<Removed> {
    let query = sqlx::query_scalar("delete from backroom.users where lower(name) = lower($1) returning name");
    let name = query.bind(&request.name).fetch_optional(connection).await.map_err(explain)?;
    name.map(|name| Removed { name }).ok_or_else(|| unknown(&request.name))
}

pub(crate) async fn set_role(connection: &mut PgConnection, request: &SetUserRole) -> Result<User> {
    check_role(request.role)?;
    let query = sqlx::query_scalar(
        "update backroom.users set role = $2 where lower(name) = lower($1)
         returning json_build_object('name', name, 'role', role, 'created_at', created_at)",
    );
    let user = query
        .bind(&request.name)
        .bind(request.role.as_str())
        .fetch_optional(connection)
        .await
        .map_err(explain)?;
    user.map(|sqlx::types::Json(user)| user).ok_or_else(|| unknown(&request.name))
}

fn check_role(role: Role) -> Result<()> {
    let refusal = || Error::invalid(format!("a {role} cannot use the console: create a token instead"));
    role.may(Permission::Read).then_some(()).ok_or_else(refusal)
}

fn unknown(name: &str) -> Error {
    Error::not_found(format!("no user is named \"{name}\""))
}
