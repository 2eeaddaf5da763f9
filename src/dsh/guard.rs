//! Calls to our guard plugin inside a dsh that we launched. They need no wire of dsh's.

use std::{path::Path, time::Duration};

use http::{Method, StatusCode, header};
use serde::{
    Serialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::{Value, json};

use super::{
    channel::{Answer, Channel},
    error::Error,
    rpc::{Rpc, open_envelope},
};
use crate::model::{
    GuardReport, JobId, PermissionMode, Selection, SessionId, step::CommandOutcome,
};

/// The guard answers at once, unless dsh is frozen.
const CALL_TIMEOUT: Duration = Duration::from_secs(10);
/// Its op's timeout ends a command long before.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(30 * 86_400);
const CALL_HEADER: &str = "x-dsh-gateway-call";

/// A command of the gateway's, to be run as one of a session's own would be.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OwnCommand<'a> {
    pub session_id: &'a SessionId,
    pub workspace: &'a Path,
    pub mode: PermissionMode,
    pub command: &'a str,
    pub verdict: &'a Answer,
}

#[derive(Clone)]
pub struct Guard(pub(super) Rpc);

impl Guard {
    async fn call<T: DeserializeOwned>(&self, name: &str, arguments: Value) -> Result<T, Error> {
        self.call_within(CALL_TIMEOUT, name, arguments).await
    }

    async fn call_within<T: DeserializeOwned>(
        &self,
        timeout: Duration,
        name: &str,
        arguments: impl Serialize,
    ) -> Result<T, Error> {
        let request = self.0.request(Method::POST, "/").header(CALL_HEADER, name);
        let response = request.timeout(timeout).json(&arguments).send().await?;
        open_envelope(&response.text().await?)
    }

    /// The command is ended if this is dropped.
    pub async fn run(&self, command: OwnCommand<'_>) -> Result<CommandOutcome, Error> {
        self.call_within(COMMAND_TIMEOUT, "run", command).await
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

    pub async fn channel(&self) -> Result<Channel, Error> {
        let Rpc { http, endpoint } = &self.0;
        // With no timeout, which would end the connection too.
        let request = http
            .get(format!("http://{}/", endpoint.address.authority))
            .headers(endpoint.address.pass())
            .header(header::CONNECTION, "upgrade")
            .header(header::UPGRADE, "dsh-gateway-steps")
            .header(CALL_HEADER, "steps");
        Ok(Channel::over(request.send().await?.upgrade().await?))
    }

    pub async fn default_model(&self) -> Result<Selection, Error> {
        self.call("defaultModel", json!({})).await
    }

    /// Unlike dsh's own call, this leaves the user's default as it is.
    pub async fn select_model(
        &self,
        session_id: &SessionId,
        selection: &Selection,
    ) -> Result<(), Error> {
        let mut request = json!(selection);
        request["sessionId"] = json!(session_id);
        self.call::<IgnoredAny>("selectModel", request)
            .await
            .map(drop)
    }

    /// Those of the named keys that dsh has no value for.
    pub async fn unset_keys(&self, names: &[String]) -> Result<Vec<String>, Error> {
        self.call("unsetKeys", json!({"names": names})).await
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
