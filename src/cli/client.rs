//! Reaches the running gateway through its data folder.

use anyhow::{Context, bail};
use reqwest::{Method, RequestBuilder, Response};
use serde::de::DeserializeOwned;

use crate::{
    config::{Contact, DataDir, path_from_env},
    dsh,
    model::{ErrorBody, Op},
    platform,
};

/// An error from the API.
#[derive(Debug, thiserror::Error)]
#[error("{}", body.detail)]
pub struct Refusal {
    pub body: ErrorBody,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "cannot connect to the gateway at {url}: {cause}. If this command runs in a sandbox, as \
     Codex's commands do, allow it the network or use `dsh-gateway mcp`"
)]
pub struct Unreachable {
    url: String,
    cause: String,
}

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    contact: Contact,
    pub data: DataDir,
}

impl Client {
    /// Only while a gateway holds the folder: a port in an old `gateway.json` may be anybody's by
    /// now.
    pub fn connect(data: &DataDir) -> anyhow::Result<Self> {
        let contact = match data.contact() {
            Some(contact) if data.is_locked() => contact,
            _ => bail!(
                "no gateway is running on {}; start one with `dsh-gateway`",
                data.path().display()
            ),
        };
        Ok(Self {
            http: dsh::http_client(),
            contact,
            data: data.clone(),
        })
    }

    pub fn get(&self, route: &str) -> RequestBuilder {
        self.request(Method::GET, route)
    }

    pub fn post(&self, route: &str) -> RequestBuilder {
        self.request(Method::POST, route)
    }

    /// `route` is under `/gateway/v1/` unless it starts with a slash.
    pub fn request(&self, method: Method, route: &str) -> RequestBuilder {
        let prefix = if route.starts_with('/') {
            ""
        } else {
            "/gateway/v1/"
        };
        self.http
            .request(method, format!("{}{prefix}{route}", self.contact.url))
            .bearer_auth(&self.contact.token)
    }

    pub async fn send(&self, request: RequestBuilder) -> anyhow::Result<Response> {
        let response = request.send().await.map_err(|error| self.explain(error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let body = response
            .json()
            .await
            .with_context(|| format!("the gateway answered {status}"))?;
        Err(Refusal { body }.into())
    }

    fn explain(&self, error: reqwest::Error) -> anyhow::Error {
        if !error.is_connect() {
            return anyhow::Error::from(error).context("the gateway does not answer");
        }
        let cause = anyhow::Error::from(error).root_cause().to_string();
        Unreachable {
            url: self.contact.url.clone(),
            cause,
        }
        .into()
    }

    pub async fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> anyhow::Result<T> {
        Ok(self.send(request).await?.json().await?)
    }

    /// Waits up to `seconds` for the op to end or to need a decision.
    pub async fn op(&self, op_id: &str, seconds: f64) -> anyhow::Result<Op> {
        let route = format!("ops/{}", segment(op_id));
        self.json(self.get(&route).query(&[("wait", seconds)]))
            .await
    }

    pub async fn cancel(&self, op_id: &str) -> anyhow::Result<Op> {
        self.json(self.post(&format!("ops/{}/cancel", segment(op_id))))
            .await
    }

    /// The start of a command line that reaches this same gateway.
    pub fn command(&self) -> String {
        let ambient = DataDir::new(path_from_env("DSH_GATEWAY_DATA_DIR"));
        if ambient.is_ok_and(|ambient| ambient.path() == self.data.path()) {
            return "dsh-gateway".to_owned();
        }
        format!(
            "dsh-gateway --data-dir {}",
            platform::shell_quote(&self.data.path().to_string_lossy())
        )
    }

    pub async fn text(&self, request: RequestBuilder) -> anyhow::Result<String> {
        Ok(self.send(request).await?.text().await?)
    }
}

/// An id as one segment of a route, whatever it holds.
pub fn segment(id: &str) -> String {
    url::form_urlencoded::byte_serialize(id.trim().as_bytes())
        .collect::<String>()
        .replace('+', "%20")
}
