//! dsh's sessions and models, in words that are the same on every wire.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::SessionId;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Session {
    pub id: SessionId,
    pub cwd: Option<String>,
    /// The session that this one was forked from, or is a subagent of.
    pub parent: Option<SessionId>,
    pub is_subagent: bool,
    pub running: bool,
    /// Where dsh's list has it.
    pub preset: Option<String>,
}

impl Session {
    /// An ordinary session, of which nothing more is known.
    pub fn with_id(id: SessionId) -> Self {
        Self {
            id,
            ..Self::default()
        }
    }

    pub fn subagent_of(&self) -> Option<&SessionId> {
        self.parent.as_ref().filter(|_| self.is_subagent)
    }
}

/// The model that a session is to use.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Selection {
    pub provider: String,
    pub model: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reasoning_effort: Option<String>,
}

/// One of the models that dsh lists.
pub struct OfferedModel {
    pub provider: String,
    pub model: String,
    pub efforts: Vec<String>,
}

/// dsh saves an op's model as the user's default. This is what it takes to undo that.
#[derive(Clone, Debug)]
pub struct DisplacedDefault {
    /// As dsh's settings had it.
    pub saved: serde_json::Value,
    pub displaced_by: serde_json::Value,
}
