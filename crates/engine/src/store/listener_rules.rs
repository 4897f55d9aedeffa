//! Checking listeners' rules. Running them is another crate's job.

use std::collections::HashMap;

use backroom_model::{
    Error, ErrorKind, ListenerKind, ListenerRule, Protocol, QueueProcessorRule, Result, RuleKind, RunsOn,
    ServerAddress, check_name, is_loopback,
};
use globset::{GlobBuilder, GlobMatcher};
use serde_json::Value;
use sqlx::PgConnection;

use super::rules;
use crate::explain;

pub(crate) fn check_listener(name: &str, rule: &ListenerRule) -> Result<()> {
    check_name(name)?;
    check_keys(rule).map_err(|error| error.at(format!("listener \"{name}\"")))
}

/// It takes no notice of letter case.
pub fn matcher(pattern: &str) -> Result<GlobMatcher> {
    if pattern.is_empty() || pattern.contains('/') {
        return Err(Error::invalid("pattern is for the names of the directory's own files, as in \"*.csv\""));
    }
    let glob = GlobBuilder::new(pattern).case_insensitive(true).build();
    Ok(glob.map_err(|cause| Error::invalid(format!("pattern: {}", cause.kind())))?.compile_matcher())
}

fn check_keys(rule: &ListenerRule) -> Result<()> {
    let usual = ListenerRule::default().all_keys();
    if let Some((key, _)) =
        rule.all_keys().into_iter().find(|(key, value)| !rule.kind.has_key(key) && *value != usual[key])
    {
        return Err(Error::invalid(format!(
            "{key} is no key of a listener with kind = \"{}\"",
            rule.kind.as_str()
        )));
    }
    check_name(&rule.node_type)?;
    let is_standard = rule.queue_processor == QueueProcessorRule::STANDARD;
    let problem = if rule.queue_processor.is_empty() == rule.case_type.is_none() {
        Some("it needs exactly one of queue_processor = \"NAME\" and case_type = \"NAME\"")
    } else if is_standard != rule.activity.is_some() {
        Some("activity goes with queue_processor = \"standard\", and that needs one")
    } else if rule.expect_every.is_some_and(|span| span.0.is_zero() || span.0.subsec_nanos() > 0) {
        Some("expect_every must be a whole number of seconds or more")
    } else if rule.kind == ListenerKind::File {
        matcher(&rule.pattern)?;
        rule.check_records().map_err(Error::invalid)?;
        rule.directory.is_none().then_some("it needs a directory = \"FOLDER\"")
    } else {
        let server = rule.server.as_deref().ok_or_else(|| Error::invalid("it needs a server = \"URL\""))?;
        source_problem(rule, server.parse::<ServerAddress>()?.protocol)
    };
    problem.map_or(Ok(()), |problem| Err(Error::invalid(problem)))
}

fn source_problem(rule: &ListenerRule, protocol: Protocol) -> Option<&'static str> {
    let is_safe = |address: &str| {
        url::Url::parse(address).is_ok_and(|url| {
            let is_local = is_loopback(url.host_str().unwrap_or_default().trim_matches(['[', ']']));
            url.password().is_none() && (url.scheme() == "https" || url.scheme() == "http" && is_local)
        })
    };
    let is_email = rule.kind == ListenerKind::Email;
    let problems = [
        (
            is_email != (protocol == Protocol::Imap),
            "imap is for kind = \"email\", and amqp and stomp are for brokers",
        ),
        (
            rule.kind == ListenerKind::Mq && protocol != Protocol::Amqp,
            "IBM MQ is reached over its AMQP channel: use amqps://HOST",
        ),
        (
            is_email && (rule.user.is_none() || rule.password.is_some() == rule.oauth2.is_some()),
            "give a user, and one of password and oauth2",
        ),
        (
            !is_email && rule.user.is_some() != rule.password.is_some(),
            "give both user and password, or neither",
        ),
        (
            rule.oauth2.as_ref().is_some_and(|oauth2| !is_safe(&oauth2.token_url)),
            "token_url must be an https:// address with no credential in it",
        ),
        (
            rule.oauth2
                .as_ref()
                .is_some_and(|oauth2| oauth2.client_secret.is_none() && oauth2.refresh_token.is_none()),
            "oauth2 needs a refresh_token, a client_secret or both",
        ),
        (rule.poll.0.as_millis() < 100, "poll must be at least 100ms"),
        (
            rule.move_to.as_ref().is_some_and(|folder| folder.eq_ignore_ascii_case(&rule.folder)),
            "move_to must be another folder",
        ),
        (!is_email && rule.queue.is_some() == rule.topic.is_some(), "give exactly one of queue and topic"),
        (rule.subscription.is_some() && rule.topic.is_none(), "subscription belongs to a topic"),
        (
            rule.runs_on == RunsOn::All && rule.queue.is_none(),
            "one node at a time reads a mailbox or a topic: remove runs_on",
        ),
    ];
    problems.into_iter().find_map(|(is_so, problem)| is_so.then_some(problem))
}

/// Two listeners on one folder would each take its mail, or move it from under the other.
pub(super) fn check_mailboxes(listeners: impl Iterator<Item = (String, Value)>) -> Result<()> {
    let mut readers = HashMap::new();
    for (name, rule) in listeners.filter(|(_, rule)| rule["kind"] == ListenerKind::Email.as_str()) {
        let rule = ListenerRule::deserialize(rule).map_err(Error::internal)?;
        let ServerAddress { host, port, .. } = rule.server.unwrap_or_default().parse()?;
        // One host serves a mailbox on several ports, but tunnels to several hosts all end on loopback.
        let place = if is_loopback(&host) { port.to_string() } else { host };
        let mailbox = [place, rule.user.unwrap_or_default(), rule.folder].map(|part| part.to_lowercase());
        if let Some(other) = readers.insert(mailbox, name.clone()) {
            let message = format!(
                "listeners \"{other}\" and \"{name}\" would read the same account and folder: keep one of them"
            );
            return Err(Error::new(ErrorKind::Conflict, message));
        }
    }
    Ok(())
}

/// A listener's keys depend on each other, so an override is checked as part of the whole.
pub(super) async fn check_in_force(connection: &mut PgConnection, name: &str) -> Result<()> {
    let query =
        sqlx::query_as("select name, in_force from backroom.rules where kind = 'listener' and not dropped");
    let all: Vec<(String, Value)> = query.fetch_all(&mut *connection).await.map_err(explain)?;
    if let Some((_, rule)) = all.iter().find(|listener| listener.0 == name) {
        let rule = ListenerRule::deserialize(rule).map_err(Error::internal)?;
        check_listener(name, &rule)?;
        let (kind, target) = rule
            .case_type
            .map_or((RuleKind::QueueProcessor, rule.queue_processor), |name| (RuleKind::CaseType, name));
        rules::check_exists(connection, kind, &target).await?;
    }
    check_mailboxes(all.into_iter())
}
