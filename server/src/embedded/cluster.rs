//! Creating, starting and stopping the embedded PostgreSQL cluster.

use std::fs::{self, File};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use nix::unistd::{Uid, User};
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use sqlx::{ConnectOptions, Connection, PgConnection};

use super::programs;

const NAME: &str = "backroom";
const PORT: u16 = 5432;
/// With the socket's own name, a longer folder would pass the 103 bytes that macOS allows.
const LONGEST_SOCKET_FOLDER: usize = 85;

pub(super) struct Cluster {
    folder: PathBuf,
    data: PathBuf,
    programs: PathBuf,
    /// Whom the server runs as, when Backroom runs as root.
    owner: Option<User>,
}

impl Cluster {
    pub fn at(folder: &Path) -> Result<Self> {
        let data = folder.join("postgres");
        let major =
            fs::read_to_string(data.join("PG_VERSION")).ok().and_then(|text| text.trim().parse().ok());
        let owner = Uid::effective().is_root().then(|| {
            let user =
                ["postgres", "nobody"].into_iter().find_map(|name| User::from_name(name).ok().flatten());
            user.context("PostgreSQL does not run as root, and there is no `postgres` user: create one")
        });
        Ok(Self {
            folder: folder.to_owned(),
            data,
            programs: programs::find(major)?,
            owner: owner.transpose()?,
        })
    }

    pub fn prepare_folder(&self) -> Result<()> {
        fs::create_dir_all(&self.folder)?;
        let runs_as = self.owner.as_ref().map_or_else(Uid::effective, |owner| owner.uid);
        let is_ours = fs::metadata(&self.data).map_or(true, |data| data.uid() == runs_as.as_raw());
        ensure!(is_ours, "another user made it, so run Backroom as that user");
        let Some(owner) = &self.owner else { return Ok(()) };
        // A folder that holds nothing else, such as one from `mktemp -d`, is safe to open for passage.
        for folder in self.folder.ancestors().take(2) {
            let mode = fs::metadata(folder)?.permissions().mode();
            let is_ours = |entry: fs::DirEntry| entry.path() == self.folder;
            if mode & 0o001 == 0 && fs::read_dir(folder)?.flatten().all(is_ours) {
                fs::set_permissions(folder, fs::Permissions::from_mode(mode | 0o011))?;
            }
        }
        let can_enter = self.as_owner(Command::new("test")).arg("-x").arg(&self.folder).status()?.success();
        ensure!(can_enter, "PostgreSQL runs as the user {}, who cannot enter it", owner.name);
        Ok(())
    }

    /// Returns how to connect as the ordinary role that owns the database.
    pub async fn start(&self) -> Result<PgConnectOptions> {
        if !self.data.exists() {
            self.create()?;
        }
        let child = if self.is_running() { None } else { Some(self.spawn()?) };
        let (options, mut superuser) = self.wait_for(child).await?;
        for (exists, create) in [
            // The usual path starts with the schema of the role's name, where a user's tables must not go.
            (
                "select from pg_roles where rolname = 'backroom'",
                "create role backroom login; alter role backroom set search_path = public",
            ),
            ("select from pg_database where datname = 'backroom'", "create database backroom owner backroom"),
        ] {
            if sqlx::query(exists).fetch_optional(&mut superuser).await?.is_none() {
                sqlx::raw_sql(create).execute(&mut superuser).await?;
            }
        }
        superuser.close().await?;
        Ok(options.username(NAME).database(NAME))
    }

    pub fn stop(&self) {
        let socket_folder = self.socket_folder();
        let _ = self.program("pg_ctl").args(["stop", "--mode=fast", "--pgdata"]).arg(&self.data).output();
        if let Some(folder) = socket_folder.filter(|folder| !folder.join("PG_VERSION").exists()) {
            let _ = fs::remove_dir(folder);
        }
    }

    pub fn psql(&self, options: &PgConnectOptions) -> Command {
        let mut psql = Command::new(self.programs.join("psql"));
        psql.envs(options.get_socket().map(|folder| ("PGHOST", folder))).env("PGPORT", PORT.to_string());
        psql.env("PGUSER", NAME).env("PGDATABASE", NAME).env_remove("PGHOSTADDR").env_remove("PGSERVICE");
        psql
    }

