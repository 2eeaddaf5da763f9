//! The calls that make a session ready for a task: its folder, preset, permission mode and model.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    call::{Call, Wire},
    client::Client,
    error::Error,
    json::lenient,
};
use crate::model::{DisplacedDefault, OfferedModel, PermissionMode, Selection, SessionId};

const DEFAULT_MODEL_SETTING: &str = "agent-default-model";
/// One preset under its names before and after 0.1.2.
const CODE_PRESET: [&str; 2] = ["code", "ptc"];
/// 0.2.1 saves a chosen model as the default just after it replies.
const SAVE_POLL: Duration = Duration::from_millis(20);
const SAVE_POLLS: u32 = 100;

#[derive(Deserialize)]
struct Named {
    id: String,
}

#[derive(Deserialize)]
struct Presets {
    presets: Vec<Named>,
}

#[derive(Deserialize)]
struct Models {
    groups: Vec<Provider>,
}

#[derive(Deserialize)]
struct Provider {
    id: String,
    models: Vec<ListedModel>,
}

#[derive(Deserialize)]
struct ListedModel {
    id: String,
    #[serde(default, deserialize_with = "lenient")]
    reasoning: Reasoning,
}

#[derive(Default, Deserialize)]
struct Reasoning {
    efforts: Vec<Named>,
}

#[derive(Deserialize)]
struct Settings {
    namespaces: Vec<Setting>,
}

#[derive(Deserialize)]
struct Setting {
    ns: String,
    /// What is in force.
    #[serde(default)]
    value: Value,
    /// The part of that which the user saved.
    #[serde(default)]
    user: Value,
    #[serde(default)]
    revision: Value,
}

