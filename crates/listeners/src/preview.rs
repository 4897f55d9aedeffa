//! Showing what a file listener's rule makes of a sample.

use std::io::Cursor;

use backroom_model::operations::PreviewFile;
use backroom_model::{Error, ErrorKind, FilePreview, ListenerKind, ListenerRule, PreviewedRecord, Result};
use backroom_records::{Record, Unreadable};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sqlx::PgConnection;

use crate::files::survey;
use crate::store::listeners;

const LARGEST_SAMPLE: usize = 4 << 20;
const MOST_SHOWN: u64 = 20;

pub async fn preview(connection: &mut PgConnection, request: &PreviewFile) -> Result<FilePreview> {
    let (_, rule) = listeners::find(connection, &request.listener).await?;
    if rule.kind != ListenerKind::File {
        return Err(Error::invalid(format!("\"{}\" is no file listener", request.listener)));
    }
    let sample = match (&request.text, &request.base64) {
        // The mark says that it is UTF-8, whatever the rule's encoding.
        (Some(text), None) => format!("\u{feff}{}", text.trim_start_matches('\u{feff}')).into_bytes(),
        (None, Some(coded)) => {
            BASE64_STANDARD.decode(coded).map_err(|cause| Error::invalid(format!("base64: {cause}")))?
        }
        _ => return Err(Error::invalid("give exactly one of text and base64")),
    };
    if sample.len() > LARGEST_SAMPLE {
        return Err(Error::new(ErrorKind::TooLarge, "a sample may have 4 MiB: take the start of the file"));
    }
    let pattern =
        Some(rule.pattern.clone()).filter(|pattern| backroom_records::format_of(&rule, pattern).is_some());
    let name = request.file_name.clone().or(pattern).unwrap_or_else(|| "sample.csv".to_owned());
    tokio::task::spawn_blocking(move || read(&rule, &name, sample)).await.map_err(Error::internal)
}

fn read(rule: &ListenerRule, name: &str, sample: Vec<u8>) -> FilePreview {
    let mut preview = FilePreview::default();
    let surveyed = survey(rule, name, Cursor::new(sample), |Record { line, content }| {
        let count = if content.is_ok() { &mut preview.good } else { &mut preview.bad };
        *count += 1;
        if *count <= MOST_SHOWN {
            let good = content.as_ref().ok();
            preview.records.push(PreviewedRecord {
                line: *line,
                key: good.and_then(|good| good.key.clone()),
                payload: good.and_then(|good| good.payload.parse().ok()),
                reason: content.as_ref().err().map(|bad| bad.reason.clone()),
            });
        }
        true
    });
    match surveyed {
        Ok(survey) => preview.understood_as = Some(survey.understood_as),
        Err(Unreadable::Refused(reason)) => preview.refusal = Some(reason),
        Err(Unreadable::Io(cause)) => preview.refusal = Some(cause.to_string()),
    }
    preview
}
