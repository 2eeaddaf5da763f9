//! Hana's surface session: a signed token that Hana gives to each frame of a plugin.

use std::path::PathBuf;

use http::request::Parts;
use serde_json::Value;

use crate::{
    model::{ErrorCode, Problem, Time, secret},
    text,
};

pub const SURFACE_HEADER: &str = "x-hana-plugin-surface-session";
pub const SURFACE_QUERY: &str = "pluginSurfaceSession";

pub struct SurfaceVerifier {
    pub key_file: PathBuf,
    pub plugin_id: String,
}

/// The header wins over the query, as in Hana.
pub fn token_in(request: &Parts) -> Option<String> {
    if let Some(header) = request.headers.get(SURFACE_HEADER) {
        return Some(String::from_utf8_lossy(header.as_bytes()).into_owned());
    }
    let mut pairs = url::form_urlencoded::parse(request.uri.query()?.as_bytes());
    pairs
        .find(|(name, _)| name == SURFACE_QUERY)
        .map(|(_, token)| token.into_owned())
}

impl SurfaceVerifier {
    /// Hana writes its key when it first opens a plugin's frame, so the file is read each time, and
    /// never created.
    pub async fn verify(&self, token: &str) -> Result<(), Problem> {
        let bytes = tokio::fs::read(&self.key_file).await.unwrap_or_default();
        let key = text::decode(&bytes).unwrap_or_default();
        check(token, key.trim(), &self.plugin_id, Time::now())
    }
}

/// Hana's own checks, in its order and with its codes and words.
fn check(token: &str, key: &str, plugin_id: &str, now: Time) -> Result<(), Problem> {
    let refusal = |code, what: &str| Problem::new(code, format!("plugin surface session {what}"));
    let invalid = |what| refusal(ErrorCode::PluginSurfaceSessionInvalid, what);
    if token.trim().is_empty() {
        return Err(refusal(ErrorCode::PluginSurfaceSessionRequired, "required"));
    }
    let (body, signature) = token.split_once('.').unwrap_or_default();
    if body.is_empty() || signature.is_empty() || signature.contains('.') {
        return Err(invalid("malformed"));
    }
    if key.is_empty() {
        return Err(invalid(
            "cannot be checked: Hana's key file is missing or empty; see --hana-home",
        ));
    }
    if !secret::same(signature, &secret::sign(key, body)) {
        return Err(invalid("signature invalid"));
    }
    let claims = secret::decode(body).and_then(|json| serde_json::from_slice::<Value>(&json).ok());
    let claims = claims.ok_or_else(|| invalid("payload invalid"))?;
    if claims["schemaVersion"] != 1 || claims["action"] != "plugins.surface" {
        return Err(invalid("action invalid"));
    }
    if claims["pluginId"] != plugin_id {
        return Err(invalid("plugin mismatch"));
    }
    let expires_at: Time = serde_json::from_value(claims["expiresAt"].clone())
        .map_err(|_| invalid("timestamp invalid"))?;
    if expires_at <= now {
        return Err(refusal(ErrorCode::PluginSurfaceSessionExpired, "expired"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vectors() -> Vec<Value> {
        let file: Value = serde_json::from_str(include_str!(
            "../../tests/fixtures/surface-session-vectors.json"
        ))
        .unwrap();
        file["vectors"].as_array().unwrap().clone()
    }

    fn check_vector(vector: &Value, token: &str) -> Result<(), Problem> {
        let field = |name: &str| vector[name].as_str().unwrap();
        check(
            token,
            field("key"),
            field("pluginId"),
            Time(vector["nowMs"].as_i64().unwrap()),
        )
    }

    #[test]
    fn every_verdict_is_that_of_hanas_own_verifier() {
        assert_eq!(vectors().len(), 32);
        for vector in vectors() {
            let expected = &vector["expected"];
            let expected = (expected["ok"] != true).then(|| {
                (
                    expected["code"].as_str().unwrap().to_owned(),
                    expected["detail"].as_str().unwrap(),
                )
            });
            let refusal = check_vector(&vector, vector["token"].as_str().unwrap()).err();
            assert_eq!(
                refusal
                    .as_ref()
                    .map(|problem| (problem.code.to_string(), problem.to_string())),
                expected.map(|(code, detail)| (code, detail.to_owned())),
                "{}",
                vector["name"]
            );
        }
    }

    #[test]
    fn no_change_to_a_valid_token_passes() {
        let valid = &vectors()[0];
        let token = valid["token"].as_str().unwrap();
        crate::testing::fuzz::damaged(&[token], |damaged| {
            assert_eq!(check_vector(valid, damaged).is_ok(), damaged == token)
        });
    }

    #[test]
    fn no_signed_payload_panics() {
        let valid = &vectors()[0];
        let claims = valid["expected"]["claims"].to_string();
        crate::testing::fuzz::damaged(&[&claims], |claims| {
            let body = secret::encode(claims);
            let signature = secret::sign(valid["key"].as_str().unwrap(), &body);
            let passed = check_vector(valid, &format!("{body}.{signature}")).is_ok();
            assert!(!passed || claims.contains("dsh-hanako") && claims.contains("plugins.surface"));
        });
    }

    #[test]
    fn a_missing_key_is_not_an_empty_key() {
        let valid = &vectors()[0];
        let (body, _) = valid["token"].as_str().unwrap().split_once('.').unwrap();
        let token = format!("{body}.{}", secret::sign("", body));
        assert!(check(&token, "", "dsh-hanako", Time(0)).is_err());
    }
}
