//! The HTTP envelope that both wires share.

use std::{sync::Arc, time::Duration};

use http::{Method, StatusCode, header};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};

use super::{
    address::Endpoint,
    error::Error,
    json::{lenient, well_formed},
};

/// Reading a long stored session is the slowest call.
const CALL_TIMEOUT: Duration = Duration::from_secs(120);

/// A client for plain HTTP on this machine: no proxy, no redirect and no retry.
pub fn http_client() -> reqwest::Client {
    reqwest::Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .tls_certs_only([])
        .connect_timeout(Duration::from_secs(5))
        .pool_idle_timeout(Endpoint::IDLE_LIMIT)
        .build()
        .expect("a client with no certificates to load always builds")
}

#[derive(Clone)]
pub struct Rpc {
    pub http: reqwest::Client,
    pub endpoint: Arc<Endpoint>,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    result: Outcome<'a>,
}

#[derive(Deserialize)]
struct Outcome<'a> {
    ok: bool,
    #[serde(borrow)]
    value: Option<&'a RawValue>,
    #[serde(default, deserialize_with = "lenient")]
    error: Refusal,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Refusal {
    pub code: String,
    pub message: String,
}

impl Rpc {
    pub fn request(&self, method: Method, path: &str) -> reqwest::RequestBuilder {
        let url = format!("http://{}{path}", self.endpoint.address.authority);
        let mut request = self.http.request(method, url).timeout(CALL_TIMEOUT);
        if let Some(cookie) = self.endpoint.cookie() {
            request = request.header(header::COOKIE, cookie);
        }
        request
            .header(header::HOST, &self.endpoint.host)
            .headers(self.endpoint.address.pass())
    }

    /// The reply's body, or `None` if dsh has nothing at that path.
    pub async fn post(&self, path: &str, body: &Value) -> Result<Option<String>, Error> {
        let response = self.request(Method::POST, path).json(body).send().await?;
        match response.status() {
            StatusCode::OK => Ok(Some(response.text().await?)),
            StatusCode::NOT_FOUND => Ok(None),
            StatusCode::UNAUTHORIZED => Err(Error::Unauthorized),
            StatusCode::INTERNAL_SERVER_ERROR => Err(Error::Failed {
                path: path.to_owned(),
            }),
            status => Err(Error::Unexpected(message!("dsh-bad-status", status, path))),
        }
    }

    /// The reply's envelope, or `None` if dsh has no such method.
    pub async fn send(
        &self,
        rpc_id: &str,
        method: &str,
        payload: &Value,
    ) -> Result<Option<String>, Error> {
        let request = json!({
            "type": "client-request",
            "rpcId": rpc_id,
            "method": method,
            "payload": payload,
        });
        self.post(&format!("/api/{method}"), &request).await
    }
}

/// The value in a reply's envelope.
pub fn open_envelope<T: DeserializeOwned>(reply: &str) -> Result<T, Error> {
    let reply = well_formed(reply);
    let Envelope { result } = serde_json::from_str(&reply)?;
    if !result.ok {
        let Refusal { code, message } = result.error;
        return Err(Error::Refused { code, message });
    }
    Ok(serde_json::from_str(
        result.value.map_or("null", RawValue::get),
    )?)
}

pub fn is_envelope(reply: &str) -> bool {
    serde_json::from_str::<Envelope>(reply).is_ok()
}
