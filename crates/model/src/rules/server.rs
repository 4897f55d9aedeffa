//! The `server` of a listener: where it is, what it speaks, and how the connection is protected.

use std::net::IpAddr;

use url::Url;

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Imap,
    Amqp,
    Stomp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encryption {
    FromTheStart,
    /// Required: a server that does not offer it gets nothing.
    StartTls,
    Off,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ServerAddress {
    pub protocol: Protocol,
    pub host: String,
    pub port: u16,
    pub encryption: Encryption,
    /// A broker's virtual host, from the URL's path.
    pub virtual_host: Option<String>,
}

impl std::str::FromStr for ServerAddress {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // The URL is not repeated, as it may hold a password.
        let unfit = || {
            Error::invalid(
                "server looks like imaps://HOST, amqps://HOST or stomps://HOST:PORT. Without TLS: imap://HOST?tls=off",
            )
        };
        let url = Url::parse(text).map_err(|_| unfit())?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Error::invalid("the server's URL holds a credential: use user and password"));
        }
        let host = url.host_str().ok_or_else(unfit)?.trim_matches(['[', ']']).to_lowercase();
        let (protocol, plain_port, tls_port) = match url.scheme().trim_end_matches('s') {
            "imap" => (Protocol::Imap, 143, 993),
            "amqp" => (Protocol::Amqp, 5672, 5671),
            "stomp" => (Protocol::Stomp, 61613, 61614),
            _ => return Err(unfit()),
        };
        let encryption = match (url.scheme().ends_with('s'), url.query()) {
            (true, None) => Encryption::FromTheStart,
            (false, Some("tls=off")) => Encryption::Off,
            (false, None) if is_loopback(&host) => Encryption::Off,
            (false, None | Some("tls=on")) if protocol == Protocol::Imap => Encryption::StartTls,
            (false, None | Some("tls=on")) => Encryption::FromTheStart,
            _ => return Err(unfit()),
        };
        let virtual_host = Some(url.path().trim_matches('/').to_owned()).filter(|path| !path.is_empty());
        if protocol == Protocol::Imap && virtual_host.is_some() {
            return Err(Error::invalid("the server's URL has a path: name the mailbox's folder with folder"));
        }
        let port =
            url.port().unwrap_or(if encryption == Encryption::FromTheStart { tls_port } else { plain_port });
        Ok(Self { protocol, host, port, encryption, virtual_host })
    }
}

pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_and_an_opt_out_go_unencrypted() {
        for (url, encryption, port) in [
            ("imap://mail.example", Encryption::StartTls, 143),
            ("imaps://localhost", Encryption::FromTheStart, 993),
            ("imap://[::1]:1143", Encryption::Off, 1143),
            ("amqp://broker.example", Encryption::FromTheStart, 5671),
            ("stomp://broker.example?tls=off", Encryption::Off, 61613),
        ] {
            let address: ServerAddress = url.parse().unwrap();
            assert_eq!((address.encryption, address.port), (encryption, port), "{url}");
        }
        for url in ["imap://me:hunter2@h", "imaps://h?tls=off", "http://h", "amqp://h?tsl=off"] {
            assert!(!url.parse::<ServerAddress>().unwrap_err().message.contains("hunter2"));
        }
    }
}
