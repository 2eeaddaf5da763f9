//! Reads one event of a session's log into changes for the ledger.
//!
//! Live events and history take the same path, and reading an event twice changes nothing.

mod attribution;
mod background;
mod requests;
mod tools;

use serde_json::Value;

use super::{Change, Entry, OpKey, SessionState, TurnKey, loan::Loan, session::Turn};
use crate::model::{
    MessageId, OpId, PermissionMode, Session, SessionId, Time,
    log::{Ending, Event, Kind, Message, Origin},
};

/// What earlier events, of this session and of its relatives, have established.
pub trait Past {
    type Error;

    /// The key that the next new op gets.
    fn next_op_key(&self) -> Result<OpKey, Self::Error>;
    /// The op that a message began, and the session in which it did.
    fn op_of_message(&self, message: &MessageId)
    -> Result<Option<(OpKey, SessionId)>, Self::Error>;
    fn op_with_id(&self, id: &OpId, session: &SessionId) -> Result<Option<OpKey>, Self::Error>;
    /// An imported op that began with this prompt, at about this time.
    fn imported_twin(
        &self,
        session: &SessionId,
        task: &str,
        at: Time,
    ) -> Result<Option<OpKey>, Self::Error>;
    fn has_ended(&self, op: OpKey) -> Result<bool, Self::Error>;
    /// The latest first, each with the time at which its op's first turn began.
    fn loans_of(&self, session: &SessionId) -> Result<Vec<(Loan, Option<Time>)>, Self::Error>;
    fn is_delegated(&self, op: OpKey) -> Result<bool, Self::Error>;
    /// The session whose subagent it is, at any depth, or else itself.
    fn root_of(&self, session: &Session) -> Result<SessionId, Self::Error>;
    fn task_of(&self, op: OpKey) -> Result<String, Self::Error>;
    /// What an earlier reading of this turn decided.
    fn op_of_turn(&self, session: &SessionId, turn: TurnKey) -> Result<Option<OpKey>, Self::Error>;
    /// Of the session's last turn that began by `at`.
    fn op_at(&self, session: &SessionId, at: Time) -> Result<Option<OpKey>, Self::Error>;
    /// The op that a background subagent worked for at `at`.
    fn delegated_op(&self, child: &SessionId, at: Time) -> Result<Option<OpKey>, Self::Error>;
    /// Whether this session, or one that it descends from, has the turn.
    fn lineage_has_turn(&self, session: &SessionId, turn: TurnKey) -> Result<bool, Self::Error>;
    /// Null if they are unknown.
    fn call_arguments(&self, session: &SessionId, key: &str) -> Result<Value, Self::Error>;
    fn state_of(&self, session: &SessionId) -> Result<SessionState, Self::Error>;
}

/// Moves `state` past the event. The changes must be stored before the next event is read.
pub fn read<P: Past>(
    session: &Session,
    state: &mut SessionState,
    event: &Event,
    past: &P,
) -> Result<Vec<Change>, P::Error> {
    let mut reader = Reader {
        session,
        state,
        past,
        now: event.time,
        changes: Vec::new(),
    };
    reader.read(&event.kind)?;
    Ok(reader.changes)
}

struct Reader<'a, P> {
    session: &'a Session,
    state: &'a mut SessionState,
    past: &'a P,
    /// The time of the event being read.
    now: Time,
    changes: Vec<Change>,
}

type Read<P> = Result<(), <P as Past>::Error>;

