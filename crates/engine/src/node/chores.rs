//! Loops that sleep until the reporter finds work for them, and have a connection only while at it.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use backroom_model::ActivityRule;
use serde::Deserialize;

use super::Member;
use super::session::Session;
use crate::activity::{Activity, Attempt};
use crate::store::alert_channels::{self, Message};
use crate::store::bulk;

/// Less than the minute for which a message is this node's alone.
const SENDING_TIME: Duration = Duration::from_secs(30);

pub(super) async fn run_bulk_actions(session: Rc<Session>) {
    let mut backoff = session.member.backoff("running bulk actions");
    loop {
        session.wake_bulk_actions.notified().await;
        let mut link = session.member.link().with_timeout(Duration::from_secs(300));
        loop {
            let advance =
                async |link: &mut _| Ok(bulk::advance(link, None).await.map_err(std::io::Error::other)?);
            match backoff.check(link.call(advance).await).await {
                Some(Some(pause)) => tokio::time::sleep(pause).await,
                Some(None) => break,
                None => {}
            }
        }
    }
}

pub(super) async fn send_alerts(session: Rc<Session>) {
    let (member, mut backoff) = (&session.member, session.member.backoff("sending alerts"));
    loop {
        session.wake_messenger.notified().await;
        let messages =
            backoff.check(member.link().call(alert_channels::claim).await).await.unwrap_or_default();
        let deliver = async |message: Message| {
            let number = message.number;
            let sent = member.spawn_activity(send(member.clone(), message)).await;
            let error = sent.unwrap_or_else(|cause| Err(cause.to_string())).err();
            member
                .link()
                .call(async |link| alert_channels::record(link, number, error.as_deref()).await)
                .await
        };
        for recorded in futures::future::join_all(messages.into_iter().map(deliver)).await {
            backoff.check(recorded).await;
        }
    }
}

async fn send(member: Arc<Member>, message: Message) -> Result<(), String> {
    let rule = ActivityRule::deserialize(&message.activity)
        .ok()
        .filter(|rule| rule.http.is_some() || rule.email.is_some());
    let activity =
        rule.map(|rule| Activity::new(&rule, None, None)).transpose().map_err(|error| error.message)?;
    let activity = activity.flatten().ok_or("its activity is no longer an http or an email activity")?;
    let (attempt, _) = Attempt::new(message.number, member.resources.clone(), "alert".into()).await;
    match tokio::time::timeout(SENDING_TIME, activity.run(attempt, vec![message.payload.to_string()])).await {
        Ok(result) => result.map_err(|failure| failure.error),
        Err(_) => Err(format!("it timed out after {} seconds", SENDING_TIME.as_secs())),
    }
}
