//! An open folder: listing its mail, waiting for more, and marking and moving it.

use std::time::{Duration, Instant};

use backroom_model::{Error, Result};
use imap_proto::{MailboxDatum, Response, ResponseCode};

use super::account::{Account, capabilities};
use super::connection::{Connection, End};
use super::syntax::{folder_name, uid_set};
use crate::wire::trouble;

/// Routers and servers drop a connection that is quiet for longer, and a dead one shows no later than this.
const LONGEST_QUIET: Duration = Duration::from_secs(240);

pub(super) struct Folder {
    pub account: Account,
    pub connection: Connection,
    pub opened: Opened,
}

/// What was learnt on opening it.
#[derive(Default)]
pub(super) struct Opened {
    pub uid_validity: u32,
    pub count: u32,
    capabilities: Vec<String>,
    /// A little before the token expires, when Microsoft 365 would end the connection.
    renew_at: Option<Instant>,
}

#[derive(Clone, Copy)]
pub(super) enum Access {
    Read,
    Write,
}

impl Folder {
    pub async fn open(account: Account, access: Access) -> Result<Self> {
        let (connection, opened) = select(&account, access).await?;
        let folder = Self { account, connection, opened };
        let rule = &folder.account.rule;
        if let Some(target) = &rule.move_to {
            let is_inbox = |name: &str| name.eq_ignore_ascii_case("INBOX");
            if *target == rule.folder || is_inbox(target) && is_inbox(&rule.folder) {
                return Err(Error::invalid("move_to is the folder that is read: name another"));
            } else if !folder.offers("MOVE") && !folder.offers("UIDPLUS") {
                return Err(Error::invalid("the server offers neither MOVE nor UIDPLUS: leave out move_to"));
            }
        }
        Ok(folder)
    }

    pub fn offers(&self, capability: &str) -> bool {
        self.opened.capabilities.iter().any(|name| name == capability)
    }

    /// Connects again if the server has ended the connection, or the token is about to expire.
    pub async fn keep_open(&mut self) -> Result<()> {
        if self.connection.was_ended || self.opened.renew_at.is_some_and(|at| at <= Instant::now()) {
            let (connection, opened) = select(&self.account, Access::Write).await?;
            if opened.uid_validity != self.opened.uid_validity {
                return Err(trouble("the server has renumbered the folder, which will be read again"));
            }
            (self.connection, self.opened) = (connection, opened);
        }
        Ok(())
    }

    /// In ascending order.
    pub async fn uids_after(&mut self, last: u32) -> Result<Vec<u32>> {
        let mut uids = self.search(&format!("{}:*", last.saturating_add(1))).await?;
        // `n:*` includes the newest mail even when its UID is below n.
        uids.retain(|uid| *uid > last);
        uids.sort_unstable();
        uids.dedup();
        Ok(uids)
    }

    pub async fn search(&mut self, set: &str) -> Result<Vec<u32>> {
        self.keep_open().await?;
        // A search may see only the arrivals and removals that have been announced.
        self.connection.run("look for mail", "NOOP").await?;
        self.connection.has_news = false;
        let data = self.connection.run("look for mail", &format!("UID SEARCH UID {set}")).await?;
        let uids = data.into_iter().flat_map(|response| match response {
            Response::MailboxData(MailboxDatum::Search(uids)) => uids,
            _ => Vec::new(),
        });
        Ok(uids.collect())
    }

    /// Returns at once if mail has been announced since the last search began.
    pub async fn wait(&mut self) -> Result<()> {
        let until_renewal = self.opened.renew_at.map(|at| at.saturating_duration_since(Instant::now()));
        let longest = self.account.rule.poll.0.min(LONGEST_QUIET).min(until_renewal.unwrap_or(Duration::MAX));
        if self.connection.has_news || !self.offers("IDLE") {
            return self.connection.listen(longest).await;
        }
        let doing = "wait for mail";
        self.connection.ask(doing, "IDLE").await?.expect_end(End::GoOn, doing)?;
        self.connection.listen(longest).await?;
        self.connection.go_on(doing, "DONE").await?.expect_end(End::Done, doing).map(drop)
    }

    /// Marks and moves as the rule says.
    pub async fn put_away(&mut self, uids: &[u32]) -> Result<()> {
        self.keep_open().await?;
        let mut set = uid_set(uids);
        if self.account.rule.mark_seen {
            let doing = "mark mail as seen (a read-only folder needs mark_seen = false)";
            self.connection.run(doing, &format!("UID STORE {set} +FLAGS.SILENT (\\Seen)")).await?;
        }
        let Some(target) = self.account.rule.move_to.clone() else { return Ok(()) };
        let (doing, target) = (format!("move mail to {target:?}"), folder_name(&target));
        let verb = if self.offers("MOVE") { "MOVE" } else { "COPY" };
        if self.connection.ask(&doing, &format!("UID {verb} {set} {target}")).await?.end != End::Done {
            // The target is missing, which not every server says, or some of the mail has just gone.
            let mut left = self.search(&set).await?;
            if left.is_empty() {
                return Ok(());
            }
            left.sort_unstable();
            set = uid_set(&left);
            if self.connection.ask(&doing, &format!("CREATE {target}")).await?.end == End::Done {
                self.connection.ask(&doing, &format!("SUBSCRIBE {target}")).await?;
            }
            self.connection.run(&doing, &format!("UID {verb} {set} {target}")).await?;
        }
        if verb == "COPY" {
            self.connection.run(&doing, &format!("UID STORE {set} +FLAGS.SILENT (\\Deleted)")).await?;
            // A plain EXPUNGE would also destroy what a person has marked as deleted.
            self.connection.run(&doing, &format!("UID EXPUNGE {set}")).await?;
        }
        Ok(())
    }
}

async fn select(account: &Account, access: Access) -> Result<(Connection, Opened)> {
    let began = Instant::now();
    let (mut connection, token_life) = account.sign_in().await?;
    let mut opened = Opened {
        capabilities: capabilities(&mut connection).await?,
        renew_at: token_life.map(|life| began + life.mul_f32(0.8)),
        ..Opened::default()
    };
    let rule = &account.rule;
    let verb = match access {
        Access::Write if rule.mark_seen || rule.move_to.is_some() => "SELECT",
        _ => "EXAMINE",
    };
    let doing = format!("open the folder {:?}", rule.folder);
    for response in connection.run(&doing, &format!("{verb} {}", folder_name(&rule.folder))).await? {
        match response {
            Response::Data { code: Some(ResponseCode::UidValidity(number)), .. } => {
                opened.uid_validity = number
            }
            Response::MailboxData(MailboxDatum::Exists(count)) => opened.count = count,
            _ => {}
        }
    }
    if opened.uid_validity == 0 {
        return Err(trouble(format!(
            "cannot {doing}: the server gives no UIDVALIDITY, so mail could be missed"
        )));
    }
    Ok((connection, opened))
}
