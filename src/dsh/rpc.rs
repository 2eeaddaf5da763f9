//! The HTTP envelope that both wires share.

use std::{borrow::Cow, sync::Arc, time::Duration};

use http::{HeaderValue, Method, StatusCode, header};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};

use super::link::Route;
use crate::{problem::Problem, secret};

/// Reading a long stored session is the slowest call.
const CALL_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// dsh may or may not have acted.
    #[error("dsh does not answer: {0}")]
    Unreachable(String),
    #[error("dsh refused our login")]
    Unauthorized,
    #[error("dsh refused: {message} ({code})")]
    Refused { code: String, message: String },
    #[error("dsh gave an answer that this gateway does not understand: {0}")]
    Unexpected(String),
}

impl Error {
    /// Whether the connection is at fault, rather than the one call.
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Unauthorized)
    }

    /// Whether another dsh process is the session's writer.
    pub fn is_session_locked(&self) -> bool {
        matches!(self, Self::Refused { code, message }
            if code == "session/writer-held" || message.contains("already owned by an active write handle"))
    }
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        // The URL of a login holds dsh's token.
        Self::Unreachable(anyhow::Error::from(error.without_url()).root_cause().to_string())
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Unexpected(error.to_string())
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        if error.is_session_locked() {
            let detail = "another dsh process is writing this session; close it there, or use another session";
            return Problem::conflict("session_locked", detail);
        }
        match error {
            Error::Refused { .. } => Problem::conflict("refused_by_dsh", error.to_string()),
            Error::Unexpected(_) => Problem::bad_gateway("dsh_failed", error.to_string()),
            _ => Problem::bad_gateway("dsh_unreachable", error.to_string()),
        }
    }
}

/// A client for plain HTTP on this machine: no proxy, no redirect and no retry.
pub fn http_client() -> reqwest::Client {
    reqwest::Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .tls_certs_only([])
        .connect_timeout(Duration::from_secs(5))
        .pool_idle_timeout(Route::IDLE_LIMIT)
        .build()
        .expect("a client with no certificates to load always builds")
}

pub struct Rpc {
    pub http: reqwest::Client,
    pub route: Arc<Route>,
}

impl Rpc {
    pub fn request(&self, method: Method, path: &str) -> reqwest::RequestBuilder {
        let url = format!("http://{}{path}", self.route.address.authority);
        let request = self.http.request(method, url).header(header::HOST, &self.route.host).timeout(CALL_TIMEOUT);
        self.route
            .cookie()
            .into_iter()
            .fold(request, |request, cookie: HeaderValue| request.header(header::COOKIE, cookie))
    }

    pub async fn post(&self, path: &str, body: &Value) -> Result<String, Error> {
        let response = self.request(Method::POST, path).json(body).send().await?;
        match response.status() {
            StatusCode::OK => Ok(response.text().await?),
            StatusCode::UNAUTHORIZED => Err(Error::Unauthorized),
            status => Err(Error::Unexpected(format!("HTTP {status} from {path}"))),
        }
    }

    pub async fn call<T: DeserializeOwned>(&self, method: &str, payload: Value) -> Result<T, Error> {
        self.call_as(&secret::new_id("gw"), method, payload).await
    }

    pub async fn call_as<T: DeserializeOwned>(&self, rpc_id: &str, method: &str, payload: Value) -> Result<T, Error> {
        #[derive(Deserialize)]
        struct Envelope<'a> {
            #[serde(borrow)]
            result: Reply<'a>,
        }
        #[derive(Deserialize)]
        struct Reply<'a> {
            ok: bool,
            #[serde(borrow)]
            value: Option<&'a RawValue>,
            #[serde(default)]
            error: Value,
        }
        let request = json!({"type": "client-request", "rpcId": rpc_id, "method": method, "payload": payload});
        let body = self.post(&format!("/api/{method}"), &request).await?;
        let body = well_formed(&body);
        let Envelope { result } = serde_json::from_str(&body)?;
        if !result.ok {
            let field = |name: &str| result.error[name].as_str().unwrap_or_default().to_owned();
            return Err(Error::Refused { code: field("code"), message: field("message") });
        }
        Ok(serde_json::from_str(result.value.map_or("null", RawValue::get))?)
    }
}

/// JavaScript cuts strings between the halves of an emoji and writes the half as an escape, which no Rust string
/// can hold. Left alone, one such title would make the whole session list unreadable.
pub fn well_formed(json: &str) -> Cow<'_, str> {
    if !json.contains("\\ud") {
        return json.into();
    }
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(at) = rest.find('\\') {
        mended.push_str(&rest[..at]);
        rest = &rest[at..];
        let (length, replacement) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => (12, None),
            (Some(0xd800..=0xdfff), _) => (6, Some("\\ufffd")),
            _ => (if rest.starts_with("\\\\") { 2 } else { 1 }, None),
        };
        mended.push_str(replacement.unwrap_or(&rest[..length]));
        rest = &rest[length..];
    }
    (mended + rest).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_an_emoji_does_not_spoil_the_document() {
        let read = |json| serde_json::from_str::<String>(&well_formed(json)).unwrap();
        assert_eq!(read(r#""a\ud83d""#), "a\u{fffd}");
        assert_eq!(read(r#""\ude00\ud83d\ude00\n""#), "\u{fffd}😀\n");
        assert_eq!(read(r#""C:\\ud83d会""#), "C:\\ud83d会");
    }
}
