//! The form that puts an approval or a question to a person, and what they filled in.

use rmcp::model::{ElicitResult, ElicitationAction};
use serde_json::{Map, Value, json};

use crate::{
    cli::approvals,
    model::{Approval, Decision, Question, Verdict},
};

/// The parameters of `elicitation/create`.
pub fn request_for(approval: &Approval) -> Value {
    let message = format!("dsh:\n{}", approval.describe());
    json!({"mode": "form", "message": message, "requestedSchema": schema_for(approval)})
}

fn schema_for(approval: &Approval) -> Value {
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
    let field = |question: &Question| {
        (
            question.id.clone(),
            json!({"type": "string", "title": question.question}),
        )
    };
    let fields: Map<_, _> = questions.iter().map(field).collect();
    json!({"type": "object", "required": fields.keys().collect::<Vec<_>>(), "properties": fields})
}

/// `None` if the person closed the form.
pub fn decision_in(result: ElicitResult, approval: &Approval) -> anyhow::Result<Option<Decision>> {
    let content = result.content.unwrap_or_default();
    Ok(match (result.action, &approval.questions) {
        (ElicitationAction::Accept, Some(questions)) => {
            let answer = |question: &Question| {
                let reply = content[&question.id].as_str().unwrap_or_default();
                approvals::answer_to(question, &[reply])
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
