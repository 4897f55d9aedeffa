//! `backroom case`.

use std::path::PathBuf;

use anyhow::Result;
use backroom_model::operations::*;
use backroom_model::{ChartRange, Payload, Standing};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use clap::{Args, Subcommand};

use super::client::Client;
use super::output::{Listing, say, say_json, time};
use super::rules::read_file;

#[derive(Subcommand)]
pub enum Verb {
    /// List the case types, with their counts
    Types(Listing),
    /// Create a case, and print its id
    Create {
        #[arg(value_name = "TYPE")]
        kind: String,
        /// A JSON object
        data: Option<Payload>,
        #[arg(long, value_name = "ID")]
        parent: Option<String>,
    },
    /// List cases, newest first
    List {
        #[arg(long = "type", value_name = "TYPE")]
        kind: Option<String>,
        #[arg(long)]
        status: Option<String>,
        /// Only those that are not resolved
        #[arg(long)]
        open: bool,
        #[arg(long, value_name = "ID")]
        parent: Option<String>,
        /// An id, text, and comparisons such as 'total > 1000'
        #[arg(long)]
        search: Option<String>,
        #[command(flatten)]
        listing: Listing,
    },
    /// Print a case, with what it is waiting for, as JSON
    Show {
        id: String,
        #[arg(long, hide = true)]
        json: bool,
    },
    /// List what has happened to a case, newest first
    History {
        id: String,
        #[command(flatten)]
        listing: Listing,
    },
    /// Merge a JSON object into a case's data. A null takes a field out
    Update {
        #[command(flatten)]
        case: Which,
        data: Payload,
        /// Replace all of its data
        #[arg(long, requires = "version")]
        replace: bool,
    },
    /// Complete an assignment, cancel a wait, or pass over a step whose item is broken
    #[command(alias = "complete", alias = "cancel-wait")]
    Advance(Doing),
    /// Approve a case's open approval
    Approve(Doing),
    /// Reject it
    Reject(Doing),
    /// Give an assignment or an approval to a user or a workbasket
    Reassign {
        #[command(flatten)]
        case: Which,
        #[arg(long, value_name = "NAME")]
        step: Option<String>,
        #[arg(long, required_unless_present = "workbasket")]
        user: Option<String>,
        #[arg(long, conflicts_with = "user")]
        workbasket: Option<String>,
    },
    /// Start a stage again
    SendBack {
        #[command(flatten)]
        case: Which,
        stage: String,
        /// Go on under the latest version of its type
        #[arg(long)]
        upgrade: bool,
    },
    /// End a case
    Resolve {
        #[command(flatten)]
        case: Which,
        /// [default: Resolved-Completed]
        status: Option<String>,
    },
    /// Attach a file to a case
    Attach {
        #[command(flatten)]
        case: Which,
        file: PathBuf,
    },
    /// List the workbaskets and worklists that have work
    Worklists(Listing),
    /// List the work of user:NAME or workbasket:NAME, most urgent first
    Work {
        holder: String,
        #[command(flatten)]
        listing: Listing,
    },
    /// List what user:NAME or workbasket:NAME has been notified of
    Notices {
        holder: String,
        #[command(flatten)]
        listing: Listing,
    },
    /// Give a user the most urgent work that is ready
    NextWork {
        user: String,
        /// May be repeated [default: all]
        #[arg(long = "workbasket", value_name = "NAME")]
        workbaskets: Option<Vec<String>>,
    },
    /// List the service levels, with what is on time, at risk and late
    ServiceLevels(Listing),
    /// List the running clocks, by their deadlines
    Clocks {
        /// on-time, at-risk or late
        #[arg(long, default_value = "late")]
        standing: Standing,
        #[arg(long)]
        sla: Option<String>,
        #[command(flatten)]
        listing: Listing,
    },
    /// Print how service levels have been met over time, as JSON
    Attainment {
        #[arg(long)]
        sla: Option<String>,
        /// 5m, 1h, 6h, 1d, 7d or 30d
        #[arg(long, default_value = "1d")]
        range: ChartRange,
    },
}

#[derive(Args)]
pub struct Which {
    id: String,
    /// Refuse if the case is no longer at this version
    #[arg(long, value_name = "NUMBER")]
    version: Option<i64>,
    /// For the case's history
    #[arg(long)]
    note: Option<String>,
}

#[derive(Args)]
pub struct Doing {
    #[command(flatten)]
    case: Which,
    /// Needed if several are open
    #[arg(long, value_name = "NAME")]
    step: Option<String>,
    /// Or its id
    #[arg(long, value_name = "NUMBER")]
    step_id: Option<i64>,
    /// A JSON object to merge into the case's data first
    #[arg(long)]
    data: Option<Payload>,
}

/// Builds a request from the options that all changes have, and its own fields.
macro_rules! request {
    ($request:ident, $case:expr, $($field:ident $(: $value:expr)?),*) => {
        $request { id: $case.id, version: $case.version, note: $case.note, $($field $(: $value)?),* }
    };
}

