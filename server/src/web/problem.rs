//! Errors as RFC 9457 problem documents.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use backroom_model::{Error, ErrorKind};

pub(super) struct Problem {
    pub status: StatusCode,
    pub error: Error,
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self { status: status_of(&error), error }
    }
}

pub(super) fn status_of(error: &Error) -> StatusCode {
    StatusCode::from_u16(error.kind.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let Self { status, error } = self;
        if error.kind == ErrorKind::Internal {
            tracing::error!("a request failed: {error}");
        }
        let mut document = serde_json::json!({
            "type": "about:blank",
            "title": status.canonical_reason(),
            "status": status.as_u16(),
            "detail": error.message,
        });
        if let Some(index) = error.index {
            document["index"] = index.into();
        }
        let mut response =
            (status, [(header::CONTENT_TYPE, "application/problem+json")], Json(document)).into_response();
        if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
