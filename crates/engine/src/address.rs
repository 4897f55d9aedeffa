//! Reading a database URL, and saying why it led nowhere. No message here holds the password.

use backroom_model::{Error, ErrorKind, Result};
use sqlx::postgres::{PgConnectOptions, PgSslMode};

use crate::database::describe;
use crate::store::rules::suggestion;

/// sqlx ignores a parameter that it does not know, and a misspelt `sslmode` would turn verification off.
const TLS_PARAMETERS: [&str; 9] = [
    "sslmode",
    "ssl-mode",
    "sslrootcert",
    "ssl-root-cert",
    "ssl-ca",
    "sslcert",
    "ssl-cert",
    "sslkey",
    "ssl-key",
];

pub(crate) fn parse(text: &str) -> Result<PgConnectOptions> {
    let url = url::Url::parse(text).ok().filter(|url| matches!(url.scheme(), "postgres" | "postgresql"));
    let url = url.filter(|url| url.fragment().is_none()).ok_or_else(|| {
        Error::invalid(
            "the database URL must look like postgres://USER:PASSWORD@HOST/NAME, with any / # ? or @ in the \
             password percent-encoded",
        )
    })?;
    let mut has_root = std::env::var_os("PGSSLROOTCERT").is_some();
    for (name, value) in url.query_pairs().filter(|pair| pair.0.to_lowercase().starts_with("ss")) {
        if !TLS_PARAMETERS.contains(&&*name) {
            let nearest = suggestion(&name, TLS_PARAMETERS.into_iter(), 0.8).unwrap_or_default();
            return Err(Error::invalid(format!(
                "the database URL's parameter \"{name}\" is not known.{nearest}"
            )));
        }
        has_root |= matches!(&*name, "sslrootcert" | "ssl-root-cert" | "ssl-ca");
        let is_file = !name.ends_with("mode") && !value.contains("-----BEGIN");
        if let Some(Err(cause)) = is_file.then(|| std::fs::File::open(&*value)) {
            return Err(Error::invalid(format!("cannot read {value}, the database URL's {name}: {cause}")));
        }
    }
    let options: PgConnectOptions =
        text.parse().map_err(|cause| Error::invalid(format!("the database URL is not valid: {cause}")))?;
    // As in psql, naming a root certificate asks for it to be checked.
    let verifies = has_root && matches!(options.get_ssl_mode(), PgSslMode::Require);
    Ok(if verifies { options.ssl_mode(PgSslMode::VerifyCa) } else { options })
}

pub(crate) fn unreachable(options: &PgConnectOptions, cause: &sqlx::Error) -> Error {
    let place = match options.get_socket() {
        Some(folder) => folder.display().to_string(),
        None => format!("{}:{}", options.get_host(), options.get_port()),
    };
    let cause = describe(cause);
    let cure = if cause.contains("CaUsedAsEndEntity") {
        "The server's own certificate must not be a CA's: make it with `-addext basicConstraints=CA:FALSE`."
    } else if cause.contains("certificate") {
        "Check that sslrootcert signed the server's certificate, and that this names the host."
    } else {
        "Check that it is running and that the database URL is right."
    };
    let (user, cause) = (options.get_username(), cause.trim_end_matches('.'));
    Error::new(
        ErrorKind::Unavailable,
        format!("cannot connect to PostgreSQL at {place} as \"{user}\": {cause}. {cure}"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verification_is_never_turned_off_quietly() {
        let root = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
        let options = parse(&format!("postgres://h/d?sslmode=require&sslrootcert={root}")).unwrap();
        assert!(matches!(options.get_ssl_mode(), PgSslMode::VerifyCa));
        for (query, cause) in [
            ("sslmod=verify-full", "Did you mean \"sslmode\"?"),
            ("sslmode=bogus", "bogus"),
            ("sslrootcert=absent.crt", "cannot read absent.crt"),
        ] {
            let message = parse(&format!("postgres://h/d?{query}")).unwrap_err().message;
            assert!(message.contains(cause), "{message}");
        }
    }
}
