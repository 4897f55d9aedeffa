//! The REST API: one route for each operation in the registry.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Path, Request, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post};
use axum::{Json, Router};
use backroom_admin::{Admin, Input};
use backroom_model::operations::{About, CreateCase, Enqueue, Method, Operation};
use backroom_model::{Actor, Error, ErrorKind, Payload};
use serde::de::DeserializeOwned;

use super::problem::Problem;
use super::{LARGEST_BODY, Shared, Web};

pub(super) fn routes(admin: &Admin) -> Router<Arc<Web>> {
    let add = |routes: Router<Arc<Web>>, about: About| {
        let handler = match about.method {
            _ if about.name == Enqueue::ABOUT.name => post(enqueue),
            Method::Get | Method::Download => get(move |web, call, request| read(about, web, call, request)),
            Method::Post => post(move |web, call, body| change(about, web, call, body)),
        };
        routes.route(&format!("/api/v1{}", about.path), handler)
    };
    let wrong_method = async || Problem {
        status: StatusCode::METHOD_NOT_ALLOWED,
        error: Error::invalid(
            "this path does not take that method: the Allow header lists those that it takes",
        ),
    };
    let unknown = async || {
        Problem::from(Error::not_found("there is no such path: docs/rest.md lists those under /api/v1"))
    };
    admin
        .operations()
        .fold(Router::new(), add)
        .method_not_allowed_fallback(wrong_method)
        .route("/api/{*rest}", any(unknown))
}

/// Who is calling, and the fields that the path gives.
struct Call {
    actor: Actor,
    fields: Vec<(String, String)>,
}

impl FromRequestParts<Arc<Web>> for Call {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, web: &Arc<Web>) -> Result<Self, Problem> {
        let refuse = |cause: &str| {
            Error::new(
                ErrorKind::Unauthenticated,
                format!("{cause}. `backroom token create NAME --role ROLE` makes one."),
            )
        };
        let credentials =
            parts.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let (_, token) = credentials
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .ok_or_else(|| refuse("send a token as `Authorization: Bearer TOKEN`"))?;
        let actor = web
            .site
            .admin
            .token_holder(token.trim())
            .await?
            .ok_or_else(|| refuse("the token is not known"))?;
        let Path(fields) =
            Path::from_request_parts(parts, web).await.map_err(|cause| Error::invalid(cause.body_text()))?;
        Ok(Self { actor, fields })
    }
}

/// A body that is taken as JSON whatever its media type, so that plain `curl -d` works.
struct Body(Bytes);

impl<S: Send + Sync> FromRequest<S> for Body {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        let too_large = format!("a request may have {} MiB, and each payload 16 MiB", LARGEST_BODY >> 20);
        let bytes = Bytes::from_request(request, state).await.map_err(|cause| match cause.status() {
            StatusCode::PAYLOAD_TOO_LARGE => Error::new(ErrorKind::TooLarge, too_large),
            _ => Error::invalid(cause.body_text()),
        })?;
        Ok(Self(bytes))
    }
}

impl Body {
    /// Without the byte-order mark that Windows editors write.
    fn json(&self) -> &[u8] {
        self.0.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.0)
    }

    fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_json::from_slice(self.json()).map_err(|cause| match cause.is_data() {
            true => Error::invalid(format!("the body does not fit this call: {cause}")),
            false => Error::invalid(format!("the body is not valid JSON: {cause}")),
        })
    }
}

async fn read(about: About, State(web): Shared, call: Call, request: Request) -> Result<Response, Problem> {
    let fields = serde_urlencoded::to_string(&call.fields).map_err(Error::internal)?;
    let query = format!("{fields}&{}", request.uri().query().unwrap_or_default());
    if about.method == Method::Download {
        return super::downloads::send(&web, call.actor, about.name.to_owned(), query).await;
    }
    let answer = web.site.admin.call_named(&call.actor, about.name, Input::Query(&query)).await?;
    Ok(Json(answer.reply).into_response())
}

async fn change(about: About, State(web): Shared, call: Call, body: Body) -> Result<Response, Problem> {
    let mut request: BTreeMap<String, Payload> =
        if body.json().trim_ascii().is_empty() { BTreeMap::new() } else { body.parse()? };
    for (name, value) in call.fields {
        let number = value.parse::<i64>().ok().filter(|_| name == "id");
        request.insert(name, number.map_or_else(|| Payload::new(&value), |id| Payload::new(&id))?);
    }
    let request = Payload::new(&request)?;
    let answer = web.site.admin.call_named(&call.actor, about.name, Input::Json(request.as_str())).await?;
    let status = if about.name == CreateCase::ABOUT.name { StatusCode::CREATED } else { StatusCode::OK };
    Ok((status, Json(answer.reply)).into_response())
}

/// Its body is not an object of fields, but an item or an array of them.
async fn enqueue(State(web): Shared, mut call: Call, body: Body) -> Result<Response, Problem> {
    let items =
        if body.json().trim_ascii_start().starts_with(b"[") { body.parse()? } else { vec![body.parse()?] };
    drop(body);
    let (_, processor) = call.fields.pop().unwrap_or_default();
    let queued = web.site.admin.call(&call.actor, &Enqueue { processor, items }).await?;
    let are_all_duplicates = !queued.ids.is_empty() && queued.ids.iter().all(Option::is_none);
    Ok((if are_all_duplicates { StatusCode::OK } else { StatusCode::CREATED }, Json(queued)).into_response())
}
