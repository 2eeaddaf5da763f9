//! Tool calls, and the approvals that they ask for.

use serde_json::Value;

use super::{Past, Read, Reader};
use crate::{
    lifecycle::{CallEnding, Change, Entry, LoggedApproval, OpenCall},
    model::{
        ApprovalId, CallId, Outcome, Purpose, SessionId,
        log::{Effect, Exit, Intent, ToolCall, ToolResult},
    },
    text,
};

const BRIEF_LENGTH: usize = 160;
/// A result can be a whole file, and dsh's log keeps it.
const RESULT_LENGTH: usize = 2000;
/// The arguments that best say what a call does, in order.
const TELLING_ARGUMENTS: [&str; 8] = [
    "command",
    "file_path",
    "path",
    "pattern",
    "query",
    "url",
    "description",
    "title",
];

impl<P: Past> Reader<'_, P> {
    pub(super) fn tool_called(&mut self, call: &ToolCall) -> Read<P> {
        let Some(turn) = &mut self.state.turn else {
            return Ok(());
        };
        let ToolCall {
            call_id,
            name,
            args,
            addressee,
            job,
            searches,
            purpose,
        } = call.clone();
        // Some providers reuse call ids, so the key is the call's place in the turn.
        turn.calls += 1;
        let key = turn.key_for(format_args!("call{}", turn.calls));
        turn.open_calls.push(OpenCall {
            call_id: call_id.clone(),
            key: key.clone(),
            job,
            searches,
            purpose,
            unallowed: None,
        });
        self.log(
            &key,
            Entry::ToolCall {
                call_id,
                name,
                brief: brief(&args),
                args,
            },
        )?;

        if let Some(addressee) = addressee
            && let Some(child) = self.subagent_called(&addressee)?
            && self.session.parent.as_ref() != Some(&child)
            && self.past.delegated_op(&child, self.now)?.is_some()
        {
            self.delegate(child)?;
        }
        Ok(())
    }

    pub(super) fn tool_returned(&mut self, result: &ToolResult) -> Read<P> {
        let ToolResult {
            call_id,
            failed,
            declined,
            text,
            effect,
            ..
        } = result;
        if let Some(call) = self.close_call(call_id) {
            let billed_searches = if *failed { 0 } else { call.searches };
            for search in 0..billed_searches {
                let slot = format!("{}:search{search}", call.key);
                let request = self.request(slot, Purpose::Search, None)?;
                self.changes.push(Change::Requested(request));
            }
            if let Some(effect) = effect {
                self.note_effect(effect, &call)?;
            }
            let ending = ending_of(&call, result);
            let entry = Entry::ToolResult {
                call_id: call_id.clone(),
                ending,
                text: text::cut(text, RESULT_LENGTH),
            };
            self.log(&format!("{}:result", call.key), entry)?;
            self.changes.push(Change::CallReturned {
                key: call.key,
                ending,
            });
        }
        let outcome = if *failed && !declined {
            Outcome::Cancelled
        } else {
            Outcome::Answered
        };
        self.changes.push(Change::QuestionReturned {
            call_id: call_id.clone(),
            outcome,
            result: text.clone(),
        });
        Ok(())
    }

    fn close_call(&mut self, call_id: &CallId) -> Option<OpenCall> {
        let open_calls = &mut self.state.turn.as_mut()?.open_calls;
        let position = open_calls
            .iter()
            .position(|call| call.call_id == *call_id)?;
        Some(open_calls.remove(position))
    }

    /// The session that a tool means by an id, or by a path of names. A path starts at this
    /// session's own subagents, or at the root's, and then passes through this session.
    pub(super) fn subagent_called(&self, name: &str) -> Result<Option<SessionId>, P::Error> {
        let steps: Vec<_> = name.split('/').collect();
        let is_own = |step: &&str| self.state.subagents.contains_key(*step);
        let own = match self.session.is_subagent {
            true => steps.iter().rposition(is_own),
            false => steps.iter().position(is_own),
        };
        let Some(own) = own else {
            return Ok(Some(name.into()));
        };
        let mut session = self.state.subagents.get(steps[own]).cloned().flatten();
        for step in &steps[own + 1..] {
            let Some(parent) = session else { break };
            session = self
                .past
                .state_of(&parent)?
                .subagents
                .remove(*step)
                .flatten();
        }
        Ok(session)
    }

    /// Where two open calls share the id, the arguments are unknown rather than guessed.
    pub(super) fn approval_asked(
        &mut self,
        id: &ApprovalId,
        tool_name: Option<String>,
        call_id: Option<CallId>,
        reason: Option<String>,
    ) -> Read<P> {
        let op = self.op()?;
        let open_calls = self.state.open_calls().iter();
        let mut askers = open_calls.filter(|call| Some(&call.call_id) == call_id.as_ref());
        let args = match (askers.next(), askers.next()) {
            (Some(call), None) => self.past.call_arguments(&self.session.id, &call.key)?,
            _ => Value::Null,
        };
        for call in self
            .open_calls()
            .filter(|call| Some(&call.call_id) == call_id.as_ref())
        {
            call.unallowed = Some(id.clone());
        }
        let approval = LoggedApproval {
            id: id.clone(),
            op,
            call_id,
            tool_name,
            args,
            reason,
        };
        self.changes.push(Change::ApprovalLogged(approval));
        Ok(())
    }

    pub(super) fn approval_decided(&mut self, id: &ApprovalId, outcome: Outcome) {
        if outcome == Outcome::AllowedOnce {
            for call in self.open_calls() {
                call.unallowed.take_if(|asked| asked == id);
            }
        }
        self.changes
            .push(Change::ApprovalDecided(id.clone(), outcome));
    }

    fn open_calls(&mut self) -> impl Iterator<Item = &mut OpenCall> {
        self.state
            .turn
            .iter_mut()
            .flat_map(|turn| &mut turn.open_calls)
    }
}

/// dsh calls no command failed that ran, whatever its exit code.
fn ending_of(call: &OpenCall, result: &ToolResult) -> CallEnding {
    let is_command = call.purpose == Intent::Command;
    let exit = result.exit.filter(|_| is_command || call.job.is_some());
    let went_on = matches!(result.effect, Some(Effect::JobStarted(_)));
    let exit_code = match exit {
        Some(Exit::Code(code)) => Some(code),
        None if is_command && !result.failed && !went_on => Some(0),
        _ => None,
    };
    CallEnding {
        failed: result.failed || exit.is_some_and(|exit| exit != Exit::Code(0)),
        exit_code,
        not_run: result.failed && call.unallowed.is_some(),
    }
}

fn brief(args: &Value) -> String {
    let telling = TELLING_ARGUMENTS
        .iter()
        .find_map(|name| args[name].as_str());
    let nested = [&args["meta"]["name"], &args["questions"][0]["question"]];
    match telling.or(nested.into_iter().find_map(Value::as_str)) {
        Some(telling) => text::one_line(telling, BRIEF_LENGTH),
        None => text::cut(&args.to_string(), BRIEF_LENGTH),
    }
}
