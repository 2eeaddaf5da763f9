//! The one error type that reaches clients. It may use `model` only.

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use http::{StatusCode, header};

use crate::model::{ErrorBody, ErrorCode};

/// A refusal or failure: a stable code, and what happened and what to do about it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{detail}")]
pub struct Problem {
    pub status: StatusCode,
    pub code: ErrorCode,
    pub detail: String,
    pub paths: Vec<String>,
}

impl Problem {
    pub fn new(code: ErrorCode, detail: impl Into<String>) -> Self {
        Self {
            status: code.status(),
            code,
            detail: detail.into(),
            paths: Vec::new(),
        }
    }
}

impl IntoResponse for Problem {
    /// The problem rides along as an extension, so that a browser can be given a page instead.
    fn into_response(self) -> Response {
        let body = Json(ErrorBody {
            error: self.code,
            detail: self.detail.clone(),
            paths: self.paths.clone(),
        });
        let no_store = [(header::CACHE_CONTROL, "no-store")];
        let mut response = (self.status, no_store, body).into_response();
        response.extensions_mut().insert(self);
        response
    }
}
