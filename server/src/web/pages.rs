//! Rendering the console, and answering its server function.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use backroom_admin::{Admin, Input};
use backroom_app::{Backend, NotFoundHook, Notice, Visit, paths};
use backroom_model::operations::{Answer, GetOverview};
use backroom_model::{Actor, Error, Result};
use futures::future::BoxFuture;
use leptos::context::{provide_context, use_context};
use leptos_axum::ResponseOptions;

use super::cookies::{self, Jar, SignedIn};
use super::problem::status_of;
use super::{Shared, Web};

#[derive(Clone)]
struct Caller {
    admin: Admin,
    actor: Actor,
    /// The page that is being rendered, which takes the status of a failed call.
    page: Option<ResponseOptions>,
}

impl Backend for Caller {
    fn call(&self, operation: String, request: String) -> BoxFuture<'static, Result<Answer>> {
        let Self { admin, actor, page } = self.clone();
        Box::pin(async move {
            let result = admin.call_named(&actor, &operation, Input::Json(&request)).await;
            if let (Err(error), Some(page)) = (&result, page) {
                page.set_status(status_of(error));
            }
            result
        })
    }
}

pub(super) async fn call(State(web): Shared, SignedIn(actor): SignedIn, request: Request) -> Response {
    let backend: Arc<dyn Backend> = Arc::new(Caller { admin: web.site.admin.clone(), actor, page: None });
    leptos_axum::handle_server_fns_with_context(move || provide_context(backend.clone()), request)
        .await
        .into_response()
}

pub(super) async fn page(State(web): Shared, uri: Uri, headers: HeaderMap) -> Response {
    let path = uri.path_and_query().map_or("/", |path| path.as_str());
    let actor = match cookies::user(&web, &headers).await {
        Ok(Some(actor)) => actor,
        Ok(None) => {
            return web.redirect(&format!("{}?next={}", paths::SIGN_IN, paths::escape(path))).into_response();
        }
        Err(error) => return plain_error(&error),
    };
    let notice = Jar::Notice.read(&web, &headers).map(|text| Notice { text, ..Notice::default() });
    let used_up = notice.is_some().then(|| Jar::Notice.write(&web, &headers, None));
    (used_up, signed_in(&web, actor, path, notice).await).into_response()
}

pub(super) async fn signed_in(web: &Web, actor: Actor, path: &str, notice: Option<Notice>) -> Response {
    match web.site.admin.call(&actor, &GetOverview {}).await {
        Ok(overview) => {
            render(
                web,
                path,
                Visit { actor: Some(actor), notice, overview: Some(overview), ..Visit::default() },
            )
            .await
        }
        Err(error) => plain_error(&error),
    }
}

pub(super) async fn render(web: &Web, path: &str, visit: Visit) -> Response {
    let Ok(request) = Request::get(format!("{}{path}", web.site.base_path)).body(Body::empty()) else {
        return plain_error(&Error::invalid("the address is malformed"));
    };
    let (admin, actor) = (web.site.admin.clone(), visit.actor.clone());
    let context = move || {
        let Some((actor, page)) = actor.clone().zip(use_context::<ResponseOptions>()) else { return };
        provide_context::<Arc<dyn Backend>>(Arc::new(Caller {
            admin: admin.clone(),
            actor,
            page: Some(page.clone()),
        }));
        provide_context(NotFoundHook(Arc::new(move || page.set_status(StatusCode::NOT_FOUND))));
    };
    let applications = web.site.applications.iter().filter(|_| visit.actor.is_some());
    let added_page = applications
        .clone()
        .find(|application| application.outline.has(path))
        .map(|application| application.page);
    let applications = applications.map(|application| application.outline.clone()).collect();
    let (options, visit) =
        (web.leptos.clone(), Visit { base: web.site.base_path.clone(), applications, ..visit });
    // The page is sent whole, so that it needs no script to appear.
    leptos_axum::render_app_async_with_context(context, move || {
        backroom_app::shell(options.clone(), visit.clone(), added_page)
    })(request)
    .await
}

/// For when not even the frame can be shown. The browser tries again by itself.
fn plain_error(error: &Error) -> Response {
    (status_of(error), [(header::REFRESH, "5")], format!("Backroom: {error}\n")).into_response()
}

/// A path from a form or a query if it stays within the console, and otherwise the overview's.
pub(super) fn local_path(given: Option<&str>) -> &str {
    // A browser takes `//host` and `/\host` for another site.
    let is_local = |path: &&str| {
        matches!(path.as_bytes(), [b'/', b'a'..=b'z', ..]) && path.bytes().all(|byte| byte.is_ascii_graphic())
    };
    given.filter(is_local).unwrap_or(paths::OVERVIEW)
}
