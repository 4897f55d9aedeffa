//! Files that operations make, sent as they are made.

use axum::body::Body;
use axum::extract::{Path, RawQuery, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use backroom_model::{Actor, Error};
use futures::{StreamExt, TryStreamExt};

use super::cookies::SignedIn;
use super::problem::Problem;
use super::{Shared, Web};

pub(super) async fn for_console(
    State(web): Shared,
    SignedIn(actor): SignedIn,
    Path(operation): Path<String>,
    RawQuery(query): RawQuery,
) -> Result<Response, Problem> {
    send(&web, actor, operation, query.unwrap_or_default()).await
}

/// An error after the first part cuts the connection, so that no client takes the file for whole.
pub(super) async fn send(
    web: &Web,
    actor: Actor,
    operation: String,
    query: String,
) -> Result<Response, Problem> {
    let mut chunks = Box::pin(web.site.admin.download(actor, operation, query));
    let first = chunks.try_next().await?.ok_or_else(|| Error::internal("the file has no part"))?;
    let media_type =
        if first.file_name.ends_with(".csv") { "text/csv; charset=utf-8" } else { "application/jsonl" };
    let headers = [
        (header::CONTENT_TYPE, media_type.to_owned()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{}\"", first.file_name)),
    ];
    let parts = futures::stream::iter([Ok(first)]).chain(chunks).map_ok(|chunk| chunk.text);
    Ok((headers, Body::from_stream(parts)).into_response())
}