pub async fn run(verb: Verb, client: &Client) -> Result<()> {
    match verb {
        Verb::Create { kind, data, parent } => say(client.call(CreateCase { kind, data, parent }).await?.id),
        Verb::Show { id, .. } => say_json(&client.call(GetCase { id }).await?),
        Verb::Update { case, data, replace } => {
            client.change(request!(UpdateCase, case, data: Some(data), replace)).await
        }
        Verb::Advance(Doing { case, step, step_id, data }) => {
            client.change(request!(AdvanceCase, case, step, step_id, data)).await
        }
        Verb::Approve(Doing { case, step, step_id, data }) => {
            client.change(request!(ApproveCase, case, step, step_id, data)).await
        }
        Verb::Reject(Doing { case, step, step_id, data }) => {
            client.change(request!(RejectCase, case, step, step_id, data)).await
        }
        Verb::Reassign { case, step, user, workbasket } => {
            client.change(request!(ReassignCase, case, step, step_id: None, user, workbasket)).await
        }
        Verb::SendBack { case, stage, upgrade } => {
            client.change(request!(SendCaseBack, case, stage, upgrade)).await
        }
        Verb::Resolve { case, status } => client.change(request!(ResolveCase, case, status)).await,
        Verb::Attach { case, file } => {
            let (name, base64) = (
                file.file_name().unwrap_or_default().display().to_string(),
                BASE64_STANDARD.encode(read_file(&file)?),
            );
            client.change(request!(AttachToCase, case, name, base64, content_type: None)).await
        }
        Verb::NextWork { user, workbaskets } => {
            client.change(TakeNextWork { user: Some(user), workbaskets }).await
        }
        Verb::Attainment { sla, range } => say_json(&client.call(GetAttainment { sla, range }).await?),
        Verb::Types(listing) => {
            let page =
                client.call(ListCaseTypes { cursor: listing.cursor.clone(), limit: listing.limit }).await?;
            listing.print(&page, ["name", "open", "resolved", "description"], |it| {
                [
                    it.name.clone(),
                    it.open.to_string(),
                    it.resolved.to_string(),
                    it.description.clone().unwrap_or_default(),
                ]
            })
        }
        Verb::List { kind, status, open, parent, search, listing } => {
            let mut request = ListCases {
                kind,
                status,
                open: open.then_some(true),
                parent,
                search,
                cursor: listing.cursor.clone(),
                limit: listing.limit,
            };
            let mut page = client.call(request.clone()).await?;
            while page.items.is_empty() && page.next.is_some() {
                request.cursor = page.next;
                page = client.call(request.clone()).await?;
            }
            listing.print(&page, ["id", "type", "status", "stage", "urgency", "updated"], |it| {
                [
                    it.id.clone(),
                    it.kind.clone(),
                    it.status.clone(),
                    it.stage.clone().unwrap_or_default(),
                    it.urgency.to_string(),
                    time(it.updated_at),
                ]
            })
        }
        Verb::History { id, listing } => {
            let page = client
                .call(ListCaseHistory { id, cursor: listing.cursor.clone(), limit: listing.limit })
                .await?;
            listing.print(&page, ["time", "by", "what"], |event| {
                [time(event.at), event.actor.clone(), event.text.clone()]
            })
        }
        Verb::Worklists(listing) => {
            let page =
                client.call(ListWorklists { cursor: listing.cursor.clone(), limit: listing.limit }).await?;
            listing.print(&page, ["holder", "count"], |list| [list.holder.clone(), list.count.to_string()])
        }
        Verb::Work { holder, listing } => {
            let page = client
                .call(ListWork { holder: Some(holder), cursor: listing.cursor.clone(), limit: listing.limit })
                .await?;
            listing.print(&page, ["case", "step", "kind", "urgency", "ready", "deadline"], |step| {
                let (ready, deadline) = (
                    step.due_at.filter(|_| !step.is_ready).map_or_else(|| "now".to_owned(), time),
                    step.deadline_at.map(time),
                );
                [
                    step.case.clone(),
                    step.name.clone(),
                    step.kind.as_str().to_owned(),
                    step.urgency.to_string(),
                    ready,
                    deadline.unwrap_or_default(),
                ]
            })
        }
        Verb::Notices { holder, listing } => {
            let page = client
                .call(ListNotices {
                    holder: Some(holder),
                    cursor: listing.cursor.clone(),
                    limit: listing.limit,
                })
                .await?;
            listing.print(&page, ["time", "case", "notice"], |notice| {
                [time(notice.at), notice.case.clone(), notice.text.clone()]
            })
        }
        Verb::ServiceLevels(listing) => {
            let page = client
                .call(ListServiceLevels { cursor: listing.cursor.clone(), limit: listing.limit })
                .await?;
            listing.print(
                &page,
                ["name", "on time", "at risk", "late", "met goal", "met deadline", "missed"],
                |it| {
                    let counts =
                        [0, it.on_time, it.at_risk, it.late, it.met_goal, it.met_deadline, it.missed];
                    std::array::from_fn(|column| {
                        if column == 0 { it.name.clone() } else { counts[column].to_string() }
                    })
                },
            )
        }
        Verb::Clocks { standing, sla, listing } => {
            let page = client
                .call(ListClocks { standing, sla, cursor: listing.cursor.clone(), limit: listing.limit })
                .await?;
            listing.print(&page, ["case", "what", "sla", "goal", "deadline"], |clock| {
                let [goal, deadline] =
                    [clock.goal_at, clock.deadline_at].map(|at| at.map(time).unwrap_or_default());
                [clock.case.clone(), clock.subject.clone(), clock.sla.clone(), goal, deadline]
            })
        }
    }
}
