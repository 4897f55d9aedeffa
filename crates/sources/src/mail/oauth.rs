//! Getting an access token, and remembering refresh tokens that the provider has replaced.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use backroom_model::{Error, OAuth2, Result, is_loopback};
use reqwest::{Client, StatusCode, Url};
use serde_json::Value;

use super::syntax::fit_to_show;
use crate::Settings;
use crate::wire::{PATIENCE, trouble};

const MAX_ANSWER_BYTES: usize = 1 << 20;
const USUAL_LIFE_SECONDS: u64 = 3600;

/// The newest refresh token. It is locked during a request, as some providers accept each token once.
type Rotated = Arc<tokio::sync::Mutex<Option<String>>>;

/// By endpoint, client and configured token, so that a changed secret takes effect.
static ROTATED: parking_lot::Mutex<BTreeMap<[String; 3], Rotated>> = parking_lot::Mutex::new(BTreeMap::new());

#[derive(Clone)]
pub(super) struct Grant {
    url: Url,
    client_id: String,
    client_secret: Option<String>,
    refresh_token: Option<String>,
    scope: Option<String>,
}

pub(super) struct Token {
    pub text: String,
    pub life: Duration,
}

impl Grant {
    pub fn new(rule: &OAuth2, settings: Settings<'_>) -> Result<Self> {
        let is_safe = |url: &Url| url.scheme() == "https" || url.scheme() == "http" && is_local(url);
        let url = Url::parse(&rule.token_url).ok().filter(is_safe);
        Ok(Self {
            url: url.ok_or_else(|| Error::invalid("token_url must be an https:// URL"))?,
            client_id: rule.client_id.clone(),
            client_secret: rule.client_secret.as_ref().map(settings.secret).transpose()?,
            refresh_token: rule.refresh_token.as_ref().map(settings.secret).transpose()?,
            scope: rule.scope.clone(),
        })
    }

    pub async fn token(&self) -> Result<Token> {
        // A task of its own keeps a rotated token even if the source is dropped meanwhile.
        tokio::spawn(self.clone().exchange()).await.map_err(Error::internal)?
    }

    async fn exchange(self) -> Result<Token> {
        let key =
            [self.url.to_string(), self.client_id.clone(), self.refresh_token.clone().unwrap_or_default()];
        let rotated = ROTATED.lock().entry(key).or_default().clone();
        let mut rotated = rotated.lock().await;
        let refresh_token = rotated.clone().or_else(|| self.refresh_token.clone());
        let (status, answer) = self.post(refresh_token.as_deref()).await?;
        let field = |name: &str| answer[name].as_str().filter(|text| !text.is_empty());
        let Some(text) = field("access_token").filter(|_| status.is_success()) else {
            if field("error") == Some("invalid_grant") {
                *rotated = None;
            }
            let secrets: Vec<_> = self.client_secret.into_iter().chain(refresh_token).collect();
            let words: Vec<_> = field("error").into_iter().chain(field("error_description")).collect();
            let words =
                if words.is_empty() { "no token".into() } else { fit_to_show(&words.join(": "), &secrets) };
            return Err(trouble(format!(
                "cannot get a token: token_url answered {status} ({words}): check oauth2"
            )));
        };
        if let Some(newer) = field("refresh_token").filter(|_| refresh_token.is_some()) {
            *rotated = Some(newer.to_owned());
        }
        // Microsoft's older endpoints send the number as text.
        let seconds = answer["expires_in"].as_u64().or_else(|| field("expires_in")?.parse().ok());
        let life = Duration::from_secs(seconds.unwrap_or(USUAL_LIFE_SECONDS).clamp(1, 86_400));
        Ok(Token { text: text.to_owned(), life })
    }

    async fn post(&self, refresh_token: Option<&str>) -> Result<(StatusCode, Value)> {
        let form = serde_urlencoded::to_string([
            (
                "grant_type",
                Some(if refresh_token.is_some() { "refresh_token" } else { "client_credentials" }),
            ),
            ("client_id", Some(self.client_id.as_str())),
            ("client_secret", self.client_secret.as_deref()),
            ("refresh_token", refresh_token),
            ("scope", self.scope.as_deref()),
        ]);
        let request = self.client()?.post(self.url.clone()).header("accept", "application/json");
        let request = request.header("content-type", "application/x-www-form-urlencoded");
        let mut response = request.body(form.map_err(Error::internal)?).send().await.map_err(unanswered)?;
        let mut body = Vec::new();
        while body.len() < MAX_ANSWER_BYTES
            && let Some(chunk) = response.chunk().await.map_err(unanswered)?
        {
            body.extend_from_slice(&chunk);
        }
        Ok((response.status(), serde_json::from_slice(&body).unwrap_or_default()))
    }

    fn client(&self) -> Result<Client> {
        let builder = Client::builder().tls_backend_preconfigured(crate::wire::tls(None)?);
        // A redirect or a proxy would carry the secrets somewhere that the rule does not name.
        let builder = builder.redirect(reqwest::redirect::Policy::none()).timeout(PATIENCE);
        if is_local(&self.url) { builder.no_proxy() } else { builder }.build().map_err(unanswered)
    }
}

fn is_local(url: &Url) -> bool {
    url.host_str().is_some_and(|host| is_loopback(host.trim_matches(['[', ']'])))
}

fn unanswered(cause: reqwest::Error) -> Error {
    let cause = cause.without_url();
    let causes = std::iter::successors(Some(&cause as &dyn std::error::Error), |cause| cause.source());
    trouble(format!("cannot get a token from token_url: {}", causes.last().unwrap_or(&cause)))
}
