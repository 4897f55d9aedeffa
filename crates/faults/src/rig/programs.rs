//! Finding PostgreSQL's programs, and the user to run them as.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use nix::unistd::{Uid, User};

#[derive(Clone)]
pub struct Programs {
    bin: PathBuf,
    /// PostgreSQL and PgBouncer refuse to run as root.
    pub owner: Option<User>,
    pub folder: PathBuf,
}

impl Programs {
    /// Also lets them write in `folder`.
    pub fn find(folder: &Path) -> Result<Self> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let debian = (15..30).rev().map(|major| PathBuf::from(format!("/usr/lib/postgresql/{major}/bin")));
        let bin = std::env::split_paths(&path)
            .chain(debian)
            .find_map(|bin| Some(bin.join("initdb").canonicalize().ok()?.parent()?.to_owned()))
            .context("PostgreSQL's programs are not on PATH: scripts/faults installs them")?;
        let mut owner = None;
        if Uid::effective().is_root() {
            let user = User::from_name("postgres")?.or(User::from_name("nobody")?);
            let user = user.context("there is no user \"postgres\" to run the database as")?;
            std::os::unix::fs::chown(folder, Some(user.uid.as_raw()), None)?;
            owner = Some(user);
        }
        Ok(Self { bin, owner, folder: folder.to_owned() })
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.bin.join(program));
        // The log is read, so it must be in English.
        command.current_dir(&self.folder).env("LC_ALL", "C");
        if let Some(owner) = &self.owner {
            command.uid(owner.uid.as_raw()).gid(owner.gid.as_raw());
        }
        command
    }
}
