//! A folder of an IMAP mailbox, read in batches in the order of its UIDs.
//!
//! The position trails: it names the last mail that was acknowledged. So after a crash between commit and
//! acknowledgement the batch comes again, is known by its digests, and is then marked and moved.

mod account;
mod automatic;
mod connection;
mod decode;
mod fetch;
mod folder;
mod message;
mod oauth;
mod parts;
mod syntax;

use std::collections::VecDeque;

use backroom_model::{Error, Result};

use self::account::Account;
use self::folder::{Access, Folder};
use self::message::Mail;
pub(crate) use self::message::read_mended;
use crate::{Batch, Settings};

/// Their UIDs then fit the 8,192 bytes to which a command should keep (RFC 7162).
const BATCH_MAILS: usize = 500;
const BATCH_BYTES: u64 = 8 << 20;
const MAX_MAIL_BYTES: u32 = 50 << 20;

pub struct Mailbox {
    folder: Folder,
    /// What a position begins with if its UID means anything here.
    scope: String,
    /// Found, and not yet delivered: first those whose size is known, and then the rest.
    measured: VecDeque<(u32, Result<u32, String>)>,
    listed: VecDeque<u32>,
    delivered: u32,
    to_put_away: Vec<u32>,
    acknowledged: u32,
    /// The UID in the last position that was given out.
    reported: u32,
}

impl Mailbox {
    pub(crate) async fn connect(settings: Settings<'_>, position: Option<&str>) -> Result<Self> {
        let folder = Folder::open(Account::new(settings)?, Access::Write).await?;
        let scope = format!("{} {} ", folder.account.place(), folder.opened.uid_validity);
        let last = position.and_then(|position| position.strip_prefix(&scope)?.parse().ok()).unwrap_or(0);
        Ok(Self {
            folder,
            scope,
            measured: VecDeque::new(),
            listed: VecDeque::new(),
            delivered: last,
            to_put_away: Vec::new(),
            acknowledged: last,
            reported: last,
        })
    }

    pub(crate) async fn next(&mut self) -> Result<Batch> {
        let mails = loop {
            if self.measured.is_empty() {
                self.measure_more().await?;
            }
            if !self.measured.is_empty() {
                break self.take().await?;
            } else if self.reported != self.acknowledged {
                break Vec::new();
            } else if self.listed.is_empty() {
                self.folder.wait().await?;
            }
        };
        let take_automatic = self.folder.account.rule.take_automatic;
        let read = move || mails.into_iter().map(|mail| mail.into_arrival(take_automatic)).collect();
        let arrivals = tokio::task::spawn_blocking(read).await.map_err(Error::internal)?;
        self.reported = self.acknowledged;
        Ok(Batch { arrivals, position: Some(format!("{}{}", self.scope, self.reported)) })
    }

    pub(crate) async fn acknowledge(&mut self) -> Result<()> {
        if !self.to_put_away.is_empty() {
            self.folder.put_away(&self.to_put_away).await?;
            self.to_put_away.clear();
        }
        self.acknowledged = self.delivered;
        Ok(())
    }

    /// The folder is listed once for a whole backlog, which keeps the time in proportion to it.
    async fn measure_more(&mut self) -> Result<()> {
        if self.listed.is_empty() {
            self.listed = self.folder.uids_after(self.delivered).await?.into();
        }
        let uids: Vec<u32> = self.listed.drain(..self.listed.len().min(BATCH_MAILS)).collect();
        self.measured.extend(self.folder.sizes(&uids).await?);
        Ok(())
    }

    async fn take(&mut self) -> Result<Vec<Mail>> {
        let (mut wanted, mut left, mut bytes) = (Vec::new(), Vec::new(), 0);
        while let Some((uid, size)) = self.measured.pop_front() {
            match size {
                Ok(size) if size > MAX_MAIL_BYTES => left.push((uid, too_large(size))),
                Ok(size) if bytes + u64::from(size) > BATCH_BYTES && !wanted.is_empty() => {
                    self.measured.push_front((uid, Ok(size)));
                    break;
                }
                Ok(size) => {
                    bytes += u64::from(size);
                    wanted.push(uid);
                }
                Err(words) => left.push((uid, withheld(&words))),
            }
            self.delivered = uid;
        }
        let mut mails = Vec::new();
        for (uid, body) in self.folder.bodies(&wanted).await? {
            match body {
                Ok(raw) => {
                    mails.push(Mail::Whole(raw));
                    self.to_put_away.push(uid);
                }
                Err(words) => left.push((uid, withheld(&words))),
            }
        }
        for (uid, reason) in left {
            if let Some(headers) = self.folder.headers(&[uid]).await?.remove(&uid) {
                let place = format!("{}{uid}", self.scope);
                mails.push(Mail::Stump { headers: headers.ok(), place, reason });
            }
        }
        Ok(mails)
    }
}

fn too_large(size: u32) -> String {
    format!("it has {size} bytes, and the limit is {} MiB: open it in the mailbox", MAX_MAIL_BYTES >> 20)
}

fn withheld(words: &str) -> String {
    format!("the server does not hand it over ({words}): move it out of the folder and back to try again")
}

pub(crate) async fn test(settings: Settings<'_>) -> Result<String> {
    let mut folder = Folder::open(Account::new(settings)?, Access::Read).await?;
    // All has been learnt, so a failure to part politely is no failure of the test.
    let _ = folder.connection.ask("sign out", "LOGOUT").await;
    let (name, count) = (&settings.rule.folder, folder.opened.count);
    let messages = if count == 1 { "message" } else { "messages" };
    let idle = if folder.offers("IDLE") { "offers IDLE" } else { "does not offer IDLE, so it is polled" };
    Ok(format!("Signed in. {name} has {count} {messages}. The server {idle}."))
}
