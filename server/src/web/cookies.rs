//! The console's two cookies, and who the first one says is calling.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, header};
use backroom_admin::SESSION_LIFETIME;
use backroom_model::{Actor, Error, ErrorKind, Result};
use cookie::{Cookie, SameSite};

use super::Web;
use super::problem::Problem;

#[derive(Clone, Copy)]
pub(super) enum Jar {
    Session,
    /// Carries the answer to a plain form over its redirect.
    Notice,
}

impl Jar {
    /// Browsers share cookies between ports, so two installations on one host need different names.
    fn name(self, web: &Web) -> String {
        let purpose = match self {
            Self::Session => "session",
            Self::Notice => "notice",
        };
        format!("backroom-{purpose}-{}", web.installation)
    }

    pub fn read(self, web: &Web, headers: &HeaderMap) -> Option<String> {
        let name = self.name(web);
        let lines =
            headers.get_all(header::COOKIE).into_iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
        let mut cookies = lines.flat_map(Cookie::split_parse_encoded).flatten();
        cookies.find(|cookie| cookie.name() == name).map(|cookie| cookie.value().to_owned())
    }

    /// The header that sets the cookie, or with no value removes it.
    pub fn write(self, web: &Web, headers: &HeaderMap, value: Option<&str>) -> [(HeaderName, String); 1] {
        let lifetime = match (self, value) {
            (_, None) => Duration::ZERO,
            (Self::Session, _) => SESSION_LIFETIME,
            (Self::Notice, _) => Duration::from_secs(60),
        };
        let is_https =
            headers.get(header::ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
        let base = &web.site.base_path;
        let cookie = Cookie::build((self.name(web), value.unwrap_or_default()))
            .path(if base.is_empty() { "/" } else { base })
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(is_https)
            .max_age(lifetime.try_into().unwrap_or_default());
        [(header::SET_COOKIE, cookie.build().encoded().to_string())]
    }
}

pub(super) async fn user(web: &Web, headers: &HeaderMap) -> Result<Option<Actor>> {
    match Jar::Session.read(web, headers) {
        Some(session) => web.site.admin.session_holder(&session).await,
        None => Ok(None),
    }
}

/// Refuses anyone else before the request's body is read.
pub(super) struct SignedIn(pub Actor);

impl FromRequestParts<Arc<Web>> for SignedIn {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, web: &Arc<Web>) -> Result<Self, Problem> {
        let refusal =
            || Error::new(ErrorKind::Unauthenticated, "you are not signed in: go back and reload the page");
        Ok(Self(user(web, &parts.headers).await?.ok_or_else(refusal)?))
    }
}
