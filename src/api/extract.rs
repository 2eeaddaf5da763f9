//! Extractors that refuse in the gateway's own error format, naming the field at fault.

use std::time::Duration;

use axum::extract::{FromRequest, FromRequestParts, Request};
use futures_util::StreamExt;
use http::{StatusCode, header, request::Parts};
use serde::de::DeserializeOwned;

use crate::{
    model::{ErrorCode, Problem},
    text,
};

/// Twice the text that fits the largest context window.
const MAX_JSON: usize = 8 << 20;
const BODY_IDLE: Duration = Duration::from_secs(30);

/// A JSON body of at most `MAX` bytes.
pub struct Body<T, const MAX: usize = MAX_JSON>(pub T);
pub struct Query<T>(pub T);
/// The route's one path parameter.
pub struct Id<T = String>(pub T);

/// A whole body as text.
pub async fn text_of(request: Request, max: usize) -> Result<String, Problem> {
    let too_large = || Problem::new(ErrorCode::TooLarge, t!("body-is-over-kib", kib = max >> 10));
    let declared = request
        .headers()
        .get(header::CONTENT_LENGTH)
        .and_then(|length| length.to_str().ok()?.parse::<usize>().ok());
    if declared > Some(max) {
        return Err(too_large());
    }
    let (mut chunks, mut bytes) = (request.into_body().into_data_stream(), Vec::new());
    let stalled = |_| Problem {
        status: StatusCode::REQUEST_TIMEOUT,
        ..Problem::new(ErrorCode::BadBody, t!("request-body-stalled"))
    };
    while let Some(chunk) = tokio::time::timeout(BODY_IDLE, chunks.next())
        .await
        .map_err(stalled)?
    {
        bytes.extend(chunk.map_err(|error| Problem::new(ErrorCode::BadBody, error.to_string()))?);
        if bytes.len() > max {
            return Err(too_large());
        }
    }
    text::decode(&bytes).map_err(|error| Problem::new(ErrorCode::BadBody, error.to_string()))
}

impl<T: DeserializeOwned, S: Sync, const MAX: usize> FromRequest<S> for Body<T, MAX> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        let parsed = axum::Json::from_bytes(text_of(request, MAX).await?.as_bytes());
        parsed
            .map(|axum::Json(value)| Self(value))
            .map_err(|rejection| bad_request(&rejection))
    }
}

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        axum::extract::Query::try_from_uri(&parts.uri)
            .map(|query| Self(query.0))
            .map_err(|rejection| bad_request(&rejection))
    }
}

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Id<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0))
            .map_err(|rejection| bad_request(&rejection))
    }
}

/// The source has serde's words, without axum's preamble.
fn bad_request(rejection: &dyn std::error::Error) -> Problem {
    Problem::new(
        ErrorCode::BadRequest,
        text::cut(&rejection.source().unwrap_or(rejection).to_string(), 1000),
    )
}
