//! Adds to an op that has not ended.

use super::Ops;
use crate::{
    books,
    dsh::Prompt,
    lifecycle::{OpKey, OpState},
    model::{ErrorCode, OpId, Problem, Session, SessionId, secret},
};

impl Ops {
    pub async fn steer(&self, op: OpKey, text: String) -> Result<(), Problem> {
        if text.trim().is_empty() {
            return Err(Problem::new(ErrorCode::BadRequest, t!("text-is-empty")));
        }
        let session_id = self.head(op).await?.session_id.unwrap_or_default();
        // Sending holds it too, so the op is either still queued or has its prompt in dsh.
        let _alone = self.mode_locks.lock(&session_id).await;
        let head = self.head(op).await?;
        match head.state {
            OpState::Queued => {
                let extend = self.ledger.write(move |db| {
                    db.ops()
                        .set_task(op, &format!("{}\n\n{text}", db.ops().task(op)?))
                });
                Ok(extend.await?)
            }
            OpState::Running { .. } => self.tell(op, &head.id, &session_id, &text).await,
            _ => Err(Problem::new(
                ErrorCode::OpEnded,
                t!("op-has-ended-or-is-stopping"),
            )),
        }
    }

    /// It joins the turn under way only if that is the op's own.
    pub(super) async fn tell(
        &self,
        op: OpKey,
        id: &OpId,
        session_id: &SessionId,
        text: &str,
    ) -> Result<(), Problem> {
        let client = self.client()?;
        let session = Session::with_id(session_id.clone());
        let unread = self.unread(&session, &client).await?;
        let state = self
            .ledger
            .read(move |db| books::peek(db, &session, &unread))
            .await?;
        let prompt = Prompt {
            text,
            steers: state.current_op() == Some(op),
            ..Prompt::default()
        };
        Ok(client
            .prompt(session_id, &id.steering(&secret::new_id("steer")), prompt)
            .await?)
    }
}
