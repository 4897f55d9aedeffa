//! Files that operations make, sent as they are made.

use axum::body::Body;
use axum::extract::{Path, RawQuery, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use backroom_engine::store::attachments::bytes_of;
use backroom_model::{Actor, Error};
use futures::{StreamExt, TryStreamExt};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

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
    // What came from outside is never shown, whatever it says that it is.
    let media_type = match first.file_name.ends_with(".csv") {
        _ if first.is_base64 => "application/octet-stream",
        true => "text/csv; charset=utf-8",
        false => "application/jsonl",
    };
    let name = backroom_model::text::cut(&first.file_name, 200);
    let plain = name.replace(|letter: char| !letter.is_ascii_alphanumeric() && !"-_. ".contains(letter), "_");
    let exact = if plain == name {
        String::new()
    } else {
        format!("; filename*=UTF-8''{}", utf8_percent_encode(&name, NON_ALPHANUMERIC))
    };
    let headers = [
        (header::CONTENT_TYPE, media_type.to_owned()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{plain}\"{exact}")),
    ];
    let parts = futures::stream::iter([Ok(first)]).chain(chunks).map(|chunk| chunk.and_then(bytes_of));
    Ok((headers, Body::from_stream(parts)).into_response())
}
