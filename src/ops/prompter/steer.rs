//! Adds to an op that has not ended.

use super::Prompter;
use crate::{
    books::{self, steers},
    ledger::Db,
    lifecycle::{OpKey, OpState},
    model::{ErrorCode, Problem, Steer, secret},
};

impl Prompter {
    pub async fn steer(
        &self,
        op: OpKey,
        steer: Steer,
        idempotency_key: Option<String>,
    ) -> Result<(), Problem> {
        if steer.text.trim().is_empty() {
            return Err(Problem::new(ErrorCode::BadRequest, t!("steer-text-empty")));
        }
        let session_id = self.edges.head(op).await?.session_id.unwrap_or_default();
        // Sending holds it too, so the op is either still queued or has its prompt in dsh.
        let _alone = self.session_locks.lock(&session_id).await;
        if let Some(key) = &idempotency_key
            && self.has_steered(op, key, &steer.text).await?
        {
            return Ok(());
        }
        let head = self.edges.head(op).await?;
        let is_queued = match head.state {
            OpState::Queued => true,
            OpState::Running { .. } => false,
            _ => return Err(Problem::new(ErrorCode::OpEnded, t!("steer-op-ended"))),
        };
        let id = idempotency_key.unwrap_or_else(|| secret::new_id("steer"));
        let (op_id, text, stored_id) = (head.id.clone(), steer.text.clone(), id.clone());
        // It is stored first, so that it is sent at most once.
        let store = move |db: Db| {
            if is_queued {
                books::rounds::add_to_prompt(db, op, steer.text.clone())?;
            }
            steers::record(db, &head, &stored_id, steer)
        };
        self.edges.ledger.write(store).await?;
        if is_queued {
            return Ok(());
        }
        let told = self.edges.tell(op, &op_id, &session_id, &text).await;
        if told.is_err() {
            let withdraw = move |db: Db| steers::withdraw(db, op, &id);
            self.edges.ledger.write(withdraw).await?;
        }
        told
    }

    /// Whether the op has been steered under this key. A key that was used otherwise is refused.
    pub async fn has_steered(&self, op: OpKey, key: &str, text: &str) -> Result<bool, Problem> {
        let key = key.to_owned();
        let look = move |db: Db| steers::text_of(db, op, &key);
        match self.edges.ledger.read(look).await? {
            Some(earlier) if earlier != text => Err(Problem::new(
                ErrorCode::IdempotencyKeyReused,
                t!("idempotency-key-reused"),
            )),
            earlier => Ok(earlier.is_some()),
        }
    }
}
