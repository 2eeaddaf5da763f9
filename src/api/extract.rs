//! Extractors that refuse in the gateway's own error format, naming the field at fault.

use axum::extract::{FromRequest, FromRequestParts, Request};
use http::request::Parts;
use serde::de::DeserializeOwned;

use super::upload::Upload;
use crate::{
    model::{ErrorCode, Problem},
    text::{self, json},
};

/// Twice the text that fits the largest context window.
pub const MAX_JSON: usize = 8 << 20;

/// A JSON body of at most `MAX` bytes.
pub struct Body<T, const MAX: usize = MAX_JSON>(pub T);
/// A JSON body that may be left out, for its defaults.
pub struct OptionalBody<T>(pub T);
pub struct Query<T>(pub T);
/// The route's one path parameter.
pub struct Id<T = String>(pub T);

/// Counts the values first, since they could take far more memory than their text.
pub fn parse_json<T: DeserializeOwned>(text: &str) -> Result<T, Problem> {
    if json::has_too_many_values(text) {
        let detail = t!("json-has-too-many-values", max = json::MAX_VALUES);
        return Err(Problem::new(ErrorCode::TooLarge, detail));
    }
    axum::Json::from_bytes(text.as_bytes())
        .map(|axum::Json(value)| value)
        .map_err(|rejection| bad_request(&rejection))
}

impl<T, S: Sync, const MAX: usize> FromRequest<S> for Body<T, MAX>
where
    T: DeserializeOwned + Send + 'static,
{
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        let mut upload = Upload::read(request, MAX).await?;
        upload.parse(parse_json).await.map(Self)
    }
}

impl<T, S: Sync> FromRequest<S> for OptionalBody<T>
where
    T: Default + DeserializeOwned + Send + 'static,
{
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        let mut upload = Upload::read(request, MAX_JSON).await?;
        let parse = |text: &str| match text.trim() {
            "" => Ok(T::default()),
            text => parse_json(text),
        };
        upload.parse(parse).await.map(Self)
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
