//! Tool calls, and the approvals that they ask for.

use rusqlite::params;
use serde_json::{Value, json};

use super::{Json, OpenCall, Reader, Result};
use crate::{dsh::Effect, model::Outcome, text};

const BRIEF_LENGTH: usize = 160;
/// A result can be a whole file, and dsh's log keeps it.
const RESULT_LENGTH: usize = 2000;

impl Reader<'_> {
    pub(super) fn tool_called(
        &mut self,
        call_id: &str,
        name: &str,
        args: &Value,
        about: Option<&str>,
        searches: usize,
    ) -> Result<()> {
        let Some(turn) = &mut self.state.turn else {
            return Ok(());
        };
        // Some providers reuse call ids, so the key is the call's place in the turn.
        turn.calls += 1;
        let key = turn.key(format_args!("call{}", turn.calls));
        turn.open_calls.push(OpenCall {
            call_id: call_id.to_owned(),
            key: key.clone(),
            about: about.map(str::to_owned),
            searches,
        });
        self.entry(
            &key,
            "tool.call",
            json!({"callId": call_id, "name": name, "args": args}),
        )?;
        let sql = "UPDATE entries SET tool_name = ?, brief = ? WHERE session_id = ? AND key = ?";
        self.db
            .run(sql, params![name, brief(args), self.session_id, key])?;
        let addressee = about
            .map(|name| self.subagent_called(name))
            .transpose()?
            .flatten();
        match addressee.filter(|child| self.parent_id.as_ref() != Some(child)) {
            Some(child) if self.delegated_op(&child)?.is_some() => self.delegate(&child),
            _ => Ok(()),
        }
    }

    pub(super) fn tool_returned(
        &mut self,
        call_id: &str,
        failed: bool,
        text: &str,
        effect: Option<&Effect>,
    ) -> Result<()> {
        let Some(turn) = &mut self.state.turn else {
            return Ok(());
        };
        let Some(at) = turn
            .open_calls
            .iter()
            .position(|call| call.call_id == call_id)
        else {
            return Ok(());
        };
        let OpenCall {
            key,
            about,
            searches,
            ..
        } = turn.open_calls.remove(at);
        let op = self.op()?;
        for search in 0..if failed { 0 } else { searches } {
            self.db.record_request(&self.request(
                &format!("{key}:search{search}"),
                None,
                op,
                self.now,
                None,
            ))?;
        }
        match (effect, op) {
            (Some(Effect::SubagentStarted(name)), _) => self
                .subagent_called(name)?
                .map_or(Ok(()), |child| self.delegate(&child))?,
            (Some(Effect::JobStarted(job)), Some(op)) => {
                drop(self.state.jobs.insert(job.clone(), op))
            }
            (Some(Effect::JobOver), _) => {
                self.state.jobs.retain(|job, _| Some(job) != about.as_ref())
            }
            _ => {}
        }
        self.db.run(
            "UPDATE entries SET failed = ? WHERE session_id = ? AND key = ?",
            params![failed, self.session_id, key],
        )?;
        let result =
            json!({"callId": call_id, "failed": failed, "text": text::cut(text, RESULT_LENGTH)});
        self.entry(&format!("{key}:result"), "tool.result", result)
    }

    /// The session that a tool means by an id, or by a path of names from this session or the root.
    fn subagent_called(&self, name: &str) -> Result<Option<String>> {
        let steps: Vec<_> = name.split('/').collect();
        let Some(own) = steps
            .iter()
            .position(|step| self.state.subagents.contains_key(*step))
        else {
            return Ok(Some(name.to_owned()));
        };
        let mut session = self.state.subagents.get(steps[own]).cloned().flatten();
        for step in &steps[own + 1..] {
            let Some(parent) = session else { break };
            session = self.db.reading(&parent)?.subagents.remove(*step).flatten();
        }
        Ok(session)
    }

    /// The log has no event for a question's answer, only the result of the call that asked.
    pub(super) fn question_returned(
        &self,
        call_id: &str,
        unanswered: bool,
        text: &str,
    ) -> Result<()> {
        let questions = "SELECT approval_id FROM approvals WHERE session_id = ? AND outcome IS NULL
                         AND kind = 'question' AND call_id = ? AND requested_at <= ?";
        for id in self
            .db
            .values::<String>(questions, params![self.session_id, call_id, self.now])?
        {
            let outcome = if unanswered {
                Outcome::Cancelled
            } else {
                Outcome::Answered
            };
            self.db
                .resolve_approval(&id, outcome, serde_json::from_str(text).ok(), self.now)?;
        }
        Ok(())
    }

    /// Nobody is told yet: dsh also logs the requests that it refuses by itself.
    pub(super) fn approval_asked(
        &mut self,
        id: &str,
        tool: Option<&str>,
        call_id: Option<&str>,
        reason: Option<&str>,
    ) -> Result<()> {
        let op = self.op()?;
        let mut calls = self
            .state
            .open_calls()
            .iter()
            .filter(|call| Some(call.call_id.as_str()) == call_id);
        let args = match (calls.next(), calls.next()) {
            (Some(call), None) => self.db.call_args(self.session_id, &call.key)?,
            _ => Value::Null,
        };
        self.db
            .run(
                "INSERT OR IGNORE INTO approvals (approval_id, kind, op, session_id, call_id, tool_name, args, reason, requested_at)
                 VALUES (?, 'approval', ?, ?, ?, ?, ?, ?, ?)",
                params![id, op, self.session_id, call_id, tool, Json(args), reason, self.now],
            )
            .map(drop)
    }
}

fn brief(args: &Value) -> String {
    let telling = [
        "command",
        "file_path",
        "path",
        "pattern",
        "query",
        "url",
        "description",
    ];
    match telling.iter().find_map(|name| args[name].as_str()) {
        Some(text) => text::one_line(text, BRIEF_LENGTH),
        None => text::cut(&args.to_string(), BRIEF_LENGTH),
    }
}
