//! Answers the reader's questions from the ledger.

use rusqlite::OptionalExtension;
use serde_json::Value;

use super::import;
use crate::{
    ledger::{Db, Result},
    lifecycle::{OpKey, SessionState, TurnKey, loan::Loan, reader::Past},
    model::{MessageId, OpId, Session, SessionId, Time},
};

impl Past for Db<'_> {
    type Error = rusqlite::Error;

    fn next_op_key(&self) -> Result<OpKey> {
        self.ops().next_key()
    }

    fn op_of_message(&self, message: &MessageId) -> Result<Option<(OpKey, SessionId)>> {
        self.ops().begun_by(message)
    }

    fn op_with_id(&self, id: &OpId, session: &SessionId) -> Result<Option<OpKey>> {
        let Some(op) = self.ops().find(id)? else {
            return Ok(None);
        };
        Ok((self.ops().head(op)?.session_id.as_ref() == Some(session)).then_some(op))
    }

    fn imported_twin(&self, session: &SessionId, task: &str, at: Time) -> Result<Option<OpKey>> {
        import::imported_twin(*self, session, task, at)
    }

    fn has_ended(&self, op: OpKey) -> Result<bool> {
        Ok(self
            .ops()
            .head(op)
            .optional()?
            .is_some_and(|head| head.state.has_ended()))
    }

    fn loans_of(&self, session: &SessionId) -> Result<Vec<(Loan, Option<Time>)>> {
        let with_beginning = |loan: Loan| {
            let turns = loan.op.map(|op| self.turns().of(op, session)).transpose()?;
            let begun_at = turns.and_then(|turns| Some(turns.first()?.started_at));
            Ok((loan, begun_at))
        };
        self.loans()
            .of(session)?
            .into_iter()
            .map(with_beginning)
            .collect()
    }

    fn is_delegated(&self, op: OpKey) -> Result<bool> {
        let head = self.ops().head(op).optional()?;
        Ok(head.is_some_and(|head| head.order.is_some()))
    }

    fn root_of(&self, session: &Session) -> Result<SessionId> {
        let (mut line, mut parent) = (vec![session.id.clone()], session.subagent_of().cloned());
        while let Some(id) = parent.filter(|id| !line.contains(id)) {
            let stored = self.sessions().get(&id)?;
            parent = stored.and_then(|it| it.session.subagent_of().cloned());
            line.push(id);
        }
        Ok(line.pop().unwrap_or_default())
    }

    fn task_of(&self, op: OpKey) -> Result<String> {
        self.ops().task(op)
    }

    fn op_of_turn(&self, session: &SessionId, turn: TurnKey) -> Result<Option<OpKey>> {
        self.turns().op_of(session, turn)
    }

    fn op_at(&self, session: &SessionId, at: Time) -> Result<Option<OpKey>> {
        self.turns().op_at(session, at)
    }

    fn delegated_op(&self, child: &SessionId, at: Time) -> Result<Option<OpKey>> {
        self.turns().delegated_op(child, at)
    }

    fn lineage_has_turn(&self, session: &SessionId, turn: TurnKey) -> Result<bool> {
        self.turns().is_in_lineage(session, turn)
    }

    fn call_arguments(&self, session: &SessionId, key: &str) -> Result<Value> {
        self.entries().call_arguments(session, key)
    }

    fn state_of(&self, session: &SessionId) -> Result<SessionState> {
        self.sessions().state(session)
    }
}
