//! The HTTP activity: a POST whose body is the payload.

use std::time::{Duration, SystemTime};

use backroom_model::{ActivityRule, Error, Result, RuleValue, SecretName, text};
use chrono::{DateTime, Utc};
use http::header::{self, HeaderMap, HeaderName};
use reqwest::{Client, Response, StatusCode, Url};

use super::{Attempt, Failure, Verdict, secrets, signature, with_causes};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Far more is read than kept, so that a secret which is echoed at the cut is still recognised.
const BODY_BYTES_READ: usize = 32 << 10;
const BODY_CHARACTERS_KEPT: usize = 1000;

pub(crate) struct HttpActivity {
    url: Url,
    headers: Vec<(HeaderName, RuleValue)>,
    sign_with: Option<SecretName>,
}

impl HttpActivity {
    pub(super) fn new(url: &str, rule: &ActivityRule) -> Result<Self> {
        let url = Url::parse(url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| Error::invalid("http must be a URL that starts with http:// or https://"))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Error::invalid("the URL holds a credential: send it in a header, as a secret"));
        }
        let headers =
            rule.headers.iter().map(|(name, value)| check_header(name, value)).collect::<Result<_>>()?;
        Ok(Self { url, headers, sign_with: rule.sign_with.clone() })
    }

    pub(super) async fn run(&self, mut attempt: Attempt, payload: String) -> Result<(), Failure> {
        let client = attempt.resources.http_client.get_or_init(new_client);
        let client = client.as_ref().map_err(|cause| Failure::new(with_causes(cause)))?;
        let (headers, secrets) = self.headers(&attempt, &payload)?;
        let request = client.post(self.url.clone()).headers(headers).body(payload);
        attempt.step(format_args!("HTTP: POST to {}", self.url.authority()));
        let response = request.send().await.map_err(|cause| self.unanswered(cause))?;
        let status = response.status();
        attempt.step(format_args!("Reply: {status}"));
        let retry_after = retry_after(response.headers());
        if status.is_success() {
            // Reading a short body to its end lets the connection be used again.
            let _ = tokio::time::timeout(Duration::from_millis(100), start_of_body(response)).await;
            return Ok(());
        }
        // The status must be recorded even if the body never ends.
        let body =
            tokio::time::timeout(Duration::from_secs(5), start_of_body(response)).await.unwrap_or_default();
        let body = secrets::redact(body, &secrets);
        let note = if status.is_redirection() { " (redirects are not followed)" } else { "" };
        let error = format!("HTTP {status}{note}: {}", text::cut(body.trim(), BODY_CHARACTERS_KEPT));
        let verdict = match status {
            StatusCode::GONE => Verdict::ForGood,
            StatusCode::TOO_EARLY => Verdict::Later,
            _ => Verdict::Failed,
        };
        Err(Failure { verdict, retry_after, ..Failure::new(error.trim_end_matches([':', ' '])) })
    }

    /// The request's headers, and the secrets that went into them.
    fn headers(&self, attempt: &Attempt, payload: &str) -> Result<(HeaderMap, Vec<String>), Failure> {
        let (mut headers, mut secrets) = (HeaderMap::new(), Vec::new());
        let mut set = |name: HeaderName, value: &str| {
            let unfit = |_| Failure::new(format!("the value of the header {name} has a control character"));
            let mut value = http::HeaderValue::from_str(value).map_err(unfit)?;
            value.set_sensitive(true);
            headers.insert(name, value);
            Ok::<(), Failure>(())
        };
        set(header::CONTENT_TYPE, "application/json")?;
        for (name, value) in &self.headers {
            set(name.clone(), &secrets::resolve(value, attempt, &mut secrets)?)?;
        }
        let mut set = |name: &'static str, value: &str| set(HeaderName::from_static(name), value);
        let idempotency_key = attempt.idempotency_key();
        set("backroom-item-id", &attempt.id.to_string())?;
        set("backroom-attempt", &attempt.number.to_string())?;
        attempt.due_text().iter().try_for_each(|time| set("backroom-due-at", time))?;
        set("idempotency-key", &idempotency_key)?;
        if let Some(name) = &self.sign_with {
            let secret = attempt.resources.secrets.get(name)?;
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
            set("webhook-id", &idempotency_key)?;
            set("webhook-timestamp", &now.to_string())?;
            set("webhook-signature", &signature::sign(&secret, &idempotency_key, now, payload)?)?;
            secrets.push(secret);
        }
        Ok((headers, secrets))
    }

    /// Names the host alone, since a path or a query can be a secret.
    fn unanswered(&self, cause: reqwest::Error) -> Failure {
        let host = self.url.authority();
        let verdict = if cause.is_connect() { Verdict::Unreachable } else { Verdict::Failed };
        let cause = cause.without_url();
        let first: &dyn std::error::Error = &cause;
        let root = std::iter::successors(Some(first), |cause| cause.source()).last().unwrap_or(first);
        Failure::new(format!("the request to {host} failed: {root}")).with(verdict)
    }
}

fn check_header(name: &str, value: &RuleValue) -> Result<(HeaderName, RuleValue)> {
    let header: HeaderName =
        name.parse().map_err(|_| Error::invalid(format!("{name:?} cannot name a header")))?;
    let (RuleValue::Text(text)
    | RuleValue::Setting { setting: text }
    | RuleValue::Secret { prefix: text, .. }) = value;
    let problem = match (header.as_str(), value) {
        _ if http::HeaderValue::from_str(text).is_err() => "has a control character",
        (
            "authorization" | "proxy-authorization" | "cookie" | "x-api-key",
            RuleValue::Text(_) | RuleValue::Setting { .. },
        ) => "is a secret: write { secret = \"BACKROOM_SECRET_NAME\" } and set that variable on the nodes",
        (
            "content-length" | "transfer-encoding" | "idempotency-key" | "backroom-item-id"
            | "backroom-attempt",
            _,
        ) => "is set by Backroom: leave it out",
        _ => return Ok((header, value.clone())),
    };
    Err(Error::invalid(format!("the header {name} {problem}")))
}

#[allow(deprecated, reason = "sqlx uses ring too, and the other provider takes minutes to build")]
fn new_client() -> reqwest::Result<Client> {
    // This fails only if the program has already chosen a provider, which is as good.
    let _ = rustls::crypto::ring::default_provider().install_default();
    let agent = concat!("Backroom/", env!("CARGO_PKG_VERSION"));
    Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .user_agent(agent)
        .connect_timeout(CONNECT_TIMEOUT)
        .build()
}

async fn start_of_body(mut response: Response) -> String {
    let mut body = Vec::new();
    while body.len() < BODY_BYTES_READ
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    String::from_utf8_lossy(&body).into_owned()
}

/// A date is measured against the receiver's own `Date`, so that neither clock need be right.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name: HeaderName| headers.get(name)?.to_str().ok();
    let date = |name: HeaderName| Some(DateTime::parse_from_rfc2822(text(name)?).ok()?.to_utc());
    if let Ok(seconds) = text(header::RETRY_AFTER)?.trim().parse() {
        return Some(Duration::from_secs(seconds));
    }
    let now = date(header::DATE).unwrap_or_else(|| DateTime::<Utc>::from(SystemTime::now()));
    (date(header::RETRY_AFTER)? - now).to_std().ok()
}
