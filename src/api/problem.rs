//! The one place where an error becomes a response.

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use http::header;

use crate::{
    model::{ErrorBody, Problem},
    text,
};

/// In characters. A refusal may quote the value that it refuses, however long that is.
const MAX_DETAIL: usize = 10_000;

impl IntoResponse for Problem {
    /// The problem rides along as an extension, so that a browser can be given a page instead.
    fn into_response(self) -> Response {
        let body = Json(ErrorBody {
            error: self.code,
            detail: text::cut(&self.detail.to_string(), MAX_DETAIL),
            advice: self.detail.advice(),
            paths: self.paths.clone(),
            approval: self.approval.clone(),
        });
        let no_store = [(header::CACHE_CONTROL, "no-store")];
        let mut response = (self.status, no_store, body).into_response();
        response.extensions_mut().insert(self);
        response
    }
}
