//! The console's forms, when they are posted without its script.

use axum::Form;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use backroom_admin::Input;
use backroom_app::{Notice, forms};

use super::Shared;
use super::cookies::{Jar, SignedIn};
use super::pages::{local_path, signed_in};
use super::problem::status_of;

pub(super) async fn submit(
    State(web): Shared,
    SignedIn(actor): SignedIn,
    headers: HeaderMap,
    Form(fields): Form<Vec<(String, String)>>,
) -> Response {
    let (admin, caller) = (&web.site.admin, &actor);
    let call = |operation: String, request: String| async move {
        admin.call_named(caller, &operation, Input::Json(&request)).await
    };
    let from = local_path(forms::value(&fields, "_from"));
    match forms::submit(&fields, call).await {
        // A secret goes in this one page, and never in a cookie.
        Ok((mut notice @ Notice { secret: Some(_), .. }, _)) => {
            let origin =
                headers.get(header::ORIGIN).and_then(|origin| origin.to_str().ok()).unwrap_or_default();
            notice
                .secret
                .iter_mut()
                .filter(|secret| secret.starts_with('/'))
                .for_each(|path| path.insert_str(0, origin));
            signed_in(&web, actor, from, Some(notice)).await
        }
        Ok((notice, then)) => {
            let then = then.as_deref().map_or(from, |then| local_path(Some(then)));
            (Jar::Notice.write(&web, &headers, Some(&notice.text)), web.redirect(then)).into_response()
        }
        Err(error) => {
            let (status, mut notice) = (status_of(&error), Notice::from(error));
            notice.text += " Go back to find the form as you left it.";
            (status, signed_in(&web, actor, from, Some(notice)).await).into_response()
        }
    }
}
