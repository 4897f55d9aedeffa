//! The console's forms, when they are posted without its script.

use axum::Form;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use backroom_admin::Input;
use backroom_app::forms;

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
    let result = async {
        let (operation, request) = forms::decode(&fields)?;
        web.site.admin.call_named(&actor, &operation, Input::Json(&request)).await
    };
    let from = forms::value(&fields, "_from").and_then(|path| path.strip_prefix(&web.site.base_path));
    match result.await {
        Ok(answer) => {
            let then = forms::value(&fields, "_then").filter(|path| !path.is_empty()).or(from);
            (Jar::Notice.write(&web, &headers, Some(&answer.summary)), web.redirect(local_path(then)))
                .into_response()
        }
        Err(error) => {
            let status = status_of(&error);
            let notice = backroom_app::Notice::from(Err(error));
            let notice = backroom_app::Notice {
                text: notice.text + " Go back to find the form as you left it.",
                ..notice
            };
            (status, signed_in(&web, actor, local_path(from), Some(notice)).await).into_response()
        }
    }
}