    fn create(&self) -> Result<()> {
        // Made under another name, so that an interrupted run leaves nothing that looks like a cluster.
        let unfinished = self.folder.join("postgres.new");
        let _ = fs::remove_dir_all(&unfinished);
        fs::DirBuilder::new().mode(0o700).create(&unfinished)?;
        self.give_to_owner(&unfinished)?;
        // Only this folder's owner can reach the socket, so no password is needed.
        let options = [
            "--username=postgres",
            "--auth-local=trust",
            "--auth-host=reject",
            "--encoding=UTF8",
            "--locale=C",
        ];
        let output =
            self.program("initdb").args(options).arg(&unfinished).output().context("cannot run initdb")?;
        ensure!(output.status.success(), "initdb failed: {}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(fs::rename(unfinished, &self.data)?)
    }

    fn is_running(&self) -> bool {
        let status = self.program("pg_ctl").args(["status", "--pgdata"]).arg(&self.data).output();
        status.is_ok_and(|output| output.status.success())
    }

    fn spawn(&self) -> Result<Child> {
        let mut sockets = self.data.clone();
        if sockets.as_os_str().len() > LONGEST_SOCKET_FOLDER {
            let private = fs::Permissions::from_mode(0o700);
            sockets =
                tempfile::Builder::new().prefix("backroom-").permissions(private).tempdir_in("/tmp")?.keep();
            self.give_to_owner(&sockets)?;
        }
        let sockets =
            format!("--unix_socket_directories=\"{}\"", sockets.to_string_lossy().replace('"', "\"\""));
        let log = File::create(self.log())?;
        let mut postgres = self.program("postgres");
        postgres.arg("-D").arg(&self.data).args([&sockets, "--listen_addresses=", &format!("--port={PORT}")]);
        // Its log would otherwise quote failed statements, and with them payloads.
        postgres.args([
            "--log_min_messages=fatal",
            "--log_min_error_statement=panic",
            "--log_checkpoints=off",
        ]);
        // In a group of its own, so that Ctrl-C lets running items finish first.
        postgres.process_group(0).stdout(Stdio::null()).stderr(log).spawn().context("cannot run postgres")
    }

    async fn wait_for(&self, mut child: Option<Child>) -> Result<(PgConnectOptions, PgConnection)> {
        // Recovery after a crash can take minutes.
        let deadline = Instant::now() + Duration::from_secs(300);
        loop {
            if let Some(folder) = self.socket_folder() {
                let options = PgConnectOptions::new_without_pgpass()
                    .socket(folder)
                    .port(PORT)
                    .ssl_mode(PgSslMode::Disable);
                if let Ok(connection) =
                    options.clone().username("postgres").database("postgres").connect().await
                {
                    return Ok((options, connection));
                }
            }
            let has_ended = match &mut child {
                Some(child) => child.try_wait()?.is_some(),
                None => !self.is_running(),
            };
            if has_ended || Instant::now() > deadline {
                let log = fs::read_to_string(self.log()).unwrap_or_default();
                let last = log.lines().rev().take(3).collect::<Vec<_>>().join("\n");
                bail!("the embedded PostgreSQL did not start. {} ends with:\n{last}", self.log().display());
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    fn log(&self) -> PathBuf {
        self.data.join("server.log")
    }

    /// A running server writes it on the fifth line of this file.
    fn socket_folder(&self) -> Option<PathBuf> {
        let text = fs::read_to_string(self.data.join("postmaster.pid")).ok()?;
        text.lines().nth(4).filter(|line| !line.is_empty()).map(PathBuf::from)
    }

    fn program(&self, name: &str) -> Command {
        let mut command = self.as_owner(Command::new(self.programs.join(name)));
        // It must not inherit secrets, and on macOS it needs a locale.
        command
            .env_clear()
            .env("LC_ALL", "C")
            .envs(std::env::var_os("LD_LIBRARY_PATH").map(|path| ("LD_LIBRARY_PATH", path)));
        command
    }

    fn as_owner(&self, mut command: Command) -> Command {
        if let Some(owner) = &self.owner {
            command.uid(owner.uid.as_raw()).gid(owner.gid.as_raw());
        }
        command.current_dir("/").stdin(Stdio::null());
        command
    }

    fn give_to_owner(&self, path: &Path) -> std::io::Result<()> {
        self.owner
            .iter()
            .try_for_each(|owner| chown(path, Some(owner.uid.as_raw()), Some(owner.gid.as_raw())))
    }
}
