//! Sessions and requests for a decision, as both wires list and announce them.

use serde::Deserialize;
use serde_json::json;

use super::{
    call::{Call, Wire},
    dialect::Dialect,
    error::Error,
    json::lenient,
};
use crate::model::{CallId, Question, Session, SessionId, log::Subject};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listed {
    session_id: SessionId,
    cwd: Option<String>,
    parent_session_id: Option<SessionId>,
    /// Any other than `subagent`, such as `side`, marks an ordinary session.
    #[serde(default, deserialize_with = "lenient")]
    origin: Option<String>,
    #[serde(default)]
    running: bool,
    #[serde(default, deserialize_with = "lenient")]
    agent_preset: Option<String>,
    /// Where remote.mux has the preset.
    #[serde(default)]
    projections: Option<Projections>,
}

#[derive(Deserialize)]
struct Projections {
    #[serde(default, deserialize_with = "lenient")]
    values: Projected,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Projected {
    agent_preset: Option<String>,
}

impl From<Listed> for Session {
    fn from(listed: Listed) -> Self {
        let is_marked_subagent = listed.origin.as_deref() == Some("subagent");
        let projected_preset = listed.projections.and_then(|all| all.values.agent_preset);
        Session {
            is_subagent: is_marked_subagent && listed.parent_session_id.is_some(),
            id: listed.session_id,
            cwd: listed.cwd,
            parent: listed.parent_session_id,
            running: listed.running,
            preset: listed.agent_preset.or(projected_preset),
        }
    }
}

/// Every session, stored or loaded, newest first.
pub async fn sessions(dialect: &Dialect) -> Result<Vec<Session>, Error> {
    #[derive(Deserialize)]
    struct List {
        items: Vec<Listed>,
    }
    let payload = match dialect.wire {
        Wire::EventsMux => json!({}),
        Wire::RemoteMux => json!({"args": {"_request": {}}}),
    };
    let list: List = dialect.call(Call::Sessions, payload).await?;
    Ok(list.items.into_iter().map(Session::from).collect())
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Archive {
    pub archived_session_ids: Vec<SessionId>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalRequest {
    call_id: Option<CallId>,
}

#[derive(Deserialize)]
pub struct QuestionRequest {
    questions: Vec<Question>,
}

impl From<ApprovalRequest> for Subject {
    fn from(request: ApprovalRequest) -> Self {
        Subject::Approval {
            call_id: request.call_id,
        }
    }
}

impl From<QuestionRequest> for Subject {
    fn from(request: QuestionRequest) -> Self {
        Subject::Questions(request.questions)
    }
}
