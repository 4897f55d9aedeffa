//! What the demo's bank does by itself: customers arrive by file, and staff work through the workbaskets.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use backroom_admin::Admin;
use backroom_engine::store::paging;
use backroom_engine::{NewItem, enqueue};
use backroom_kyc::operations::*;
use backroom_model::operations::*;
use backroom_model::{Actor, Error, ErrorKind, Payload, Role, StepKind};
use chrono::{DateTime, TimeDelta, Utc};
use serde_json::json;

use super::COUNTRIES;

/// No more arrive, as cases are never deleted. Documents go on being renewed.
const MOST_CUSTOMERS: i64 = 10_000;
/// The bank rests while more wait, so a processor that is left disabled cannot fill the disk.
const MOST_ITEMS: i64 = 20_000;
/// Staff leave so many in each workbasket, for the user and for the service levels.
const BACKLOG: u32 = 8;
const PEOPLE: [&str; 4] = ["Sample Person", "Przykładowa Osoba", "Δείγμα Προσώπου", "Пример Клиента"];

struct Bank {
    admin: Admin,
    staff: Actor,
}

pub async fn run(admin: Admin, inbox: PathBuf) {
    let bank = Bank {
        admin,
        staff: Actor { kind: "demo".to_owned(), name: "staff".to_owned(), role: Role::Operator },
    };
    let mut ticks = tokio::time::interval(Duration::from_secs(1));
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    for tick in 0_u32.. {
        ticks.tick().await;
        // The user may get to a case first.
        let was_overtaken = |error: &anyhow::Error| {
            error
                .downcast_ref::<Error>()
                .is_some_and(|error| matches!(error.kind, ErrorKind::Conflict | ErrorKind::Locked))
        };
        if let Some(error) = bank.go_on(tick, &inbox).await.err().filter(|error| !was_overtaken(error)) {
            tracing::warn!("the demo's bank could not go on: {error}");
        }
    }
}

impl Bank {
    async fn go_on(&self, tick: u32, inbox: &Path) -> Result<()> {
        let mut db = self.admin.database().pool().acquire().await?;
        let query = sqlx::query_as(
            "select (select count(*) from kyc.customers where id ~ '^C[0-9]+$'), (select count(*) from backroom.items)",
        );
        let (customers, items): (i64, i64) = query.fetch_one(&mut *db).await?;
        let now = paging::now(&mut db).await?;
        let is_inbox_empty = std::fs::read_dir(inbox)?.flatten().all(|entry| entry.path().is_dir());
        if items > MOST_ITEMS {
            return Ok(());
        }
        if tick.is_multiple_of(15) && customers < MOST_CUSTOMERS && is_inbox_empty {
            let rows: String = (customers + 1..=customers + if customers == 0 { 60 } else { 4 })
                .map(|number| arrival(number, now))
                .collect();
            let header = "customer,name,kind,group,country,next_review,received_at";
            std::fs::write(
                inbox.join(format!("customers-{}.csv", customers + 1)),
                format!("{header}\n{rows}"),
            )?;
        }
        if customers > 0 && tick.is_multiple_of(2) {
            // Only new customers bring expired ones, so reviews end when arrivals do.
            let days = if customers < MOST_CUSTOMERS && tick.is_multiple_of(20) {
                -3
            } else {
                fastrand::i64(400..3000)
            };
            let query = sqlx::query(
                "select kyc.save_document(id, 'Proof of identity', current_date + $2::integer) from kyc.customers where id = $1",
            );
            query.bind(format!("C{}", fastrand::i64(1..=customers))).bind(days).execute(&mut *db).await?;
        }
        if (60..MOST_CUSTOMERS).contains(&customers) && tick % 300 == 10 {
            let data = Some(Payload::new(&json!({ "group": group_of(customers / 20 * 20) }))?);
            self.admin
                .call(&self.staff, &CreateCase { kind: "group-onboarding".to_owned(), data, parent: None })
                .await?;
        }
        if (1..MOST_CUSTOMERS).contains(&customers) && tick % 60 == 5 {
            let (customer, at) = (format!("C{}", fastrand::i64(1..=customers)), now + TimeDelta::seconds(40));
            let event = json!({ "type": "review-requested", "customer": customer, "at": at, "reason": "A spot check." });
            enqueue(&mut *db, "EDAProcessEvent", NewItem::new(&event)?).await?;
        }
        for workbasket in ["analysts", "analysts", "reviewers", "approvers"] {
            self.work(workbasket, BACKLOG).await?;
        }
        self.work("senior-analysts", BACKLOG / 2).await
    }

    /// Does the most urgent piece of work in a workbasket that has more than its backlog.
    async fn work(&self, workbasket: &str, backlog: u32) -> Result<()> {
        let Self { admin, staff } = self;
        let request =
            ListWork { holder: Some(format!("workbasket:{workbasket}")), cursor: None, limit: Some(backlog) };
        let page = admin.call(staff, &request).await?;
        let Some(step) = page.next.and(page.items.into_iter().next()) else { return Ok(()) };
        let (id, step_id) = (step.case, Some(step.id));
        if step.name.ends_with("the questionnaire") {
            let questions = admin.call(staff, &GetQuestionnaire { case: id.clone() }).await?.questions;
            let open = questions.into_iter().filter(|item| item.answer.is_none() || fastrand::u8(..8) == 0);
            let data =
                open.map(|item| (item.id, format!("Sample answer {}", fastrand::u32(..1000)))).collect();
            admin.call(staff, &SaveAnswers { case: id, data, submit: true }).await?;
        } else if step.kind != StepKind::Approval {
            admin.call(staff, &AdvanceCase { id, step_id, ..Default::default() }).await?;
        } else if fastrand::u8(..15) == 0 {
            admin.call(staff, &RejectCase { id, step_id, ..Default::default() }).await?;
        } else {
            let data = Some(Payload::new(&json!({ "pdf": fastrand::u8(..3) == 0 }))?);
            admin.call(staff, &ApproveCase { id, step_id, data, ..Default::default() }).await?;
        }
        Ok(())
    }
}

fn group_of(number: i64) -> String {
    format!("Example Group {}", (number + 2) / 20)
}

/// A row of a file. Some have waited long enough to pass a deadline, and some are due for review.
fn arrival(number: i64, now: DateTime<Utc>) -> String {
    let (name, kind, group) = match number % 20 {
        18 | 19 | 0 => (format!("Example Company {number}"), "organisation", group_of(number)),
        _ => (format!("{} {number}", PEOPLE[fastrand::usize(..PEOPLE.len())]), "person", String::new()),
    };
    let review = if number % 25 == 0 { now.date_naive().to_string() } else { String::new() };
    let received =
        (now - TimeDelta::days([14, 6, 0, 0, 0, 0, 0, 0, 0, 0][number as usize % 10])).format("%F %T");
    format!(
        "C{number},{name},{kind},{group},{},{review},{received}\n",
        COUNTRIES[fastrand::usize(..COUNTRIES.len())].0
    )
}