impl<P: Past> Reader<'_, P> {
    fn read(&mut self, kind: &Kind) -> Read<P> {
        match kind {
            Kind::TurnStarted(number) => self.start_turn(*number)?,
            Kind::TurnEnded(ending) => self.end_turn(ending)?,
            Kind::Queue {
                next_turn,
                start,
                removed,
                inserted,
                claimed,
            } => {
                let queue = match next_turn {
                    true => &mut self.state.next_turn,
                    false => &mut self.state.next_step,
                };
                let end = start.saturating_add(*removed).min(queue.len());
                let left: Vec<_> = queue
                    .splice(end.min(*start)..end, inserted.clone())
                    .collect();
                inserted
                    .iter()
                    .for_each(|message| self.note_queued(message));
                if *claimed && !self.is_inherited() {
                    left.iter().try_for_each(|message| self.message(message))?;
                }
            }
            Kind::ModelChosen(model) => self.state.model = model.clone(),
            Kind::ModeChanged(mode) => self.mode_changed(*mode)?,
            Kind::FolderChanged(folder) => self.state.folder = Some(folder.clone()),
            Kind::Titled(title) => self.changes.push(Change::Titled(title.clone())),
            Kind::Malformed(name) => self.changes.push(Change::Flagged(name.clone())),
            _ if self.is_inherited() => self.read_inherited(kind),
            _ => self.read_own(kind)?,
        }
        Ok(())
    }

    /// A fork shows its past, so search finds it there too. Nothing else of it counts again.
    fn read_inherited(&mut self, kind: &Kind) {
        if let Kind::Message(Message {
            id,
            text,
            origin: Origin::Prompt(_),
        })
        | Kind::Reply { id, text, .. } = kind
        {
            self.index(id, text);
        }
    }

    fn read_own(&mut self, kind: &Kind) -> Read<P> {
        match kind {
            Kind::Message(message) => self.message(message)?,
            Kind::GoalChanged {
                id,
                active,
                resumed,
            } => {
                // Whoever resumes a goal owns its further rounds.
                self.state.goal.take_if(|_| *resumed);
                self.goal_changed(id, *active);
            }
            Kind::JobSettled(job) => self.changes.push(Change::BackgroundEnded(job.clone())),
            Kind::WorkflowStarted { run_id } => self.workflow_started(run_id)?,
            Kind::WorkflowCalled { run_id, subagent } => self.workflow_called(run_id, subagent),
            Kind::WorkflowEnded { run_id } => self.workflow_ended(run_id),
            Kind::RequestStarted => self.start_request()?,
            Kind::StepEnded => self.abandon_request()?,
            Kind::Metered(tokens) => self.record_request(None, Some(*tokens))?,
            Kind::RequestFailed { tokens, refused } => self.request_failed(*tokens, *refused)?,
            Kind::RetryScheduled(retry) => {
                let scheduled = |op| Change::RetryScheduled(op, *retry);
                self.changes.extend(self.state.current_op().map(scheduled));
            }
            Kind::Reply {
                id,
                text,
                model,
                tokens,
            } => self.reply(id, text, model.as_ref(), *tokens)?,
            Kind::SideRequest {
                id,
                purpose,
                model,
                tokens,
            } => self.side_request(id, *purpose, model.as_ref(), *tokens)?,
            Kind::ToolCalled(call) => self.tool_called(call)?,
            Kind::ToolReturned(result) => self.tool_returned(result)?,
            Kind::SubagentNamed { name, session_id } => {
                self.state
                    .subagents
                    .insert(name.clone(), session_id.clone());
            }
            Kind::ApprovalAsked {
                id,
                tool_name,
                call_id,
                reason,
            } => {
                self.approval_asked(id, tool_name.clone(), call_id.clone(), reason.clone())?;
            }
            Kind::ApprovalDecided { id, outcome } => self.approval_decided(id, *outcome),
            _ => {}
        }
        Ok(())
    }

    fn mode_changed(&mut self, mode: PermissionMode) -> Read<P> {
        self.state.mode = Some(mode);
        let Some(parent) = &self.session.parent else {
            return Ok(());
        };
        let loans = match mode {
            PermissionMode::DangerFullAccess => self.past.loans_of(parent)?,
            _ => Vec::new(),
        };
        let inherited = loans
            .iter()
            .find_map(|(loan, begun_at)| loan.inherited_by(self.session, self.now, *begun_at));
        self.changes
            .push(inherited.map_or(Change::InheritedLoanEnded, Change::LoanInherited));
        Ok(())
    }

    fn is_inherited(&self) -> bool {
        self.state.turn.as_ref().is_some_and(|turn| turn.inherited)
    }

    fn start_turn(&mut self, number: i64) -> Read<P> {
        self.abandon_request()?;
        let mut turn = Turn {
            started_at: self.now,
            number,
            ..Turn::default()
        };
        let key = turn.key();
        if let Some(parent) = &self.session.parent {
            turn.inherited = self.past.lineage_has_turn(parent, key)?;
        }
        self.state.turn = Some(turn);
        if self.is_inherited() {
            return Ok(());
        }
        self.changes.push(Change::TurnStarted(key));
        self.attribute_new_turn(key)
    }

    fn end_turn(&mut self, ending: &Ending) -> Read<P> {
        self.abandon_request()?;
        if let Some(turn) = self.state.turn.take().filter(|turn| !turn.inherited) {
            self.changes
                .push(Change::TurnEnded(turn.key(), ending.clone(), turn.op));
        }
        Ok(())
    }

    /// A subagent's conversation is not one that people open.
    fn index(&mut self, message_id: &MessageId, text: &str) {
        if !self.session.is_subagent && !text.trim().is_empty() {
            self.changes
                .push(Change::Said(message_id.clone(), text.to_owned()));
        }
    }

    /// Adds a line to the log of the turn's op.
    fn log(&mut self, key: &str, entry: Entry) -> Read<P> {
        if let Some(op) = self.op()? {
            self.changes.push(Change::Logged {
                op,
                key: key.to_owned(),
                entry,
            });
        }
        Ok(())
    }
}
