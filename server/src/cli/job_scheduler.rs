//! `backroom job-scheduler`.

use std::time::Duration;

use anyhow::{Result, bail};
use backroom_model::operations::*;
use backroom_model::text::duration;
use backroom_model::{RunStatus, Schedule};
use chrono::{DateTime, Utc};
use clap::Subcommand;
use serde_json::Value;

use super::client::Client;
use super::output::{Listing, plain, say, say_json, time};
use super::rules::{NewRule, Note, assignment, typed, value};

#[derive(Subcommand)]
pub enum Verb {
    /// List the schedulers, with their next runs and last results
    List {
        /// Words, and is:failing, is:disabled or is:running
        #[arg(long)]
        search: Option<String>,
        #[command(flatten)]
        listing: Listing,
    },
    /// Print a scheduler's rule and state, as JSON
    Show {
        scheduler: String,
        #[arg(long, hide = true)]
        json: bool,
    },
    /// Let a scheduler run. The time that it was off is not made up for
    Enable {
        scheduler: String,
        #[command(flatten)]
        note: Note,
    },
    /// Start no more runs. One that has started goes on
    Disable {
        scheduler: String,
        #[command(flatten)]
        note: Note,
    },
    /// Run it now, even if it is disabled
    #[command(alias = "run-now")]
    Run {
        scheduler: String,
        /// Wait for the result, and fail if the run does
        #[arg(long)]
        wait: bool,
    },
    /// Stop a run, or all that are waiting or going on
    Cancel { scheduler: String, id: Option<i64> },
    /// List a scheduler's runs, newest first. --json includes their logs and attempts
    Runs {
        scheduler: String,
        #[arg(long)]
        node: Option<String>,
        /// Such as failed, skipped or missed
        #[arg(long)]
        status: Option<RunStatus>,
        #[command(flatten)]
        listing: Listing,
    },
    /// Change keys of its rule, on top of what is declared
    Override {
        scheduler: String,
        /// Such as overlap=wait, or 'schedule={ every = "5m" }'
        #[arg(required = true, value_name = "KEY=VALUE", value_parser = assignment)]
        values: Vec<(String, Value)>,
        #[command(flatten)]
        note: Note,
    },
    /// End the overrides of these keys, or all
    Reset { scheduler: String, keys: Option<Vec<String>> },
    /// Declare a scheduler without a rules file
    Create(NewRule),
    /// Drop a scheduler that is in no rule set
    Drop { scheduler: String },
    /// List the runs that a schedule would have
    Preview {
        /// As in a rules file, or as JSON: '{ cron = "0 9 * * MON-FRI", zone = "Europe/Paris" }'
        schedule: String,
        /// [default: now]
        #[arg(long, value_name = "TIME")]
        after: Option<DateTime<Utc>>,
        /// [default: 6]
        #[arg(long)]
        count: Option<u32>,
        #[arg(long)]
        json: bool,
    },
    /// Print which schedulers run when, and the largest pile-ups, as JSON
    Timeline {
        /// 1d or 7d
        #[arg(long, default_value = "1d")]
        range: TimelineRange,
        #[arg(long)]
        search: Option<String>,
    },
}

pub async fn run(verb: Verb, client: &Client) -> Result<()> {
    match verb {
        Verb::List { search, listing } => {
            let page = client
                .call(ListJobSchedulers { search, cursor: listing.cursor.clone(), limit: listing.limit })
                .await?;
            listing.print(&page, ["name", "state", "next run", "last run", "schedule"], |scheduler| {
                let (next, last) = (
                    scheduler.next_run_at.map(time),
                    scheduler.last_result().map_or("", |run| run.status.as_str()),
                );
                [
                    scheduler.name.clone(),
                    scheduler.state.as_str().to_owned(),
                    next.unwrap_or_default(),
                    last.to_owned(),
                    scheduler.description.clone(),
                ]
            })
        }
        Verb::Show { scheduler, .. } => say_json(&client.call(GetJobScheduler { scheduler }).await?),
        Verb::Enable { scheduler, note: Note { reason, expires_in } } => {
            client.change(EnableJobScheduler { scheduler, reason, expires_in }).await
        }
        Verb::Disable { scheduler, note: Note { reason, expires_in } } => {
            client.change(DisableJobScheduler { scheduler, reason, expires_in }).await
        }
        Verb::Run { scheduler, wait: false } => client.change(RunJobScheduler { scheduler }).await,
        Verb::Run { scheduler, wait: true } => run_and_wait(client, scheduler).await,
        Verb::Cancel { scheduler, id } => client.change(CancelRuns { scheduler, id }).await,
        Verb::Runs { scheduler, node, status, listing } => {
            let page = client
                .call(ListRuns {
                    scheduler,
                    id: None,
                    node,
                    status,
                    cursor: listing.cursor.clone(),
                    limit: listing.limit,
                })
                .await?;
            listing.print(&page, ["id", "due", "status", "node", "took", "why"], |run| {
                let [node, took, why] = [run.node.clone(), run.seconds.map(duration), run.error.clone()]
                    .map(Option::unwrap_or_default);
                [run.id.to_string(), time(run.due_at), run.status.as_str().to_owned(), node, took, why]
            })
        }
        Verb::Override { scheduler, values, note: Note { reason, expires_in } } => {
            client
                .change(OverrideJobScheduler {
                    scheduler,
                    values: values.into_iter().collect(),
                    reason,
                    expires_in,
                })
                .await
        }
        Verb::Reset { scheduler, keys } => client.change(ResetJobScheduler { scheduler, keys }).await,
        Verb::Create(NewRule { name, values, sql, http }) => {
            client
                .change(CreateJobScheduler {
                    scheduler: name,
                    rule: typed(Value::from_iter(values))?,
                    sql,
                    http,
                })
                .await
        }
        Verb::Drop { scheduler } => client.change(DropJobScheduler { scheduler }).await,
        Verb::Preview { schedule, after, count, json } => {
            let preview = client
                .call(PreviewSchedule { schedule: typed::<Schedule>(value(&schedule))?, after, count })
                .await?;
            if json {
                return say_json(&preview);
            }
            say(&preview.description)?;
            let mut runs = preview.runs.iter().zip(&preview.local).zip(&preview.moved);
            runs.try_for_each(|((at, local), is_moved)| {
                say(format!(
                    "{}  {local}{}",
                    time(*at),
                    if *is_moved { "  moved by a clock change" } else { "" }
                ))
            })
        }
        Verb::Timeline { range, search } => {
            say_json(&client.call(GetScheduleTimeline { range, search }).await?)
        }
    }
}

async fn run_and_wait(client: &Client, scheduler: String) -> Result<()> {
    for id in client.call(RunJobScheduler { scheduler: scheduler.clone() }).await?.ids {
        let run = loop {
            match client
                .call(ListRuns { scheduler: scheduler.clone(), id: Some(id), ..Default::default() })
                .await?
                .items
                .pop()
            {
                Some(run) if matches!(run.status, RunStatus::Waiting | RunStatus::Running) => {
                    tokio::time::sleep(Duration::from_millis(100)).await
                }
                Some(run) => break run,
                None => bail!("run {id} has left the history already"),
            }
        };
        match run.status {
            RunStatus::Succeeded => say(plain(&format!(
                "Run {id} succeeded on {} in {}.",
                run.node.unwrap_or_default(),
                duration(run.seconds.unwrap_or(0.0))
            )))?,
            status => {
                bail!("run {id} ended as {}: {}", status.as_str(), plain(&run.error.unwrap_or_default()))
            }
        }
    }
    Ok(())
}
