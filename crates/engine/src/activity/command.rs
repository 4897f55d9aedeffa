//! The command activity: a program with the payload on its standard input, and no shell.

use std::process::Stdio;

use backroom_model::ActivityRule;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;

use super::log::Log;
use super::{Attempt, Failure, Verdict, secrets};

/// `EX_DATAERR` and `EX_TEMPFAIL` of sysexits.h.
const FAILED_FOR_GOOD: i32 = 65;
const COME_BACK_LATER: i32 = 75;
/// Far more of a line is read than kept, so that a secret at the cut is still recognised.
const LINE_BYTES_READ: u64 = 32 << 10;

/// Ends the program and all that it started, however the attempt ends.
struct Group(Pid);

impl Drop for Group {
    fn drop(&mut self) {
        let _ = killpg(self.0, Signal::SIGKILL);
    }
}

pub(super) async fn run(rule: &ActivityRule, mut attempt: Attempt, payload: String) -> Result<(), Failure> {
    let (program, arguments) = rule
        .command
        .iter()
        .flat_map(|words| words.split_first())
        .next()
        .ok_or_else(|| Failure::new("the command is empty"))?;
    let (mut command, mut secrets) = (Command::new(program), Vec::new());
    command.args(arguments).env_clear().process_group(0).kill_on_drop(true);
    command
        .envs(["PATH", "HOME", "LANG"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    for (name, value) in &rule.env {
        command.env(name, secrets::resolve(value, &attempt, &mut secrets)?);
    }
    command
        .env("BACKROOM_ITEM_ID", attempt.id.to_string())
        .env("BACKROOM_ATTEMPT", attempt.number.to_string());
    command.env("BACKROOM_IDEMPOTENCY_KEY", attempt.idempotency_key());
    command.envs(attempt.due_text().map(|time| ("BACKROOM_DUE_AT", time)));
    if let Some(directory) = &rule.directory {
        command.current_dir(directory);
    }
    let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = started
        .map_err(|cause| Failure::new(format!("cannot run {program}, or enter its directory: {cause}")))?;
    let group = child.id().map(|id| Group(Pid::from_raw(id as i32)));

    let (log, input, output, errors) =
        (attempt.shared_log(), child.stdin.take(), child.stdout.take(), child.stderr.take());
    let feed = async move {
        // A program need not read its input.
        drop(input?.write_all(payload.as_bytes()).await);
        Some(())
    };
    let exit = async {
        let status = child.wait().await;
        // What it left running would hold its pipes open.
        drop(group);
        status
    };
    let (status, _, _, last_error) =
        tokio::join!(exit, feed, keep_lines(output, &log, &secrets), keep_lines(errors, &log, &secrets));
    let status = status.map_err(|cause| Failure::new(format!("cannot wait for {program}: {cause}")))?;
    let verdict = match status.code() {
        Some(0) => return Ok(()),
        Some(FAILED_FOR_GOOD) => Verdict::ForGood,
        Some(COME_BACK_LATER) => Verdict::Later,
        _ => Verdict::Failed,
    };
    Err(Failure::new(format!("{program} failed ({status}): {last_error}").trim_end_matches([':', ' ']))
        .with(verdict))
}

/// Logs each line of a pipe. Returns the last that is not blank.
async fn keep_lines(pipe: Option<impl AsyncRead + Unpin>, log: &Log, secrets: &[String]) -> String {
    let (Some(mut pipe), mut last) = (pipe.map(BufReader::new), String::new()) else { return String::new() };
    let (mut bytes, mut is_rest_of_line) = (Vec::new(), false);
    while let Ok(1..) = (&mut pipe).take(LINE_BYTES_READ).read_until(b'\n', &mut bytes).await {
        if !std::mem::replace(&mut is_rest_of_line, !bytes.ends_with(b"\n")) {
            let line = secrets::redact(String::from_utf8_lossy(&bytes).trim_end().to_owned(), secrets);
            log.push(&line);
            last = if line.is_empty() { last } else { line };
        }
        bytes.clear();
    }
    last
}
