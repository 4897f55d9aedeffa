//! Finding PostgreSQL's programs.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow};

const OLDEST: u32 = 15;

/// The folder of the programs for a cluster's major version, or of the first that is new enough.
pub(super) fn find(major: Option<u32>) -> Result<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let usual = (OLDEST..OLDEST + 15).rev().flat_map(|major| {
        [
            format!("/usr/lib/postgresql/{major}/bin"),
            format!("/usr/pgsql-{major}/bin"),
            format!("/opt/homebrew/opt/postgresql@{major}/bin"),
            format!("/usr/local/opt/postgresql@{major}/bin"),
        ]
    });
    std::env::split_paths(&path)
        .chain(usual.map(PathBuf::from))
        .filter_map(|folder| Some(folder.join("initdb").canonicalize().ok()?.parent()?.to_owned()))
        .find(|folder| version(folder).is_some_and(|found| major.map_or(found >= OLDEST, |major| found == major)))
        .ok_or_else(|| {
            let wanted = major.map_or(format!("{OLDEST} or later"), |major| format!("{major}, which made its data"));
            anyhow!(
                "the embedded database needs PostgreSQL {wanted}. Install it (`apt-get install postgresql` or \
                 `brew install postgresql@17`), or set DATABASE_URL to use a server of your own."
            )
        })
}

/// Reads `pg_ctl (PostgreSQL) 15.4`.
fn version(folder: &Path) -> Option<u32> {
    let printed =
        String::from_utf8(Command::new(folder.join("pg_ctl")).arg("--version").output().ok()?.stdout).ok()?;
    printed.split(|letter: char| !letter.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok()
}
