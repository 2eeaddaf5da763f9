//! Decides which op a turn belongs to.

use super::{Past, Read, Reader};
use crate::{
    lifecycle::{Change, Entry, OpKey, TurnKey, WEB_CALLER, WebOp},
    model::{
        MessageId, OpId, SessionId,
        log::{Message, Origin},
        secret,
    },
};

/// Whether a later message in the same turn may still change its op.
#[derive(PartialEq)]
enum Claim {
    Tentative,
    Final,
}

impl<P: Past> Reader<'_, P> {
    /// A subagent's turn belongs to the op that last gave it work. Any other turn waits for its
    /// first message. What an earlier reading decided stands.
    pub(super) fn attribute_new_turn(&mut self, turn: TurnKey) -> Read<P> {
        if let Some(op) = self.past.op_of_turn(&self.session.id, turn)? {
            self.assign(op, Claim::Final);
        } else if let Some(parent) = self.session.subagent_of() {
            // Its first turn begins before its parent has logged starting it.
            let op = match self.past.delegated_op(&self.session.id, self.now)? {
                None => self.past.op_at(parent, self.now)?,
                delegated => delegated,
            };
            self.suggest(op);
        }
        Ok(())
    }

    /// A message is seen twice: as a turn claims it, and as it enters the conversation.
    pub(super) fn message(&mut self, message: &Message) -> Read<P> {
        if self.state.turn.is_none() {
            return Ok(());
        }
        match &message.origin {
            Origin::Injected => Ok(()),
            Origin::Job(job) => {
                let owner = self.state.jobs.remove(job);
                self.changes.push(Change::BackgroundEnded(job.clone()));
                self.suggest(owner);
                Ok(())
            }
            Origin::Agent(sender) => self.agent_message(sender, message),
            _ if self.is_anothers(&message.id)? => {
                self.disown_turn();
                Ok(())
            }
            _ => self.prompt(message),
        }
    }

    /// From its parent, a subagent gets work. From a subagent, a parent gets news, and is woken for
    /// the op that the subagent works for.
    fn agent_message(&mut self, sender: &SessionId, message: &Message) -> Read<P> {
        if self.session.parent.as_ref() != Some(sender) {
            self.changes.push(Change::SubagentHeard(sender.clone()));
            self.suggest(self.past.delegated_op(sender, self.now)?);
        } else if !message.text.is_empty() {
            self.log(&message.id, Entry::Prompt(message.text.clone()))?;
        }
        Ok(())
    }

    /// The first prompt of a turn begins an op, and a further one only steers it.
    fn prompt(&mut self, message: &Message) -> Read<P> {
        let Message { id, text, origin } = message;
        let is_open = self
            .state
            .turn
            .as_ref()
            .is_some_and(|turn| !turn.op_is_final);
        if let Origin::Prompt(Some(sent_as)) = origin
            && sent_as.op() != *sent_as
        {
            // An addition that came just too late for its turn gets a turn of its own.
            self.suggest(self.past.op_with_id(&sent_as.op(), &self.session.id)?);
        } else if is_open && !self.session.is_subagent {
            let op = self.op_begun_by(message)?;
            self.assign(op, Claim::Final);
            if let Origin::Goal(goal) = origin {
                self.goal_changed(goal, true);
            }
        } else if is_open && matches!(origin, Origin::Prompt(Some(_))) {
            // A person has typed it in a subagent's page. Its report to its parent is their op's too.
            let op = self.open_op(id, text, None)?;
            self.assign(op, Claim::Final);
            self.delegate(self.session.id.clone())?;
        } else if self.is_typed_steer(message)? {
            let (text, by) = (text.clone(), WEB_CALLER.to_owned());
            self.log(&format!("steer:{id}"), Entry::Steer { text, by })?;
        }
        match origin {
            Origin::Retry | Origin::Resumption => return Ok(()),
            Origin::Prompt(_) => self.index(id, text),
            _ => {}
        }
        self.log(id, Entry::Prompt(text.clone()))
    }

    /// The prompt that began the turn is seen a second time, and is then no steer.
    fn is_typed_steer(&self, message: &Message) -> Result<bool, P::Error> {
        let is_typed = matches!(message.origin, Origin::Prompt(_)) && !self.session.is_subagent;
        Ok(is_typed && self.past.op_of_message(&message.id)?.is_none())
    }

    fn op_begun_by(&mut self, message: &Message) -> Result<OpKey, P::Error> {
        let Message { id, text, origin } = message;
        // A run that a delegated op has scheduled is that op's child.
        if *origin == Origin::Schedule
            && let Some(op) = self.schedule_came_due(text)
            && self.past.is_delegated(op)?
        {
            let run = self.open_op(id, text, None)?;
            self.changes.push(Change::Scheduled { run, by: op });
            return Ok(run);
        }
        match (origin, &self.state.goal, self.state.last_op) {
            // A goal's rounds are one op. A delegated op does not shed them by ending.
            (Origin::Goal(goal), Some((active, op)), _)
                if goal == active
                    && (!self.past.has_ended(*op)? || self.past.is_delegated(*op)?) =>
            {
                Ok(*op)
            }
            // dsh may try again by itself, which must not take a delegated op out of its limits.
            (Origin::Resumption, _, Some(failed)) if self.past.is_delegated(failed)? => Ok(failed),
            // The op that failed has ended, so its retry is another with the same task.
            (Origin::Retry | Origin::Resumption, _, Some(failed)) => {
                self.open_op(id, &self.past.task_of(failed)?, None)
            }
            (Origin::Prompt(sent_as), ..) => self.open_op(id, text, sent_as.as_ref()),
            _ => self.open_op(id, text, None),
        }
    }

    /// The op that a message starts: one read before, one that we sent, an imported one or a new one.
    fn open_op(
        &mut self,
        message_id: &MessageId,
        task: &str,
        sent_as: Option<&OpId>,
    ) -> Result<OpKey, P::Error> {
        if let Some((op, _)) = self.past.op_of_message(message_id)? {
            return Ok(op);
        }
        let (session_id, message_id, task) =
            (&self.session.id, message_id.clone(), task.to_owned());
        if let Some(op_id) = sent_as
            && let Some(op) = self.past.op_with_id(op_id, session_id)?
        {
            self.changes.push(Change::PromptLogged { op, message_id });
            return Ok(op);
        }
        if let Some(op) = self.past.imported_twin(session_id, &task, self.now)? {
            self.changes.push(Change::OpAdopted {
                op,
                message_id,
                task,
            });
            return Ok(op);
        }
        let key = self.past.next_op_key()?;
        let cwd = self.state.folder.clone().or(self.session.cwd.clone());
        self.changes.push(Change::OpOpened(WebOp {
            key,
            id: op_id_for(&message_id),
            session_id: self.past.root_of(self.session)?,
            message_id,
            task,
            cwd,
            mode: self.state.mode,
        }));
        Ok(key)
    }

    fn is_anothers(&self, message_id: &MessageId) -> Result<bool, P::Error> {
        if self.session.parent.is_none() {
            return Ok(false);
        }
        let owner = self.past.op_of_message(message_id)?;
        let is_this_turns = |op| self.session.is_subagent && self.state.current_op() == Some(op);
        Ok(owner
            .is_some_and(|(op, session_id)| session_id != self.session.id && !is_this_turns(op)))
    }

    /// The turn is inherited after all: from a session that is gone, and through a sibling fork
    /// that has counted it.
    fn disown_turn(&mut self) {
        if let Some(turn) = &mut self.state.turn {
            turn.inherited = true;
            turn.open_request = None;
            self.changes.push(Change::TurnDisowned(turn.key()));
        }
    }

    /// A goal that a turn sets up belongs to that turn's op. One that a command sets up waits for
    /// its first round.
    pub(super) fn goal_changed(&mut self, id: &str, active: bool) {
        let former = self.state.goal.take().filter(|(former, _)| former == id);
        let op = self.state.current_op().or(former.map(|(_, op)| op));
        if active {
            self.state.goal = op.map(|op| (id.to_owned(), op));
        }
    }

    /// The op of the turn under way. A turn that nothing accounts for, such as one that a plugin
    /// starts, continues the op before it.
    pub(super) fn op(&mut self) -> Result<Option<OpKey>, P::Error> {
        let Some(turn) = &self.state.turn else {
            return Ok(None);
        };
        if turn.op.is_none() {
            let op = match self.state.last_op {
                Some(op) => op,
                None => self.open_op(&turn.key_for(&self.session.id).into(), "", None)?,
            };
            self.assign(op, Claim::Tentative);
        }
        Ok(self.state.current_op())
    }

    /// From this turn on, `child` works for this turn's op.
    pub(super) fn delegate(&mut self, child: SessionId) -> Read<P> {
        if let (Some(op), Some(turn)) = (self.op()?, &self.state.turn) {
            self.changes.push(Change::Delegated {
                child,
                since: turn.started_at,
                op,
            });
        }
        Ok(())
    }

    /// Gives the turn to an op, unless a prompt or a request has settled whose it is.
    fn suggest(&mut self, op: Option<OpKey>) {
        let is_open = self
            .state
            .turn
            .as_ref()
            .is_some_and(|turn| !turn.op_is_final);
        if let Some(op) = op.filter(|_| is_open) {
            self.assign(op, Claim::Tentative);
        }
    }

    fn assign(&mut self, op: OpKey, claim: Claim) {
        let Some(turn) = &mut self.state.turn else {
            return;
        };
        turn.op = Some(op);
        turn.op_is_final = claim == Claim::Final;
        self.state.last_op = Some(op);
        self.changes.push(Change::TurnAssigned(turn.key(), op));
    }
}

/// Made from the prompt, so that any reading of a log gives its ops the same ids.
fn op_id_for(message_id: &MessageId) -> OpId {
    let digest = secret::hmac(b"op", message_id);
    let digits: String = digest
        .iter()
        .take(8)
        .map(|byte| format!("{byte:02x}"))
        .collect();
    format!("op_{digits}").into()
}
