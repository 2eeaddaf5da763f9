//! The calls that make a session ready for a task: its folder, preset, permission mode and model.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    client::{Call, Client},
    log::string,
    rpc::Error,
};
use crate::records::PermissionMode;

const DEFAULT_MODEL: &str = "agent-default-model";
/// One preset under its names before and after 0.1.2.
const CODE_PRESET: [&str; 2] = ["code", "ptc"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Selection {
    pub provider: String,
    pub model: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reasoning_effort: Option<String>,
}

/// The models that dsh offers.
pub struct Catalog {
    /// The user's saved default.
    pub default: Selection,
    /// Provider, model, and the efforts that it takes.
    pub models: Vec<(String, String, Vec<String>)>,
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn ids(list: &Value) -> Vec<String> {
    items(list).filter_map(|item| string(&item["id"])).collect()
}

impl Client {
    /// This dsh's name for a preset, or else the names that it has.
    pub async fn preset(&self, wanted: &str) -> Result<Result<String, Vec<String>>, Error> {
        let presets = ids(&self.call::<Value>(Call::Presets).await?["presets"]);
        let alias = |id: &&String| CODE_PRESET.contains(&wanted) && CODE_PRESET.contains(&id.as_str());
        let found = presets.iter().find(|id| *id == wanted).or_else(|| presets.iter().find(alias));
        Ok(found.cloned().ok_or(presets))
    }

    pub async fn catalog(&self) -> Result<Catalog, Error> {
        let listed: Value = self.call(Call::Models).await?;
        let models = items(&listed["groups"]).flat_map(|group| {
            items(&group["models"]).filter_map(|model| {
                Some((string(&group["id"])?, string(&model["id"])?, ids(&model["reasoning"]["efforts"])))
            })
        });
        let models = models.collect();
        let _undisturbed = self.selecting.lock().await;
        Ok(Catalog { default: Selection::deserialize(&self.default_model().await?["value"])?, models })
    }

    /// Creates a session under its folder's workspace, where dsh's sidebar shows it.
    pub async fn create_session(&self, cwd: &str, preset: Option<&str>) -> Result<String, Error> {
        let workspace: Value = self.call(Call::CreateWorkspace(json!({"path": cwd}))).await?;
        let mut request = json!({"workspaceId": workspace["workspace"]["workspaceId"]});
        if let Some(preset) = preset {
            request["agentPreset"] = preset.into();
        }
        let created: Value = self.call(Call::CreateSession(request)).await?;
        string(&created["sessionId"]).ok_or_else(|| Error::Unexpected("a new session has no id".into()))
    }

    /// Loads a stored session, and so learns whether another process holds it. Creating it again by its id will not
    /// do: 0.2.1 then quietly makes a new one.
    pub async fn load_session(&self, session_id: &str) -> Result<(), Error> {
        self.tell(Call::Commands { session_id }).await
    }

    pub async fn set_permission_mode(&self, session_id: &str, mode: PermissionMode) -> Result<(), Error> {
        let done: Value = self.call(Call::Command { session_id, line: &format!("/permission {mode}") }).await?;
        if done["result"]["kind"] == "success" {
            return Ok(());
        }
        let message = string(&done["result"]["text"]).unwrap_or_else(|| "this dsh has no /permission command".into());
        Err(Error::Refused { code: "permission".into(), message })
    }

    /// Sets one session's model. dsh also saves the choice as the user's default, so that is put back.
    pub async fn select_model(&self, session_id: &str, selection: &Selection) -> Result<(), Error> {
        let _displacing = self.selecting.lock().await;
        let before = self.default_model().await?;
        let mut request = json!(selection);
        request["sessionId"] = session_id.into();
        self.tell(Call::SelectModel(request)).await?;
        // 0.2.1 saves just after it replies, and no release saves a value that is already there.
        let unchanged = before["user"] == json!(selection);
        for _ in 0..if unchanged { 0 } else { 100 } {
            let after = self.default_model().await?;
            if after["revision"] != before["revision"] || after["user"] != before["user"] {
                let section = Some(&before["user"]).filter(|user| user.is_object()).cloned().unwrap_or(json!({}));
                let request = json!({"ns": DEFAULT_MODEL, "section": section, "expectedRevision": after["revision"]});
                match self.tell(Call::ReplaceSettings(request)).await {
                    // The new value can show a moment before its revision does.
                    Err(Error::Refused { code, .. }) if code.ends_with("conflict") => {}
                    restored => return restored,
                }
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        Ok(())
    }

    async fn default_model(&self) -> Result<Value, Error> {
        let settings: Value = self.call(Call::Settings).await?;
        let namespace = items(&settings["namespaces"]).find(|namespace| namespace["ns"] == DEFAULT_MODEL);
        namespace.cloned().ok_or_else(|| Error::Unexpected("it has no default model setting".into()))
    }

    /// Where dsh gets its DeepSeek API key, in its own word, if it has one. The key itself is never read.
    pub async fn key_source(&self) -> Result<Option<String>, Error> {
        const KEY: &str = "DEEPSEEK_API_KEY";
        let described: Value = self.call(Call::Credentials(json!({"refs": [KEY]}))).await?;
        let key = &described.get("credentials").unwrap_or(&described)[KEY];
        Ok(string(&key["source"]).filter(|_| key["configured"] == true))
    }
}
