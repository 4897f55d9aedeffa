//! The embedded database: the installed PostgreSQL, run on a folder of Backroom's own.
//!
//! Every command that uses it holds a shared lock, and the first one starts the server. A small
//! keeper process waits for the exclusive lock, so the server stops with its last user however that
//! one ends, and never under another.

mod cluster;
mod programs;

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use backroom_engine::Database;
use nix::unistd::Uid;

use cluster::Cluster;

pub const KEEPER_COMMAND: &str = "keep-embedded-database";

pub fn data_folder() -> Result<PathBuf> {
    if let Some(folder) = std::env::var_os("BACKROOM_DATA_DIR").filter(|folder| !folder.is_empty()) {
        return Ok(std::path::absolute(folder)?);
    }
    // PostgreSQL does not run as root, and no other user can enter root's home.
    let parent = if Uid::effective().is_root() { Some("/var/lib".into()) } else { dirs::data_dir() };
    Ok(parent.context("there is no home folder: set BACKROOM_DATA_DIR or DATABASE_URL")?.join("backroom"))
}

pub struct Embedded {
    database: Database,
    usage: Usage,
}

struct Usage {
    cluster: Cluster,
    lock: File,
}

impl Embedded {
    /// Starts the server unless it is running, and migrates it, as nobody else looks after it.
    pub async fn join(folder: &Path) -> Result<Self> {
        let cure =
            || format!("cannot keep data in {}: set BACKROOM_DATA_DIR to another folder", folder.display());
        let cluster = Cluster::at(folder)?;
        cluster.prepare_folder().with_context(cure)?;
        let usage = Usage { cluster, lock: lock_file(folder, "users").with_context(cure)? };
        usage.lock.lock_shared()?;

        let starting = lock_file(folder, "start")?;
        starting.lock()?;
        if lock_file(folder, "keeper")?.try_lock().is_ok() {
            let mut keeper = Command::new(std::env::current_exe()?);
            keeper.arg(KEEPER_COMMAND).arg(folder).process_group(0);
            keeper.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        }
        let database = Database::connect_with(usage.cluster.start().await?).await?;
        drop(starting);
        database.migrate().await?;
        Ok(Self { database, usage })
    }

    pub fn database(&self) -> &Database {
        &self.database
    }

    pub fn psql(&self) -> Command {
        self.usage.cluster.psql(&self.database.pool().connect_options())
    }
}

impl Drop for Usage {
    /// The last user stops the server itself, so that its folder can be copied once it has exited.
    fn drop(&mut self) {
        if self.lock.try_lock().is_ok() {
            self.cluster.stop();
        }
    }
}

/// The keeper process.
pub fn keep(folder: &Path) -> Result<()> {
    let (users, keeper) = (lock_file(folder, "users")?, lock_file(folder, "keeper")?);
    // Should another keeper have been started at the same moment, this one follows it.
    keeper.lock()?;
    users.lock()?;
    Cluster::at(folder)?.stop();
    // Whoever next gets in must find that there is no keeper.
    Ok(keeper.unlock()?)
}

fn lock_file(folder: &Path, name: &str) -> std::io::Result<File> {
    File::options().create(true).append(true).open(folder.join(format!("{name}.lock")))
}
