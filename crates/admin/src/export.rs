//! Items as files.

use backroom_engine::store::items;
use backroom_model::operations::{Chunk, ExportFormat, ExportItems};
use backroom_model::{Error, Item, Result};
use sqlx::PgConnection;

const COLUMNS: [&str; 11] = [
    "id",
    "processor",
    "state",
    "key",
    "queued_at",
    "run_at",
    "broken_at",
    "attempts",
    "error",
    "origin",
    "payload",
];

pub(crate) async fn items(connection: &mut PgConnection, request: &ExportItems) -> Result<Chunk> {
    let page = items::export(connection, request).await?;
    let text = match request.format {
        ExportFormat::JsonLines => page.items.iter().map(json_line).collect::<Result<_>>()?,
        ExportFormat::Csv => csv(&page.items, request.cursor.is_none()).map_err(Error::internal)?,
    };
    Ok(Chunk {
        file_name: format!("{}-items.{}", request.state.as_str(), request.format.as_str()),
        text,
        is_base64: false,
        next: page.next,
    })
}

fn json_line(item: &Item) -> Result<String> {
    // A payload keeps the spacing that it came with, and a line break in JSON can only be spacing.
    Ok(serde_json::to_string(item).map_err(Error::internal)?.replace(['\n', '\r'], " ") + "\n")
}

fn csv(items: &[Item], is_first: bool) -> csv::Result<String> {
    // Without the byte-order mark, Excel reads UTF-8 as Windows-1252.
    let mut file = csv::Writer::from_writer(Vec::from(if is_first { "\u{feff}" } else { "" }));
    if is_first {
        file.write_record(COLUMNS)?;
    }
    for item in items {
        let cells: [String; COLUMNS.len()] = [
            item.id.to_string(),
            item.processor.clone(),
            item.state.as_str().to_owned(),
            item.key.clone().unwrap_or_default(),
            item.queued_at.to_rfc3339(),
            item.run_at.to_rfc3339(),
            item.broken_at.map(|time| time.to_rfc3339()).unwrap_or_default(),
            item.attempts.to_string(),
            item.error.clone().unwrap_or_default(),
            item.origin.clone().unwrap_or_default(),
            item.payload.as_ref().map(|payload| payload.as_str().to_owned()).unwrap_or_default(),
        ];
        file.write_record(cells.map(as_text))?;
    }
    file.flush()?;
    Ok(String::from_utf8_lossy(file.get_ref()).into_owned())
}

/// A spreadsheet would run a cell that starts as a formula does.
fn as_text(cell: String) -> String {
    if cell.starts_with(['\t', '\r']) || cell.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{cell}")
    } else {
        cell
    }
}