#[derive(Deserialize)]
struct CreatedWorkspace {
    workspace: Workspace,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Workspace {
    workspace_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CreatedSession {
    session_id: SessionId,
}

#[derive(Deserialize)]
struct Executed {
    result: CommandResult,
}

#[derive(Deserialize)]
struct CommandResult {
    kind: String,
    #[serde(default)]
    text: String,
}

fn ids(named: Vec<Named>) -> Vec<String> {
    named.into_iter().map(|named| named.id).collect()
}

impl Client {
    async fn describe<T: serde::de::DeserializeOwned>(&self, call: Call) -> Result<T, Error> {
        self.dialect
            .call(call, self.dialect.arguments(json!({})))
            .await
    }

    /// This dsh's name for a preset, or else the names that it has.
    pub async fn preset(&self, wanted: &str) -> Result<Result<String, Vec<String>>, Error> {
        let presets = ids(self.describe::<Presets>(Call::Presets).await?.presets);
        let is_alias =
            |id: &&String| CODE_PRESET.contains(&wanted) && CODE_PRESET.contains(&id.as_str());
        let exact = presets.iter().find(|id| *id == wanted);
        let found = exact.or_else(|| presets.iter().find(is_alias));
        Ok(found.cloned().ok_or(presets))
    }

    pub async fn catalog(&self) -> Result<Vec<OfferedModel>, Error> {
        let mut catalog = Vec::new();
        for provider in self.describe::<Models>(Call::Models).await?.groups {
            catalog.extend(provider.models.into_iter().map(|model| OfferedModel {
                provider: provider.id.clone(),
                model: model.id,
                efforts: ids(model.reasoning.efforts),
            }));
        }
        Ok(catalog)
    }

    /// The user's saved default. Fails as missing if a model could not be chosen for an op, and
    /// the default then put back.
    pub async fn default_model(&self) -> Result<Selection, Error> {
        for call in [Call::SelectModel, Call::ReplaceSettings] {
            self.dialect.spelling(call).await?;
        }
        Ok(Selection::deserialize(
            self.default_model_setting().await?.value,
        )?)
    }

    /// Creates a session under its folder's workspace, where dsh's sidebar shows it.
    pub async fn create_session(
        &self,
        cwd: &str,
        preset: Option<&str>,
    ) -> Result<SessionId, Error> {
        let dialect = &self.dialect;
        let folder = dialect.request(json!({"path": cwd}));
        let mut request = match dialect.call(Call::CreateWorkspace, folder).await {
            Ok(CreatedWorkspace { workspace }) => json!(workspace),
            Err(error) if error.is_outage() => return Err(error),
            // A workspace only groups sessions, so the sidebar shows this one as ungrouped.
            Err(error) => {
                tracing::debug!("going on without a workspace: {error}");
                json!({"cwd": cwd})
            }
        };
        if let Some(preset) = preset {
            request["agentPreset"] = preset.into();
        }
        let request = dialect.request(request);
        let created: CreatedSession = dialect.call(Call::CreateSession, request).await?;
        Ok(created.session_id)
    }

    /// Of the folder's group in dsh's sidebar, which is made if there is none.
    pub async fn workspace_id(&self, folder: &str) -> Result<String, Error> {
        let request = self.dialect.request(json!({"path": folder}));
        let created: CreatedWorkspace = self.dialect.call(Call::CreateWorkspace, request).await?;
        Ok(created.workspace.workspace_id)
    }

    /// dsh refuses a title that another workspace has.
    pub async fn rename_workspace(&self, id: &str, title: &str) -> Result<(), Error> {
        let request = self
            .dialect
            .request(json!({"workspaceId": id, "title": title}));
        self.dialect.tell(Call::RenameWorkspace, request).await
    }

    /// Its sessions stay, ungrouped.
    pub async fn delete_workspace(&self, id: &str) -> Result<(), Error> {
        let request = self.dialect.request(json!({"workspaceId": id}));
        self.dialect.tell(Call::DeleteWorkspace, request).await
    }

    /// A new session with the history up to the `turn/end` at `turn_end_seq`. Before 0.2, dsh also
    /// copies all that follows it up to the next turn.
    pub async fn fork_session(
        &self,
        session_id: &SessionId,
        turn_end_seq: i64,
    ) -> Result<SessionId, Error> {
        let request = json!({"sessionId": session_id, "atSeq": turn_end_seq});
        let request = self.dialect.request(request);
        let created: CreatedSession = self.dialect.call(Call::Fork, request).await?;
        Ok(created.session_id)
    }

    /// Hides a session in dsh's page. No release can delete one.
    pub async fn archive_session(&self, session_id: &SessionId) -> Result<(), Error> {
        let request = self.dialect.request(json!({"sessionId": session_id}));
        self.dialect.tell(Call::Archive, request).await
    }

    /// Loads a stored session, and so learns early whether another process holds it. Creating it
    /// again by its id will not do: 0.2.1 then quietly makes a new one.
    pub async fn load_session(&self, session_id: &SessionId) -> Result<(), Error> {
        let payload = json!({"args": {"agentId": session_id}});
        match self.dialect.tell(Call::Commands, payload).await {
            // Setting its permission mode loads it too.
            Err(error) if error.is_missing() => Ok(()),
            loaded => loaded,
        }
    }

    pub async fn set_permission_mode(
        &self,
        session_id: &SessionId,
        mode: PermissionMode,
    ) -> Result<(), Error> {
        let attachments = match self.dialect.wire {
            Wire::EventsMux => "images",
            Wire::RemoteMux => "submittedAttachments",
        };
        let line = format!("/permission {mode}");
        let payload = json!({"args": {"agentId": session_id, "line": line, attachments: []}});
        let executed: Option<Executed> = self.dialect.call(Call::Command, payload).await?;
        let message = match executed {
            Some(Executed { result }) if result.kind == "success" => return Ok(()),
            Some(Executed { result }) => result.text,
            None => t!("permission-command-missing"),
        };
        Err(Error::Refused {
            code: "permission".into(),
            message,
        })
    }

    /// What choosing a model would displace.
    pub async fn displaced_by(&self, selection: &Selection) -> Result<DisplacedDefault, Error> {
        let saved = self.default_model_setting().await?.user;
        Ok(DisplacedDefault {
            saved,
            displaced_by: json!(selection),
        })
    }

    /// Sets one session's model, and returns once dsh has also saved it as the user's default.
    pub async fn select_model(
        &self,
        session_id: &SessionId,
        selection: &Selection,
    ) -> Result<(), Error> {
        let before = self.default_model_setting().await?;
        let mut request = json!(selection);
        request["sessionId"] = json!(session_id);
        self.dialect
            .tell(Call::SelectModel, self.dialect.request(request))
            .await?;
        // No release saves a value that is already there.
        if before.user == json!(selection) {
            return Ok(());
        }
        for _ in 0..SAVE_POLLS {
            let after = self.default_model_setting().await?;
            if after.revision != before.revision || after.user != before.user {
                break;
            }
            tokio::time::sleep(SAVE_POLL).await;
        }
        Ok(())
    }

    /// Leaves alone a default of another model, which the user has chosen since.
    pub async fn restore_default_model(&self, displaced: &DisplacedDefault) -> Result<(), Error> {
        for _ in 0..SAVE_POLLS {
            let Setting { user, revision, .. } = self.default_model_setting().await?;
            if user == displaced.saved || user["model"] != displaced.displaced_by["model"] {
                break;
            }
            match self.save_default_model(&displaced.saved, &revision).await {
                // The new value can show a moment before its revision does.
                Err(Error::Refused { code, .. }) if code.ends_with("conflict") => {}
                restored => return restored,
            }
            tokio::time::sleep(SAVE_POLL).await;
        }
        Ok(())
    }

    async fn save_default_model(&self, saved: &Value, revision: &Value) -> Result<(), Error> {
        let section = saved.as_object().cloned().unwrap_or_default();
        let arguments =
            json!({"ns": DEFAULT_MODEL_SETTING, "section": section, "expectedRevision": revision});
        self.dialect
            .tell(Call::ReplaceSettings, self.dialect.arguments(arguments))
            .await
    }

    /// What is in force; null if this dsh has no such setting.
    pub(super) async fn setting(&self, name: &str) -> Result<Value, Error> {
        let mut settings = self
            .describe::<Settings>(Call::Settings)
            .await?
            .namespaces
            .into_iter();
        Ok(settings
            .find(|setting| setting.ns == name)
            .map(|setting| setting.value)
            .unwrap_or_default())
    }

    async fn default_model_setting(&self) -> Result<Setting, Error> {
        let mut settings = self
            .describe::<Settings>(Call::Settings)
            .await?
            .namespaces
            .into_iter();
        let setting = settings.find(|setting| setting.ns == DEFAULT_MODEL_SETTING);
        setting.ok_or_else(|| Error::Missing {
            call: Call::SelectModel,
            tried: t!(
                "setting-named",
                default_model_setting = DEFAULT_MODEL_SETTING
            ),
        })
    }
}
