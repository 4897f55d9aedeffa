//! Files that payloads refer to.

use backroom_model::operations::{Chunk, DownloadAttachment};
use backroom_model::{Attachment, Error, Result};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sqlx::PgConnection;

use super::paging;
use crate::explain;

const PART: i64 = 1 << 20;

/// Stores a file, which lasts as long as its `owner`.
pub async fn add(
    connection: &mut PgConnection,
    owner: &str,
    name: &str,
    content_type: &str,
    content: &[u8],
) -> Result<Attachment> {
    let query = sqlx::query_scalar(
        "insert into backroom.attachments (owner, name, content_type, content) values ($1, $2, $3, $4) returning id",
    );
    let id = query
        .bind(owner)
        .bind(name)
        .bind(content_type)
        .bind(content)
        .fetch_one(connection)
        .await
        .map_err(explain)?;
    Ok(Attachment {
        id,
        name: name.to_owned(),
        content_type: content_type.to_owned(),
        size: content.len() as u64,
    })
}

pub async fn content(connection: &mut PgConnection, id: i64) -> Result<Vec<u8>> {
    let query = sqlx::query_scalar("select content from backroom.attachments where id = $1").bind(id);
    query.fetch_optional(connection).await.map_err(explain)?.ok_or_else(|| unknown(id))
}

pub async fn download(connection: &mut PgConnection, request: &DownloadAttachment) -> Result<Chunk> {
    let start = paging::number(request.cursor.as_deref())?.unwrap_or(0);
    let query = sqlx::query_as(
        "select name, substring(content from $2::integer + 1 for $3::integer), length(content) > $2 + $3 from backroom.attachments where id = $1",
    );
    let found =
        query.bind(request.id).bind(start).bind(PART).fetch_optional(connection).await.map_err(explain)?;
    let (name, part, has_more): (String, Vec<u8>, bool) = found.ok_or_else(|| unknown(request.id))?;
    Ok(Chunk { next: has_more.then(|| (start + PART).to_string()), ..chunk_of(name, &part) })
}

pub fn chunk_of(file_name: String, bytes: &[u8]) -> Chunk {
    Chunk { file_name, text: BASE64_STANDARD.encode(bytes), is_base64: true, next: None }
}

pub fn bytes_of(chunk: Chunk) -> Result<Vec<u8>> {
    if chunk.is_base64 {
        BASE64_STANDARD.decode(chunk.text).map_err(Error::internal)
    } else {
        Ok(chunk.text.into())
    }
}

fn unknown(id: i64) -> Error {
    Error::not_found(format!("there is no attachment {id}. If there was one, it has gone with its arrival."))
}
