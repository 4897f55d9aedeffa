//! The command line. Commands decode their arguments, call an operation and print its reply.

mod access;
mod alert;
mod bulk_action;
mod case;
mod client;
mod enqueue;
mod items;
mod job_scheduler;
mod listener;
mod node;
mod output;
mod psql;
mod queue_processor;
mod rules;
mod serve;
mod trace;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use backroom_engine::{Database, read_rules, write_rules};
use backroom_model::operations::{ApplyMode, ApplyRules, DownloadAttachment, ExportRules, GetOverview};
use clap::{Parser, Subcommand};

use client::{Client, Location};
use output::say;

/// Background processing that an operator can see and fix.
///
/// DATABASE_URL names the PostgreSQL database. Without it, every command uses an embedded one,
/// which is kept under BACKROOM_DATA_DIR.
#[derive(Parser)]
#[command(name = "backroom", version)]
pub struct Arguments {
    /// Use the demo's own database, whatever DATABASE_URL says
    #[arg(long, global = true)]
    demo: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a node: the engine, the console and the API
    Serve(serve::Options),
    /// Create or update the `backroom` schema
    Migrate {
        /// Print the SQL for an empty database instead
        #[arg(long)]
        sql: bool,
    },
    /// Create or change the rules in a file, all or none
    Apply {
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        /// Only say what would change, and what an override would mask
        #[arg(long)]
        dry_run: bool,
    },
    /// Print the declared rules as a rules file
    Export {
        /// Only those of this set
        #[arg(long, value_name = "NAME")]
        rule_set: Option<String>,
    },
    /// See and change settings
    #[command(subcommand)]
    Setting(rules::SettingVerb),
    /// List the declared activities
    Activities(output::Listing),
    /// Print the processors, open alerts and bulk actions, as JSON
    Overview {
        #[arg(long, hide = true)]
        json: bool,
    },
    /// See alerts, and change when they are raised and where they go
    #[command(subcommand)]
    Alert(alert::Verb),
    /// Follow, stop and undo actions on many items
    #[command(subcommand)]
    BulkAction(bulk_action::Verb),
    /// Watch attempts step by step, on every node
    #[command(subcommand)]
    Trace(trace::Verb),
    /// Have all nodes log more for a while
    #[command(subcommand)]
    LogCategory(trace::LogVerb),
    /// See and drain the cluster's nodes
    #[command(subcommand)]
    Node(node::Verb),
    /// Queue items, and print their ids
    Enqueue(enqueue::Options),
    /// See and operate queue processors, and mend their broken items
    #[command(subcommand)]
    QueueProcessor(queue_processor::Verb),
    /// See and operate job schedulers, and try schedules out
    #[command(subcommand)]
    JobScheduler(job_scheduler::Verb),
    /// See and operate listeners, and mend what they have set aside
    #[command(subcommand)]
    Listener(listener::Verb),
    /// Create, find and work on cases
    #[command(subcommand)]
    Case(case::Verb),
    /// Write an attachment to standard output
    Attachment { id: i64 },
    /// Manage API tokens
    #[command(subcommand)]
    Token(access::TokenVerb),
    /// Manage the console's users
    #[command(subcommand)]
    User(access::UserVerb),
    /// List the changes that were made or refused, newest first
    Audit {
        /// Only those with all of these words
        #[arg(long)]
        search: Option<String>,
        #[command(flatten)]
        listing: output::Listing,
    },
    /// Open psql on the database
    #[command(disable_help_flag = true)]
    Psql {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    #[command(hide = true, name = crate::embedded::KEEPER_COMMAND)]
    Keeper { folder: PathBuf },
}

pub async fn run(Arguments { demo, command }: Arguments) -> Result<ExitCode> {
    let location = Location::from_environment(demo)?;
    match command {
        Command::Serve(options) => serve::run(options, &location, demo).await?,
        Command::Migrate { sql: true } => say(Database::migration_script())?,
        Command::Migrate { sql: false } => {
            Client::open(&location).await?.database().migrate().await?;
            say("The schema is up to date.")?;
        }
        Command::Apply { files, dry_run } => {
            let mut rules = read_rules(&files)?;
            for name in rules.take_commands().keys() {
                eprintln!(
                    "note: what \"{name}\" runs is not applied. A node reads that from its own --rules file as it starts."
                );
            }
            let client = Client::open(&location).await?;
            client.database().migrate().await?;
            let mode = if dry_run { ApplyMode::DryRun } else { ApplyMode::Apply };
            client.change(ApplyRules { rules, mode }).await?;
        }
        Command::Export { rule_set } => {
            let rules = Client::open(&location).await?.call(ExportRules { rule_set }).await?;
            say(write_rules(&rules)?.trim_end())?;
        }
        Command::Setting(verb) => rules::setting(verb, &Client::open(&location).await?).await?,
        Command::Activities(listing) => rules::activities(listing, &Client::open(&location).await?).await?,
        Command::Overview { .. } => {
            output::say_json(&Client::open(&location).await?.call(GetOverview {}).await?)?
        }
        Command::Alert(verb) => alert::run(verb, &Client::open(&location).await?).await?,
        Command::BulkAction(verb) => bulk_action::run(verb, &Client::open(&location).await?).await?,
        Command::Trace(verb) => trace::run(verb, &Client::open(&location).await?).await?,
        Command::LogCategory(verb) => trace::log_category(verb, &Client::open(&location).await?).await?,
        Command::Node(verb) => node::run(verb, &Client::open(&location).await?).await?,
        Command::Enqueue(options) => enqueue::run(options, &Client::open(&location).await?).await?,
        Command::QueueProcessor(verb) => queue_processor::run(verb, &Client::open(&location).await?).await?,
        Command::JobScheduler(verb) => job_scheduler::run(verb, &Client::open(&location).await?).await?,
        Command::Listener(verb) => listener::run(verb, &Client::open(&location).await?).await?,
        Command::Attachment { id } => {
            Client::open(&location).await?.download(DownloadAttachment { id, cursor: None }).await?
        }
        Command::Case(verb) => case::run(verb, &Client::open(&location).await?).await?,
        Command::Token(verb) => access::token(verb, &Client::open(&location).await?).await?,
        Command::User(verb) => access::user(verb, &Client::open(&location).await?).await?,
        Command::Audit { search, listing } => {
            access::audit(search, listing, &Client::open(&location).await?).await?
        }
        Command::Psql { arguments } => return psql::run(&location, arguments).await,
        Command::Keeper { folder } => crate::embedded::keep(&folder)?,
    }
    Ok(ExitCode::SUCCESS)
}
