//! Where a rule's mail goes, how the connection is protected, and who signs in.

use std::sync::OnceLock;

pub(super) use backroom_model::Encryption;
use backroom_model::{EmailRule, Error, Result, SecretName, is_loopback};
use lettre::transport::smtp;
use lettre::transport::smtp::client::{Certificate, CertificateStore, TlsParameters};
use url::Url;

pub(super) struct Server {
    pub host: String,
    pub port: u16,
    pub encryption: Encryption,
    pub account: Option<(String, SecretName)>,
    /// Without `ca_certificate` it is made on first use, as loading the system's certificates takes time.
    tls: OnceLock<TlsParameters>,
}

impl Server {
    pub fn new(rule: &EmailRule) -> Result<Self> {
        // The URL is not repeated, as it may hold a password.
        let unfit =
            || Error::invalid("server looks like smtp://HOST, smtps://HOST or smtp://HOST:25?tls=off");
        let url = Url::parse(&rule.server).map_err(|_| unfit())?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Error::invalid("the server's URL holds a credential: use user and password"));
        }
        let (encryption, usual_port) = match (url.scheme(), url.path(), url.query()) {
            ("smtps", "" | "/", None) => (Encryption::FromTheStart, 465),
            ("smtp", "" | "/", None) => (Encryption::StartTls, 587),
            ("smtp", "" | "/", Some("tls=off")) => (Encryption::Off, 25),
            _ => return Err(unfit()),
        };
        let host = url.host_str().ok_or_else(unfit)?.trim_matches(['[', ']']).to_owned();
        let account = match (&rule.user, &rule.password) {
            (None, None) => None,
            (Some(_), Some(_)) if encryption == Encryption::Off && !is_loopback(&host) => {
                return Err(Error::invalid(
                    "a password is sent unencrypted only to loopback: remove ?tls=off",
                ));
            }
            (Some(user), Some(password)) => Some((user.clone(), password.clone())),
            _ => return Err(Error::invalid("give both user and password, or neither")),
        };
        let tls = match &rule.ca_certificate {
            Some(pem) => trusting(pem, &host)?.into(),
            None => OnceLock::new(),
        };
        Ok(Self { host, port: url.port().unwrap_or(usual_port), encryption, account, tls })
    }

    pub fn tls(&self) -> Result<TlsParameters, smtp::Error> {
        if let Some(tls) = self.tls.get() {
            return Ok(tls.clone());
        }
        let tls = TlsParameters::new(self.host.clone())?;
        Ok(self.tls.get_or_init(|| tls).clone())
    }
}

fn trusting(pem: &str, host: &str) -> Result<TlsParameters> {
    let builder = TlsParameters::builder(host.to_owned()).certificate_store(CertificateStore::None);
    Certificate::from_pem(pem.as_bytes())
        .and_then(|certificate| builder.add_root_certificate(certificate).build())
        .ok()
        .filter(|_| pem.contains("BEGIN CERTIFICATE"))
        .ok_or_else(|| Error::invalid("ca_certificate must be the text of a certificate, in PEM"))
}
