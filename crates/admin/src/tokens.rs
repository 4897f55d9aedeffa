//! API tokens.

use backroom_engine::explain;
use backroom_engine::store::paging;
use backroom_model::operations::{CreateToken, Issued, ListTokens, Removed, RevokeToken};
use backroom_model::{Error, ErrorKind, Page, Result, Token, check_name};
use sqlx::PgConnection;

use crate::secret;

pub(crate) async fn create(connection: &mut PgConnection, request: &CreateToken) -> Result<Issued> {
    check_name(&request.name)?;
    let secret = secret::generate("brt")?;
    let statement =
        "insert into backroom.tokens (name, role, secret_hash) values ($1, $2, $3) on conflict do nothing";
    let query =
        sqlx::query(statement).bind(&request.name).bind(request.role.as_str()).bind(secret::hash(&secret));
    if query.execute(connection).await.map_err(explain)?.rows_affected() == 0 {
        let message =
            format!("a token is already named \"{}\": revoke it, or choose another name", request.name);
        return Err(Error::new(ErrorKind::Conflict, message));
    }
    Ok(Issued { secret })
}

pub(crate) async fn list(connection: &mut PgConnection, request: &ListTokens) -> Result<Page<Token>> {
    let query = sqlx::query_scalar(
        "select to_json(token) from (select name, role, created_at from backroom.tokens) token
         where name > coalesce($1, '') order by name limit $2",
    );
    paging::fetch(connection, query.bind(&request.cursor), request.limit, |token: &Token| token.name.clone())
        .await
}

pub(crate) async fn revoke(connection: &mut PgConnection, request: &RevokeToken) -> Result<Removed> {
    let query =
        sqlx::query_scalar("delete from backroom.tokens where name = $1 returning name").bind(&request.name);
    let name = query.fetch_optional(connection).await.map_err(explain)?;
    name.map(|name| Removed { name })
        .ok_or_else(|| Error::not_found(format!("no token is named \"{}\"", request.name)))
}
