//! One SMTP conversation. It is held step by step, because what a refusal means depends on the step:
//! a wrong password is no reason to break an item, and an unknown recipient is.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use lettre::Message;
use lettre::transport::smtp::Error;
use lettre::transport::smtp::authentication::{Credentials, DEFAULT_MECHANISMS};
use lettre::transport::smtp::client::AsyncSmtpConnection;
use lettre::transport::smtp::commands::{Data, Mail, Rcpt};
use lettre::transport::smtp::extension::{ClientId, Extension, MailBodyParameter, MailParameter};
use tokio::time::timeout;

use super::server::{Encryption, Server};
use crate::activity::{Failure, Secrets, Verdict, secrets, with_causes};

/// Some servers hold their greeting back for several seconds.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const SIGN_IN_REQUIRED: u16 = 530;

/// What went wrong, before secrets are taken out and the text is cut.
struct Problem(Verdict, String);

pub(super) async fn send(server: &Server, secrets: &Secrets, message: &Message) -> Result<(), Failure> {
    let (mut credentials, mut hidden) = (None, Vec::new());
    if let Some((user, name)) = &server.account {
        let password = secrets.get(name)?;
        // A server may echo what it was sent, which for PLAIN and LOGIN is one of these.
        hidden.extend([&format!("\0{user}\0{password}"), &password].map(|sent| BASE64_STANDARD.encode(sent)));
        hidden.push(password.clone());
        credentials = Some(Credentials::new(user.clone(), password));
    }
    converse(server, credentials, message).await.map_err(|Problem(verdict, error)| {
        let error = secrets::redact(error, &hidden);
        Failure::new(format!("SMTP {}:{}: {error}", server.host, server.port)).with(verdict)
    })
}

async fn converse(
    server: &Server,
    credentials: Option<Credentials>,
    message: &Message,
) -> Result<(), Problem> {
    let connecting = timeout(CONNECT_TIMEOUT, connect(server)).await;
    let silent = |_| Problem(Verdict::Unreachable, "connecting: timed out".to_owned());
    let mut connection = connecting.map_err(silent)?.map_err(|cause| {
        let has_answered = cause.status().is_some() || cause.is_client();
        problem(if has_answered { Verdict::Failed } else { Verdict::Unreachable }, "connecting", &cause)
    })?;
    let outcome = deliver(&mut connection, credentials, message).await;
    // The outcome is known, so a slow goodbye must not change it.
    let _ = timeout(Duration::from_millis(500), connection.abort()).await;
    outcome
}

async fn connect(server: &Server) -> Result<AsyncSmtpConnection, Error> {
    let (address, name) = ((server.host.as_str(), server.port), ClientId::default());
    let tls = (server.encryption == Encryption::FromTheStart).then(|| server.tls()).transpose()?;
    let mut connection = AsyncSmtpConnection::connect_tokio1(address, None, &name, tls, None).await?;
    if server.encryption == Encryption::StartTls {
        connection.starttls(server.tls()?, &name).await?;
    }
    Ok(connection)
}

async fn deliver(
    connection: &mut AsyncSmtpConnection,
    credentials: Option<Credentials>,
    message: &Message,
) -> Result<(), Problem> {
    let (envelope, bytes) = (message.envelope(), message.formatted());
    let mut parameters = Vec::new();
    // Names, subjects and bodies are encoded, so only an address can be outside ASCII.
    if !bytes.is_ascii() {
        if !connection.server_info().supports_feature(Extension::SmtpUtfEight) {
            let error = "an address is not ASCII, and the server does not offer SMTPUTF8";
            return Err(Problem(Verdict::ForGood, error.to_owned()));
        }
        parameters = vec![MailParameter::SmtpUtfEight, MailParameter::Body(MailBodyParameter::EightBitMime)];
    }
    if let Some(credentials) = credentials {
        let signing_in = connection.auth(DEFAULT_MECHANISMS, &credentials).await;
        signing_in.map_err(|cause| problem(Verdict::Failed, "signing in", &cause))?;
    }
    let sender = connection.command(Mail::new(envelope.from().cloned(), parameters)).await;
    sender.map_err(|cause| problem(Verdict::Failed, "the sender", &cause))?;
    for address in envelope.to() {
        let recipient = connection.command(Rcpt::new(address.clone(), Vec::new())).await;
        recipient.map_err(|cause| refusal(&format!("the recipient {address}"), &cause))?;
    }
    connection.command(Data).await.map_err(|cause| refusal("the message", &cause))?;
    connection.message(&bytes).await.map(drop).map_err(|cause| refusal("the message", &cause))
}

fn refusal(step: &str, cause: &Error) -> Problem {
    let is_final = cause.is_permanent() && cause.status().map(u16::from) != Some(SIGN_IN_REQUIRED);
    problem(if is_final { Verdict::ForGood } else { Verdict::Failed }, step, cause)
}

fn problem(verdict: Verdict, step: &str, cause: &Error) -> Problem {
    Problem(verdict, format!("{step}: {}", with_causes(cause)))
}
