//! Calls to our guard plugin inside a dsh that we launched. They need no wire of dsh's.

use std::time::Duration;

use http::{Method, StatusCode, header};
use serde::{
    Deserialize, Serialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::{Value, json};

use super::{
    error::Error,
    rpc::{Rpc, open_envelope},
};
use crate::model::{Environment, GuardReport, JobId, OpId, PermissionMode, SessionId};

/// The guard answers within two seconds, unless dsh is frozen.
const CALL_TIMEOUT: Duration = Duration::from_secs(10);
const CALL_HEADER: &str = "x-dsh-gateway-call";

#[derive(Clone)]
pub struct Guard(pub(super) Rpc);

/// A request to the model, or a tool call, that waits for our verdict.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hold {
    pub id: u64,
    pub session_id: SessionId,
    pub parent_id: Option<SessionId>,
    pub is_subagent: bool,
    /// If a prompt began the turn, the id that its sender gave it.
    pub prompt_id: Option<OpId>,
}

#[derive(Default, Serialize)]
pub struct Release {
    pub refusal: Option<String>,
    /// To give the session first.
    pub mode: Option<PermissionMode>,
    /// For the session's commands, until its next release.
    pub env: Environment,
}

impl Hold {
    pub fn session(&self) -> crate::model::Session {
        crate::model::Session {
            parent: self.parent_id.clone(),
            is_subagent: self.is_subagent,
            ..crate::model::Session::with_id(self.session_id.clone())
        }
    }
}

impl Release {
    pub fn refusing(why: String) -> Self {
        Self {
            refusal: Some(why),
            ..Self::default()
        }
    }
}

impl Guard {
    async fn call<T: DeserializeOwned>(&self, name: &str, arguments: Value) -> Result<T, Error> {
        let request = self.0.request(Method::POST, "/").header(CALL_HEADER, name);
        let response = request
            .timeout(CALL_TIMEOUT)
            .json(&arguments)
            .send()
            .await?;
        open_envelope(&response.text().await?)
    }

    pub async fn report(&self) -> Result<GuardReport, Error> {
        self.call("report", json!({})).await
    }

    /// Tries a request and an upgrade that have dsh's own cookie, and lack only the secret.
    pub async fn refuses_strangers(&self) -> Result<bool, Error> {
        let Rpc { http, endpoint } = &self.0;
        let mut plain = http.get(format!("http://{}/", endpoint.address.authority));
        if let Some(cookie) = endpoint.cookie() {
            plain = plain.header(header::COOKIE, cookie);
        }
        let plain = plain.timeout(CALL_TIMEOUT).build()?;
        let mut upgrade = reqwest::Request::new(Method::GET, plain.url().clone());
        *upgrade.timeout_mut() = Some(CALL_TIMEOUT);
        *upgrade.headers_mut() = plain.headers().clone();
        for (name, value) in [
            (header::CONNECTION, "upgrade"),
            (header::UPGRADE, "websocket"),
        ] {
            upgrade
                .headers_mut()
                .insert(name, header::HeaderValue::from_static(value));
        }
        for request in [plain, upgrade] {
            if http.execute(request).await?.status() != StatusCode::FORBIDDEN {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The holds with a later id than `after`. With none, it waits a moment for one.
    pub async fn holds(&self, after: u64) -> Result<Vec<Hold>, Error> {
        self.call("holds", json!({"after": after})).await
    }

    pub async fn release(&self, id: u64, release: &Release) -> Result<(), Error> {
        self.call::<IgnoredAny>("release", json!({"id": id, "verdict": release}))
            .await
            .map(drop)
    }

    /// A job that is gone is no error.
    pub async fn kill_job(&self, session_id: &SessionId, job: &JobId) -> Result<(), Error> {
        let arguments = json!({"sessionId": session_id, "jobId": job});
        self.call::<IgnoredAny>("killJob", arguments)
            .await
            .map(drop)
    }

    pub(super) async fn account(
        &self,
        key_name: &str,
        base_url: Option<String>,
    ) -> Result<Option<super::Account>, Error> {
        self.call("account", json!({"keyName": key_name, "baseUrl": base_url}))
            .await
    }

    /// SHA-256 of the API key in use, in base64url.
    pub async fn key_digest(&self) -> Result<Option<String>, Error> {
        self.call("keyDigest", json!({})).await
    }
}
