//! Printing replies, as tables or as JSON.

use std::fmt::Display;
use std::io::Write;

use anyhow::Result;
use backroom_model::{Page, text};
use chrono::{DateTime, SecondsFormat, Utc};
use clap::Args;
use serde::Serialize;

/// Unlike `println!`, a closed pipe is an error here and no panic.
pub fn say(line: impl Display) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{line}")?)
}

pub fn say_json(reply: &impl Serialize) -> Result<()> {
    say(serde_json::to_string_pretty(reply)?)
}

pub fn time(at: DateTime<Utc>) -> String {
    at.to_rfc3339_opts(SecondsFormat::Secs, true)
}

/// Users' text on one line, with nothing in it that a terminal would obey.
pub fn plain(text: &str) -> String {
    text.replace(char::is_control, " ")
}

#[derive(Args)]
pub struct Listing {
    /// Print the page as the API gives it
    #[arg(long)]
    json: bool,
    /// How many to list, up to 1000 [default: 100]
    #[arg(long)]
    pub limit: Option<u32>,
    /// Where to go on from, as the page before said
    #[arg(long)]
    pub cursor: Option<String>,
}

impl Listing {
    pub fn print<T: Serialize, const COLUMNS: usize>(
        &self,
        page: &Page<T>,
        headings: [&str; COLUMNS],
        row: impl Fn(&T) -> [String; COLUMNS],
    ) -> Result<()> {
        if self.json {
            return say_json(page);
        }
        let cells = page.items.iter().map(|item| row(item).map(|cell| plain(&text::cut(&cell, 100))));
        let rows: Vec<[String; COLUMNS]> =
            [headings.map(str::to_uppercase)].into_iter().chain(cells).collect();
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let widths: [usize; COLUMNS] = std::array::from_fn(width);
        for row in &rows {
            let padded: Vec<String> =
                row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
            say(padded.join("  ").trim_end())?;
        }
        if let Some(next) = &page.next {
            eprintln!("There are more: add --cursor {next:?}");
        }
        Ok(())
    }
}
