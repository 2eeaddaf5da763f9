//! Reaches the gateway that a data folder stands for.

use std::io::{self, IsTerminal};

use anyhow::{Context, bail};
use reqwest::{Method, RequestBuilder, Response};
use serde::de::DeserializeOwned;
use tower::ServiceExt;

use super::connect::Remote;
use crate::{
    config::{DataDir, path_from_env},
    dsh,
    model::{
        ACTOR_HEADER, Actor, ErrorBody, MoveKind, MoveRequest, MovedOp, Op, ResumeRequest,
        RewindRequest, Rewound, Steering,
    },
    platform, server,
    text::messages,
};

/// An error from the API.
#[derive(Debug, thiserror::Error)]
#[error("{}", body.detail)]
pub struct Refusal {
    pub body: ErrorBody,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "{}", t!("gateway-connection-failed", url, cause)
)]
pub struct Unreachable {
    url: String,
    cause: String,
}

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    url: String,
    way: Way,
    actor: Actor,
    pub data: DataDir,
}

#[derive(Clone)]
enum Way {
    Local {
        token: String,
    },
    Remote {
        cookie: String,
    },
    /// Answered in this process.
    AtRest(axum::Router),
}

impl Client {
    /// A local gateway only while it holds the folder: a port in an old `gateway.json` may be
    /// anybody's by now.
    pub fn connect(data: &DataDir) -> anyhow::Result<Self> {
        let data = data.clone();
        if let Some(contact) = data.contact().filter(|_| data.is_locked()) {
            return Ok(Self {
                http: dsh::http_client(),
                url: contact.url,
                way: Way::Local {
                    token: contact.token,
                },
                actor: actor_at_command_line(),
                data,
            });
        }
        let Some(remote) = Remote::load(&data)? else {
            bail!(t!(
                "gateway-not-running-on-folder",
                path = data.path().display()
            ));
        };
        Ok(Self {
            http: remote.http_client()?,
            url: remote.url,
            way: Way::Remote {
                cookie: remote.cookie,
            },
            actor: actor_at_command_line(),
            data,
        })
    }

    /// For commands that only read the ledger, and so need no running gateway.
    pub async fn reading(data: &DataDir) -> anyhow::Result<Self> {
        if data.is_locked() || Remote::load(data)?.is_some() {
            return Self::connect(data);
        }
        let way = Way::AtRest(server::api_at_rest(data.clone()).await?);
        Ok(Self {
            http: dsh::http_client(),
            url: "http://localhost".into(),
            way,
            actor: actor_at_command_line(),
            data: data.clone(),
        })
    }

    pub fn acting_as(self, actor: Actor) -> Self {
        Self { actor, ..self }
    }

    /// Whether its folders and its `PATH` are another machine's.
    pub fn is_remote(&self) -> bool {
        matches!(self.way, Way::Remote { .. })
    }

    pub fn is_at_terminal(&self) -> bool {
        self.actor == Actor::CliTerminal
    }

    pub fn is_at_rest(&self) -> bool {
        matches!(self.way, Way::AtRest(_))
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
        let request = self
            .http
            .request(method, format!("{}{prefix}{route}", self.url))
            .header(http::header::ACCEPT_LANGUAGE, messages::language().as_str())
            .header(ACTOR_HEADER, self.actor.as_str());
        match &self.way {
            Way::Local { token } => request.bearer_auth(token),
            Way::Remote { cookie } => request.header(http::header::COOKIE, cookie),
            Way::AtRest(_) => request,
        }
    }

    pub async fn send(&self, request: RequestBuilder) -> anyhow::Result<Response> {
        let response = match &self.way {
            Way::AtRest(api) => answer_here(api.clone(), request).await?,
            _ => request.send().await.map_err(|error| self.explain(error))?,
        };
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let body = response
            .json()
            .await
            .with_context(|| t!("gateway-bad-status", status))?;
        if self.is_remote() && status == http::StatusCode::UNAUTHORIZED {
            bail!(t!("remote-login-invalid"));
        }
        Err(Refusal { body }.into())
    }

    fn explain(&self, error: reqwest::Error) -> anyhow::Error {
        if !error.is_connect() {
            return anyhow::Error::from(error).context(t!("gateway-unreachable"));
        }
        let cause = anyhow::Error::from(error).root_cause().to_string();
        Unreachable {
            url: self.url.clone(),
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
        self.json(self.post(&op_route(op_id, "cancel"))).await
    }

    pub async fn resume(&self, op_id: &str, request: &ResumeRequest) -> anyhow::Result<Op> {
        self.json(self.post(&op_route(op_id, "resume")).json(request))
            .await
    }

    pub async fn steer(&self, op_id: &str, text: String) -> anyhow::Result<Op> {
        self.json(
            self.post(&op_route(op_id, "steer"))
                .json(&Steering { text }),
        )
        .await
    }

    pub async fn move_changes(
        &self,
        op_id: &str,
        kind: MoveKind,
        request: &MoveRequest,
    ) -> anyhow::Result<MovedOp> {
        let route = op_route(op_id, kind.as_str());
        self.json(self.post(&route).json(request)).await
    }

    pub async fn rewind(&self, op_id: &str, request: &RewindRequest) -> anyhow::Result<Rewound> {
        let route = op_route(op_id, "rewind");
        self.json(self.post(&route).json(request)).await
    }

    /// Returns the first of the ops to end or to need a decision, or else any after `seconds`.
    pub async fn any_op(&self, op_ids: &[String], seconds: f64) -> anyhow::Result<Op> {
        anyhow::ensure!(!op_ids.is_empty(), t!("op-id-missing"));
        let waits = op_ids.iter().map(|op_id| Box::pin(self.op(op_id, seconds)));
        futures_util::future::select_all(waits).await.0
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

/// A command cannot know who runs it, only whether it has a terminal, as an agent's seldom does.
fn actor_at_command_line() -> Actor {
    match io::stdin().is_terminal() && io::stderr().is_terminal() {
        true => Actor::CliTerminal,
        false => Actor::CliScript,
    }
}

async fn answer_here(api: axum::Router, request: RequestBuilder) -> anyhow::Result<Response> {
    let request = http::Request::try_from(request.build()?)?;
    let (head, body) = api.oneshot(request).await?.into_parts();
    Ok(http::Response::from_parts(head, axum::body::to_bytes(body, usize::MAX).await?).into())
}

pub fn op_route(op_id: &str, part: &str) -> String {
    format!("ops/{}/{part}", segment(op_id))
}

/// An id as one segment of a route, whatever it holds.
pub fn segment(id: &str) -> String {
    url::form_urlencoded::byte_serialize(id.trim().as_bytes())
        .collect::<String>()
        .replace('+', "%20")
}
