//! A throwaway PostgreSQL server on loopback, and its standby.

use anyhow::{Result, bail, ensure};
use nix::sys::signal::Signal;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use sqlx::{ConnectOptions, PgConnection};

use super::process::{Process, free_port};
use super::programs::Programs;

/// The role of the nodes and producers. It is no superuser, so it can be refused a connection.
pub const ROLE: &str = "app";
/// Also the start of what a standby logs.
pub const READY: &str = "database system is ready to accept";

const SETTINGS: [&str; 5] = [
    "--listen_addresses=127.0.0.1",
    "--unix_socket_directories=",
    "--max_connections=120",
    "--superuser_reserved_connections=10",
    // A standby starts some time after its copy was taken.
    "--wal_keep_size=256MB",
];

pub fn address(port: u16, role: &str) -> PgConnectOptions {
    let options = PgConnectOptions::new_without_pgpass().host("127.0.0.1").port(port);
    // The proxy reads the traffic, and poolers refuse `extra_float_digits`.
    options.username(role).database("postgres").ssl_mode(PgSslMode::Disable).extra_float_digits(None)
}

pub struct Postgres {
    pub process: Process,
    pub port: u16,
    programs: Programs,
    /// Counts the fail-overs, and names the data folder.
    generation: u32,
}

impl Postgres {
    pub async fn create(programs: &Programs) -> Result<Self> {
        make_data(programs, "initdb", "-D data-0 -U postgres -A trust -E UTF8 --no-locale --no-sync").await?;
        let postgres = Self::start(programs, 0).await?;
        postgres.run("create role app login; alter database postgres owner to app").await?;
        Ok(postgres)
    }

    /// A running copy that streams from this server.
    pub async fn standby(&self) -> Result<Self> {
        let (port, next) = (self.port, self.generation + 1);
        let arguments = format!("-D data-{next} -h 127.0.0.1 -p {port} -U postgres -R -c fast --no-sync");
        make_data(&self.programs, "pg_basebackup", &arguments).await?;
        Self::start(&self.programs, next).await
    }

    /// Starts a server that has ended, on a new port.
    pub async fn start_again(&mut self) -> Result<()> {
        *self = Self::start(&self.programs, self.generation).await?;
        Ok(())
    }

    async fn start(programs: &Programs, generation: u32) -> Result<Self> {
        loop {
            let (port, mut command) = (free_port()?, programs.command("postgres"));
            command.args(["-D", &format!("data-{generation}"), "-p", &port.to_string()]).args(SETTINGS);
            let log = programs.folder.join(format!("postgres-{generation}.log"));
            let mut process = Process::start(&mut command, &log, Signal::SIGQUIT)?;
            if process.logs(READY).await? {
                return Ok(Self { process, port, programs: programs.clone(), generation });
            }
            if !process.output().contains("could not bind") {
                bail!("PostgreSQL did not start: {}", process.output());
            }
        }
    }

    pub fn remove(self) -> Result<()> {
        drop(self.process);
        Ok(std::fs::remove_dir_all(self.programs.folder.join(format!("data-{}", self.generation)))?)
    }

    /// As a superuser, and past every proxy.
    pub async fn connect(&self) -> Result<PgConnection> {
        Ok(address(self.port, "postgres").connect().await?)
    }

    pub async fn run(&self, statements: &'static str) -> Result<()> {
        sqlx::raw_sql(statements).execute(&mut self.connect().await?).await?;
        Ok(())
    }

    pub async fn is_true(&self, query: &'static str) -> Result<bool> {
        Ok(sqlx::query_scalar(query).fetch_one(&mut self.connect().await?).await?)
    }
}

async fn make_data(programs: &Programs, program: &str, arguments: &str) -> Result<()> {
    let log = programs.folder.join(format!("{program}.log"));
    let mut process =
        Process::start(programs.command(program).args(arguments.split(' ')), &log, Signal::SIGTERM)?;
    ensure!(process.exited().await?, "{program} failed: {}", process.output());
    Ok(())
}
