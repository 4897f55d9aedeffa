//! Signing in and out, and creating a user from a one-time link.

use axum::Form;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, Uri};
use axum::response::{IntoResponse, Response};
use backroom_app::{Visit, paths};
use backroom_model::{Error, Role};
use serde::Deserialize;

use super::cookies::Jar;
use super::pages::{local_path, render};
use super::problem::{Problem, status_of};
use super::{Shared, Web};

#[derive(Deserialize)]
pub(super) struct Credentials {
    name: String,
    password: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Link {
    next: Option<String>,
    token: String,
}

pub(super) async fn page(State(web): Shared, uri: Uri) -> Response {
    form(&web, &uri, None, None).await
}

pub(super) async fn sign_in(
    State(web): Shared,
    uri: Uri,
    headers: HeaderMap,
    Query(link): Query<Link>,
    Form(given): Form<Credentials>,
) -> Response {
    match web.site.admin.sign_in(&given.name, given.password).await {
        Ok(session) => enter(&web, &headers, &session, &link),
        Err(error) => form(&web, &uri, None, Some(error)).await,
    }
}

pub(super) async fn setup_page(State(web): Shared, uri: Uri, Query(link): Query<Link>) -> Response {
    let role = web.site.admin.invited_role(&link.token).await;
    form(&web, &uri, role.clone().ok(), role.err()).await
}

pub(super) async fn set_up(
    State(web): Shared,
    uri: Uri,
    headers: HeaderMap,
    Query(link): Query<Link>,
    Form(given): Form<Credentials>,
) -> Response {
    match web.site.admin.accept_invitation(&link.token, &given.name, given.password).await {
        Ok(session) => enter(&web, &headers, &session, &link),
        Err(error) => {
            form(&web, &uri, web.site.admin.invited_role(&link.token).await.ok(), Some(error)).await
        }
    }
}

pub(super) async fn sign_out(State(web): Shared, headers: HeaderMap) -> Result<Response, Problem> {
    if let Some(session) = Jar::Session.read(&web, &headers) {
        web.site.admin.sign_out(&session).await?;
    }
    Ok((Jar::Session.write(&web, &headers, None), web.redirect(paths::SIGN_IN)).into_response())
}

fn enter(web: &Web, headers: &HeaderMap, session: &str, link: &Link) -> Response {
    (Jar::Session.write(web, headers, Some(session)), web.redirect(local_path(link.next.as_deref())))
        .into_response()
}

/// The set-up form for someone who is invited, and otherwise the sign-in form.
async fn form(web: &Web, uri: &Uri, invited_as: Option<Role>, error: Option<Error>) -> Response {
    let status = error.as_ref().map(status_of).unwrap_or_default();
    let query = uri.query().unwrap_or_default().to_owned();
    let visit = Visit { invited_as, query, notice: error.map(Into::into), ..Visit::default() };
    (status, render(web, uri.path_and_query().map_or("/", |path| path.as_str()), visit).await).into_response()
}
