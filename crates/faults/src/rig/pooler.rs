//! PgBouncer in transaction mode.

use std::process::Command;

use anyhow::{Result, bail};
use nix::sys::signal::Signal;

use super::postgres::ROLE;
use super::process::{Process, free_port};
use super::programs::Programs;

pub struct Pooler {
    pub process: Process,
    pub port: u16,
}

impl Pooler {
    pub async fn start(programs: &Programs, database_port: u16) -> Result<Self> {
        loop {
            let (port, file) = (free_port()?, programs.folder.join("pgbouncer.ini"));
            std::fs::write(&file, settings(port, database_port))?;
            let mut command = Command::new("pgbouncer");
            // It changes user itself, as the program may be where only root can read.
            command.args(programs.owner.iter().flat_map(|owner| ["-u", &owner.name])).arg(file);
            let log = programs.folder.join("pgbouncer.log");
            let mut process = Process::start(&mut command, &log, Signal::SIGKILL)?;
            if process.logs("process up").await? {
                return Ok(Self { process, port });
            }
            if !process.output().contains("Address already in use") {
                bail!("PgBouncer did not start. It must be 1.21 or later: {}", process.output());
            }
        }
    }
}

/// The pool is smaller than its clients, so they do change server connections. By default it would
/// refuse them for 15 seconds after it has failed to reach the database.
fn settings(port: u16, database_port: u16) -> String {
    format!(
        "[databases]
postgres = host=127.0.0.1 port={database_port} user={ROLE}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
max_prepared_statements = 200
default_pool_size = 30
max_client_conn = 300
server_round_robin = 1
server_login_retry = 1
log_connections = 0
log_disconnections = 0
"
    )
}
