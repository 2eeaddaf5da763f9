//! Puts a decision to the client's person, where the client can do that.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use rmcp::{
    Peer, RoleServer,
    model::{ElicitResult, ElicitationAction},
};
use serde_json::{Map, Value, json};

use super::{
    super::{approvals, client::Client},
    Call,
};
use crate::model::{Approval, ApprovalId, Decision, Verdict};

/// Each approval that was put to the person, and whether they still have it. A person may take
/// longer than one call lasts.
#[derive(Clone, Default)]
pub struct Person(Arc<Mutex<HashMap<ApprovalId, bool>>>);

impl Person {
    fn asked(&self) -> MutexGuard<'_, HashMap<ApprovalId, bool>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn has(&self, id: &str) -> bool {
        self.asked().get(id) == Some(&true)
    }

    /// Asks once, and returns whether the person has it. If not, it is left to the model.
    pub fn ask(&self, approval: &Approval, call: &Call, client: &Client) -> bool {
        let id = approval.approval_id.clone();
        let can_ask = call
            .client_capabilities()
            .is_some_and(|offered| offered.elicitation.is_some());
        if can_ask && !self.asked().contains_key(&id) {
            self.asked().insert(id.clone(), true);
            let (person, approval, peer, client) = (
                self.clone(),
                approval.clone(),
                call.peer.clone(),
                client.clone(),
            );
            tokio::spawn(async move {
                if let Ok(Some(decision)) = elicit(&peer, &approval).await {
                    // It may have been decided elsewhere meanwhile.
                    let _ = approvals::decide(&client, &approval.approval_id, &decision).await;
                }
                person.asked().insert(approval.approval_id, false);
            });
        }
        self.has(&id)
    }
}

fn form_for(approval: &Approval) -> Value {
    let Some(questions) = &approval.questions else {
        let outcomes = [
            Verdict::Rejected,
            Verdict::AllowedOnce,
            Verdict::AllowedForOp,
        ];
        let fields =
            json!({"outcome": {"type": "string", "enum": outcomes}, "reason": {"type": "string"}});
        return json!({"type": "object", "properties": fields, "required": ["outcome"]});
    };
    let field = |question: &crate::model::Question| {
        (
            question.id.clone(),
            json!({"type": "string", "title": question.question}),
        )
    };
    let fields: Map<_, _> = questions.iter().map(field).collect();
    json!({"type": "object", "required": fields.keys().collect::<Vec<_>>(), "properties": fields})
}

/// `None` if the person closed the form.
async fn elicit(peer: &Peer<RoleServer>, approval: &Approval) -> anyhow::Result<Option<Decision>> {
    let message = format!("dsh:\n{}", approval.describe());
    let request =
        json!({"mode": "form", "message": message, "requestedSchema": form_for(approval)});
    let ElicitResult {
        action, content, ..
    } = peer
        .create_elicitation(serde_json::from_value(request)?)
        .await?;
    let content = content.unwrap_or_default();
    Ok(match (action, &approval.questions) {
        (ElicitationAction::Accept, Some(questions)) => {
            let answer = |question: &crate::model::Question| {
                approvals::answer_to(
                    question,
                    &[content[&question.id].as_str().unwrap_or_default()],
                )
            };
            Some(questions.iter().map(answer).collect::<Vec<_>>().into())
        }
        (ElicitationAction::Accept, None) => {
            let verdict: Verdict = serde_json::from_value(content["outcome"].clone())?;
            let reason = content["reason"]
                .as_str()
                .filter(|_| verdict == Verdict::Rejected);
            Some(Decision {
                reason: reason.map(str::to_owned),
                ..verdict.into()
            })
        }
        (ElicitationAction::Decline, None) => Some(Verdict::Rejected.into()),
        _ => None,
    })
}
