//! Fetching many mails at once, in such a way that one that is gone or damaged does not hold up the rest.

use std::collections::BTreeMap;

use backroom_model::Result;
use imap_proto::{AttributeValue, Response};

use super::connection::{End, refusal};
use super::folder::Folder;
use super::syntax::uid_set;

const DOING: &str = "fetch mail";
/// Signs that a refusal is about the server or the account, and will pass (RFC 5530, Gmail, Microsoft 365).
const PASSING: [&str; 9] = [
    "unavailable",
    "[inuse]",
    "[limit]",
    "[overquota]",
    "throttl",
    "exceeded",
    "expired",
    "not connected",
    "try again",
];

/// By UID: what was asked for, or the words with which the server withholds it. Mail that is gone is left out.
pub(super) type Fetched<T> = BTreeMap<u32, Result<T, String>>;

type Pick<T> = fn(AttributeValue<'static>) -> Option<T>;

impl Folder {
    pub async fn sizes(&mut self, uids: &[u32]) -> Result<Fetched<u32>> {
        let pick: Pick<u32> = |value| match value {
            AttributeValue::Rfc822Size(size) => Some(size),
            _ => None,
        };
        self.fetch(uids, "RFC822.SIZE", pick).await
    }

    pub async fn bodies(&mut self, uids: &[u32]) -> Result<Fetched<Vec<u8>>> {
        self.fetch(uids, "BODY.PEEK[]", section).await
    }

    pub async fn headers(&mut self, uids: &[u32]) -> Result<Fetched<Vec<u8>>> {
        self.fetch(uids, "BODY.PEEK[HEADER]<0.65536>", section).await
    }

    async fn fetch<T>(&mut self, uids: &[u32], item: &str, pick: Pick<T>) -> Result<Fetched<T>> {
        let mut fetched = Fetched::new();
        if !uids.is_empty() {
            self.fetch_into(&mut fetched, uids, item, pick).await?;
        }
        for &uid in uids {
            if fetched.contains_key(&uid) {
                continue;
            }
            // Dovecot ends the connection at a damaged mail, and others leave it out. Alone, it shows which.
            let end = self.fetch_into(&mut fetched, &[uid], item, pick).await?;
            if fetched.contains_key(&uid) || !self.search(&uid.to_string()).await?.contains(&uid) {
                continue;
            }
            let words = match end {
                End::Refused(words) if is_passing(&words) => return Err(refusal(DOING, &words)),
                End::Refused(words) => words,
                _ => "it is empty".to_owned(),
            };
            // The refusal may have been of the moment, as when a server shuts down.
            self.fetch_into(&mut fetched, &[uid], item, pick).await?;
            fetched.entry(uid).or_insert(Err(words));
        }
        Ok(fetched)
    }

    async fn fetch_into<T>(
        &mut self,
        into: &mut Fetched<T>,
        uids: &[u32],
        item: &str,
        pick: Pick<T>,
    ) -> Result<End> {
        self.keep_open().await?;
        let reply = self.connection.ask(DOING, &format!("UID FETCH {} (UID {item})", uid_set(uids))).await?;
        for response in reply.data {
            let Response::Fetch(_, values) = response else { continue };
            let uid = values.iter().find_map(|value| match value {
                AttributeValue::Uid(uid) if uids.binary_search(uid).is_ok() => Some(*uid),
                _ => None,
            });
            into.extend(uid.zip(values.into_iter().find_map(pick).map(Ok)));
        }
        Ok(reply.end)
    }
}

/// Servers send NIL or an empty string for a mail that has just been removed.
fn section(value: AttributeValue<'static>) -> Option<Vec<u8>> {
    match value {
        AttributeValue::BodySection { data: Some(data), .. } if !data.is_empty() => Some(data.into_owned()),
        _ => None,
    }
}

fn is_passing(words: &str) -> bool {
    let words = words.to_lowercase();
    PASSING.iter().any(|sign| words.contains(sign))
}
