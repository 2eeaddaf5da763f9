//! Gives an op's session a further task, on the op's own terms.

use super::Ops;
use crate::{
    ledger::Db,
    lifecycle::{OpHead, OpKey, SessionState, WEB_CALLER},
    model::{ErrorCode, FollowUpRequest, OpRequest, Problem},
};

impl Ops {
    /// Returns the op that has the text. A client that lost the reply to a steer may find the op
    /// ended when it tries again, so a key that has steered the op starts no other.
    pub async fn follow_up(
        &self,
        op: OpKey,
        FollowUpRequest { text, caller }: FollowUpRequest,
        idempotency_key: Option<String>,
    ) -> Result<OpKey, Problem> {
        if text.trim().is_empty() {
            return Err(Problem::new(ErrorCode::BadRequest, t!("steer-text-empty")));
        }
        if let Some(key) = &idempotency_key
            && self.prompter.has_steered(op, key, &text).await?
        {
            return Ok(op);
        }
        let head = self.edges.head(op).await?;
        let no_session = || Problem::new(ErrorCode::Conflict, t!("follow-up-needs-session"));
        let session_id = head.session_id.clone().ok_or_else(no_session)?;
        let look = move |db: Db| Ok((db.sessions().state(&session_id)?, db.ops().details(op)?));
        let (session, details) = self.edges.ledger.read(look).await?;
        let mut request = on_same_terms(&head, text);
        request.permission_mode = Some(head.follow_up_mode(&details, session.mode));
        request.caller = caller.or(request.caller);
        if head.order.is_none() {
            keep_model(&mut request, &session);
        }
        self.intake.accept(request, idempotency_key).await
    }
}

/// It has the op's session, model, limits, check and `PATH`, and none of its grants.
pub(super) fn on_same_terms(op: &OpHead, task: String) -> OpRequest {
    let mut request = OpRequest {
        task,
        session_id: op.session_id.clone(),
        caller: Some(op.caller.clone()).filter(|caller| caller != WEB_CALLER),
        ..OpRequest::default()
    };
    let Some(order) = op.order.clone() else {
        return request;
    };
    if let Some(selection) = order.selection {
        request.provider = Some(selection.provider);
        request.model = Some(selection.model);
        request.reasoning_effort = selection.reasoning_effort;
    }
    request.max_cost = order.max_cost;
    request.timeout = Some(order.timeout.as_secs_f64());
    request.approval_timeout = Some(order.approval_timeout.unwrap_or_default().as_secs_f64());
    request.check_rounds = order.check.as_ref().map(|check| check.rounds);
    // An empty check keeps the project's default away from an op that had none.
    request.check = Some(order.check.map(|check| check.command).unwrap_or_default());
    let path = order.variables.path.map(|path| ("PATH".to_owned(), path));
    request.env.extend(path);
    request
}

fn keep_model(request: &mut OpRequest, session: &SessionState) {
    if let Some(model) = session.model() {
        request.provider = Some(model.provider.clone());
        request.model = Some(model.model.clone());
    }
}
