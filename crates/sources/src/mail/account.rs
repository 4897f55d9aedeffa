//! Reaching a mailbox's server, and signing in.

use std::time::Duration;

use backroom_model::{Encryption, Error, ListenerRule, Result, ServerAddress};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use imap_proto::{Capability, Response};
use tokio_util::either::Either;

use super::connection::{Connection, End};
use super::oauth::Grant;
use super::syntax::quoted;
use crate::Settings;
use crate::wire::{self, trouble};

const SIGN_IN: &str = "sign in (check user, and password or oauth2)";

/// All that it takes to connect again. It holds secrets, and so has no `Debug`.
pub(super) struct Account {
    pub rule: ListenerRule,
    address: ServerAddress,
    user: String,
    proof: Proof,
}

enum Proof {
    Password(String),
    Token(Box<Grant>),
}

impl Account {
    pub fn new(settings: Settings<'_>) -> Result<Self> {
        let rule = settings.rule;
        let (user, proof) = match (&rule.user, &rule.password, &rule.oauth2) {
            (Some(user), Some(name), None) => (user, Proof::Password((settings.secret)(name)?)),
            (Some(user), None, Some(oauth2)) => (user, Proof::Token(Box::new(Grant::new(oauth2, settings)?))),
            _ => return Err(Error::invalid("an email listener needs user, and either password or oauth2")),
        };
        Ok(Self { rule: rule.clone(), address: wire::address_of(rule)?, user: user.clone(), proof })
    }

    /// Tells this folder from any other.
    pub fn place(&self) -> String {
        let ServerAddress { host, port, .. } = &self.address;
        serde_json::json!([host, port, self.user, self.rule.folder]).to_string()
    }

    /// With a token, it also says how long that lasts.
    pub async fn sign_in(&self) -> Result<(Connection, Option<Duration>)> {
        match &self.proof {
            Proof::Password(password) => {
                let mut connection = self.connect().await?;
                log_in(&mut connection, &self.user, password).await?;
                Ok((connection, None))
            }
            Proof::Token(grant) => {
                let token = grant.token().await?;
                let mut connection = self.connect().await?;
                present_token(&mut connection, &self.user, token.text).await?;
                Ok((connection, Some(token.life)))
            }
        }
    }

    async fn connect(&self) -> Result<Connection> {
        let mut connection = Connection::new(wire::connect(&self.address, &self.rule).await?);
        connection.expect_greeting().await?;
        if self.address.encryption != Encryption::StartTls {
            return Ok(connection);
        }
        connection.run("start TLS with STARTTLS (try imaps://)", "STARTTLS").await?;
        Ok(Connection::new(match connection.into_wire() {
            Either::Left(plain) => wire::encrypt(plain, &self.address, &self.rule).await?,
            encrypted => encrypted,
        }))
    }
}

/// In capitals. Servers offer more once a user has signed in.
pub(super) async fn capabilities(connection: &mut Connection) -> Result<Vec<String>> {
    let data = connection.run("ask what the server offers", "CAPABILITY").await?;
    let offered = data.into_iter().flat_map(|response| match response {
        Response::Capabilities(offered) => offered,
        _ => Vec::new(),
    });
    let names = offered.filter_map(|capability| match capability {
        Capability::Atom(name) => Some(name.to_ascii_uppercase()),
        _ => None,
    });
    Ok(names.collect())
}

async fn log_in(connection: &mut Connection, user: &str, password: &str) -> Result<()> {
    if capabilities(connection).await?.iter().any(|name| name == "LOGINDISABLED") {
        return Err(trouble("the server takes no password on this connection: use TLS, or oauth2"));
    }
    connection.secrets = quoted(password).into_iter().chain([password.to_owned()]).collect();
    // What cannot be quoted goes as a literal: its length, and itself once the server has asked for it.
    let (mut lines, mut line) = (Vec::new(), "LOGIN".to_owned());
    for word in [user, password] {
        match quoted(word) {
            Some(word) => line = format!("{line} {word}"),
            None => {
                lines.push(format!("{} {{{}}}", std::mem::replace(&mut line, word.to_owned()), word.len()))
            }
        }
    }
    lines.push(line);
    let mut reply = connection.ask(SIGN_IN, &lines[0]).await?;
    for line in &lines[1..] {
        reply.expect_end(End::GoOn, SIGN_IN)?;
        reply = connection.go_on(SIGN_IN, line).await?;
    }
    reply.expect_end(End::Done, SIGN_IN).map(drop)
}

async fn present_token(connection: &mut Connection, user: &str, token: String) -> Result<()> {
    let proof = STANDARD.encode(format!("user={user}\x01auth=Bearer {token}\x01\x01"));
    connection.secrets = vec![proof.clone(), token];
    connection.ask(SIGN_IN, "AUTHENTICATE XOAUTH2").await?.expect_end(End::GoOn, SIGN_IN)?;
    let mut reply = connection.go_on(SIGN_IN, &proof).await?;
    // A refusal comes as a challenge first, which wants an empty answer.
    if reply.end == End::GoOn {
        reply = connection.go_on(SIGN_IN, "").await?;
    }
    reply.expect_end(End::Done, SIGN_IN).map(drop)
}
