//! The connection to a server: TCP, and verified TLS over it.

use std::sync::Arc;
use std::time::Duration;

use backroom_model::{Encryption, Error, ErrorKind, ListenerRule, Result, ServerAddress};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_util::either::Either;

/// How long a server may take over one step.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) type Wire = Either<TcpStream, Box<TlsStream<TcpStream>>>;

pub(crate) fn trouble(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unavailable, cause.to_string())
}

/// Gives a step its time-out. `doing` completes "cannot …".
pub(crate) async fn in_time<T, E: std::fmt::Display>(
    doing: &str,
    step: impl Future<Output = Result<T, E>>,
) -> Result<T> {
    match tokio::time::timeout(PATIENCE, step).await {
        Ok(result) => result.map_err(|cause| trouble(format!("cannot {doing}: {cause}"))),
        Err(_) => Err(trouble(format!("cannot {doing}: no answer in {} seconds", PATIENCE.as_secs()))),
    }
}

pub(crate) fn address_of(rule: &ListenerRule) -> Result<ServerAddress> {
    rule.server.as_deref().unwrap_or_default().parse()
}

/// Under STARTTLS, the caller goes on to [`encrypt`].
pub(crate) async fn connect(address: &ServerAddress, rule: &ListenerRule) -> Result<Wire> {
    let ServerAddress { host, port, encryption, .. } = address;
    let plain =
        in_time(&format!("connect to {host}:{port}"), TcpStream::connect((host.as_str(), *port))).await?;
    plain.set_nodelay(true).map_err(trouble)?;
    match encryption {
        Encryption::FromTheStart => encrypt(plain, address, rule).await,
        Encryption::StartTls | Encryption::Off => Ok(Either::Left(plain)),
    }
}

pub(crate) async fn encrypt(plain: TcpStream, address: &ServerAddress, rule: &ListenerRule) -> Result<Wire> {
    let name = ServerName::try_from(address.host.clone()).map_err(trouble)?;
    let connector = TlsConnector::from(Arc::new(tls(rule.ca_certificate.as_deref())?));
    let stream =
        in_time(&format!("set up TLS with {}", address.host), connector.connect(name, plain)).await?;
    Ok(Either::Right(Box::new(stream)))
}

/// Trusts `authority`, or else the system's certificates.
#[allow(deprecated, reason = "it is the provider that the engine uses")]
pub(crate) fn tls(authority: Option<&str>) -> Result<ClientConfig> {
    let mut roots = RootCertStore::empty();
    let (added, _) = roots.add_parsable_certificates(match authority {
        Some(pem) => CertificateDer::pem_slice_iter(pem.as_bytes()).flatten().collect(),
        None => rustls_native_certs::load_native_certs().certs,
    });
    if added == 0 && authority.is_some() {
        return Err(Error::invalid("ca_certificate must be the text of a certificate, in PEM"));
    }
    let builder = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    Ok(builder
        .with_safe_default_protocol_versions()
        .map_err(trouble)?
        .with_root_certificates(roots)
        .with_no_client_auth())
}
