//! `backroom psql`.

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use tokio::signal::unix::{SignalKind, signal};
use url::Url;

use super::client::Location;
use crate::embedded::Embedded;

pub async fn run(location: &Location, arguments: Vec<OsString>) -> Result<ExitCode> {
    let (mut psql, _running) = match location {
        Location::Url(url) => (for_url(url), None),
        Location::Embedded(folder) => {
            let embedded = Embedded::join(folder).await?;
            (embedded.psql(), Some(embedded))
        }
    };
    // Ctrl-C is for psql to handle.
    let _ignored = signal(SignalKind::interrupt())?;
    let status = psql.args(arguments).status().context("cannot run psql: install PostgreSQL's client")?;
    Ok(ExitCode::from(status.code().unwrap_or(1) as u8))
}

/// The password goes by the environment, because other users can list a command's arguments.
fn for_url(given: &str) -> Command {
    let mut psql = Command::new("psql");
    let mut parsed = Url::parse(given).ok();
    if let Some(url) = &mut parsed {
        let query = url.query().unwrap_or_default().to_owned();
        let (in_query, others): (Vec<&str>, Vec<&str>) =
            query.split('&').partition(|pair| pair.starts_with("password="));
        if let Some(password) =
            in_query.last().and_then(|pair| pair.strip_prefix("password=")).or(url.password())
        {
            psql.env("PGPASSWORD", &*percent_encoding::percent_decode_str(password).decode_utf8_lossy());
        }
        let _ = url.set_password(None);
        url.set_query(Some(others.join("&").as_str()).filter(|query| !query.is_empty()));
    }
    psql.args(["--dbname", parsed.as_ref().map_or(given, Url::as_str)]);
    psql
}
