//! Adds to an op that has not ended.

use super::Prompter;
use crate::{
    books,
    ledger::Db,
    lifecycle::{OpKey, OpState},
    model::{ErrorCode, Problem},
};

impl Prompter {
    pub async fn steer(&self, op: OpKey, text: String) -> Result<(), Problem> {
        if text.trim().is_empty() {
            return Err(Problem::new(ErrorCode::BadRequest, t!("steer-text-empty")));
        }
        let session_id = self.edges.head(op).await?.session_id.unwrap_or_default();
        // Sending holds it too, so the op is either still queued or has its prompt in dsh.
        let _alone = self.session_locks.lock(&session_id).await;
        let head = self.edges.head(op).await?;
        match head.state {
            OpState::Queued => {
                let extend = move |db: Db| books::rounds::add_to_prompt(db, op, text);
                Ok(self.edges.ledger.write(extend).await?)
            }
            OpState::Running { .. } => self.edges.tell(op, &head.id, &session_id, &text).await,
            _ => Err(Problem::new(ErrorCode::OpEnded, t!("steer-op-ended"))),
        }
    }
}
