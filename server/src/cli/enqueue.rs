//! `backroom enqueue`.

use std::io::{BufRead, BufWriter, Read, Write};

use anyhow::Result;
use backroom_engine::explain;
use backroom_model::operations::Enqueue;
use backroom_model::{Error, ErrorKind, NewItem, Payload, Priority};
use chrono::{DateTime, Utc};
use clap::Args;

use super::client::Client;

const CHUNK_ITEMS: usize = 5000;
const CHUNK_BYTES: usize = 4 << 20;
/// Reading stops here. The database has the exact limit on a payload.
const LONGEST_LINE: u64 = 17 << 20;

#[derive(Args)]
pub struct Options {
    processor: String,
    /// The payload, or - to read one from each line of standard input (JSON Lines)
    #[arg(value_name = "JSON", default_value = "{}", allow_negative_numbers = true)]
    payload: String,
    /// Items with the same key run one at a time, in order
    #[arg(long)]
    key: Option<String>,
    /// When to run, with its offset, as in 2030-01-31T09:00:00Z
    #[arg(long, value_name = "TIME", value_parser = time)]
    run_at: Option<DateTime<Utc>>,
    /// Print "duplicate" and queue nothing while an unfinished item has this key
    #[arg(long, value_name = "KEY")]
    unique_key: Option<String>,
    /// The database role to run as, from those that the rule lists
    #[arg(long, value_name = "ROLE")]
    access_group: Option<String>,
    /// high, normal or low
    #[arg(long)]
    priority: Option<Priority>,
    /// For the standard processor, the activity to run
    #[arg(long, value_name = "NAME")]
    activity: Option<String>,
}

fn time(text: &str) -> Result<DateTime<Utc>, Error> {
    text.parse().map_err(|_| Error::invalid("give a date, a time and an offset, as in 2030-01-31T09:00:00Z"))
}

impl Options {
    fn request(&self, payloads: Vec<Payload>) -> Enqueue {
        let item = |payload| NewItem {
            payload,
            key: self.key.clone(),
            run_at: self.run_at,
            unique_key: self.unique_key.clone(),
            access_group: self.access_group.clone(),
            priority: self.priority,
            activity: self.activity.clone(),
        };
        Enqueue { processor: self.processor.clone(), items: payloads.into_iter().map(item).collect() }
    }
}

pub async fn run(options: Options, client: &Client) -> Result<()> {
    let ids = match options.payload.as_str() {
        "-" if options.unique_key.is_some() => {
            Err(Error::invalid("--unique-key would drop every line but the first"))?
        }
        "-" => from_lines(&options, client).await?,
        payload => {
            let cure = "Quote it, as in '{\"id\": 7}', or read a file with `- < FILE`.";
            let payload = payload.parse().map_err(|error| Error::invalid(format!("{error}. {cure}")))?;
            client.call(options.request(vec![payload])).await?.ids
        }
    };
    let mut out = BufWriter::new(std::io::stdout());
    ids.iter().try_for_each(|id| match id {
        Some(id) => writeln!(out, "{id}"),
        None => writeln!(out, "duplicate"),
    })?;
    Ok(out.flush()?)
}

/// Sends the lines in chunks, to bound memory, and in one transaction, so that it is all or none.
async fn from_lines(options: &Options, client: &Client) -> Result<Vec<Option<i64>>, Error> {
    let mut transaction = client.database().pool().begin().await.map_err(explain)?;
    let (mut lines, mut ids) = (Lines { input: std::io::stdin().lock(), number: 0 }, Vec::new());
    loop {
        let (numbers, payloads) = lines.chunk()?;
        let queued = client.admin.call_on(&mut transaction, &client.actor, &options.request(payloads)).await;
        ids.extend(queued.map_err(|error| by_line(error, &numbers))?.ids);
        if numbers.is_empty() {
            return transaction.commit().await.map(|()| ids).map_err(explain);
        }
    }
}

/// The database knows a payload only by its place in the chunk.
fn by_line(error: Error, numbers: &[u64]) -> Error {
    match error.index.and_then(|index| Some((index + 1, numbers.get(index as usize)?))) {
        Some((place, number)) => {
            let message = error.message.replacen(&format!("payload {place} "), "the payload ", 1);
            refusal(*number, Error { message, ..error })
        }
        None => error,
    }
}

fn refusal(line: u64, error: Error) -> Error {
    error.at(format!("nothing was queued, because of line {line}"))
}

struct Lines<R> {
    input: R,
    number: u64,
}

impl<R: BufRead> Lines<R> {
    /// Some payloads and their lines' numbers. There are none at the end of the input.
    fn chunk(&mut self) -> Result<(Vec<u64>, Vec<Payload>), Error> {
        let (mut numbers, mut payloads, mut bytes) = (Vec::new(), Vec::new(), 0);
        let mut line = String::new();
        while payloads.len() < CHUNK_ITEMS && bytes < CHUNK_BYTES {
            line.clear();
            self.number += 1;
            let read = (&mut self.input).take(LONGEST_LINE).read_line(&mut line);
            let payload = match read.map(|read| (read as u64, line.trim_start_matches('\u{feff}').trim())) {
                Ok((0, _)) => break,
                Ok((LONGEST_LINE, _)) => {
                    Err(Error::new(ErrorKind::TooLarge, "a payload may have at most 16 MiB"))
                }
                Ok((_, "")) => continue,
                Ok((_, text)) => text.parse::<Payload>().map_err(|error| {
                    let cause = error.message.replace(" at line 1 column", " at column");
                    Error::invalid(format!("{cause}. Each line must be one whole JSON value."))
                }),
                Err(cause) => Err(Error::invalid(format!("{cause}. Save the file as UTF-8."))),
            };
            payloads.push(payload.map_err(|error| refusal(self.number, error))?);
            numbers.push(self.number);
            bytes += line.len();
        }
        Ok((numbers, payloads))
    }
}
