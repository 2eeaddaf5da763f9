//! Reads a session's log into the ledger.
//!
//! Live events and history take the same path, and every row has a key that survives a fork or an upgrade of dsh,
//! so reading an event twice changes nothing.

mod attribution;
mod tools;

use std::collections::BTreeMap;

use rusqlite::params;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Db, Result,
    requests::Request,
    sql::{Json, json_in},
};
use crate::{
    dsh::{Ending, Event, Kind, Message, Model, Origin},
    model::Time,
    tariff::Tokens,
};

/// All that the reader remembers between events. It is stored with the mark, in the same transaction.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Reading {
    turn: Option<Turn>,
    model: Model,
    /// dsh's two queues. A prompt whose turn fails at once is logged only here.
    pub next_turn: Vec<Message>,
    pub next_step: Vec<Message>,
    last_op: Option<i64>,
    /// Background jobs that are still running, and the op that started each.
    pub jobs: BTreeMap<String, i64>,
    /// The active goal, and the op that pursues it.
    goal: Option<(String, i64)>,
    /// The session of each subagent that has a name.
    subagents: BTreeMap<String, Option<String>>,
    /// Where the session has moved to.
    pub folder: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Turn {
    started_at: Time,
    number: i64,
    /// Copied from the session that this one was forked from, which has already counted it.
    inherited: bool,
    op: Option<i64>,
    /// The op can no longer change: a further prompt in this turn only steers it.
    op_is_final: bool,
    requests: u32,
    open_request: Option<Time>,
    calls: u32,
    open_calls: Vec<OpenCall>,
}

/// A tool call that has not returned.
#[derive(Serialize, Deserialize)]
pub(super) struct OpenCall {
    pub call_id: String,
    /// Of the call's entry.
    pub key: String,
    about: Option<String>,
    /// Web searches that no logged request accounts for.
    #[serde(default)]
    searches: usize,
}

impl Turn {
    fn key(&self, part: impl std::fmt::Display) -> String {
        format!("{}:{}:{part}", self.started_at.0, self.number)
    }
}

impl Reading {
    pub fn open_calls(&self) -> &[OpenCall] {
        self.turn.as_ref().map_or(&[], |turn| &turn.open_calls)
    }

    pub fn current_op(&self) -> Option<i64> {
        self.turn.as_ref()?.op
    }
}

struct Reader<'a> {
    db: &'a Db<'a>,
    session_id: &'a str,
    session_no: i64,
    parent_id: Option<String>,
    is_subagent: bool,
    cwd: Option<String>,
    state: Reading,
    /// The time of the event being read.
    now: Time,
}

impl Db<'_> {
    /// Reads `events`, which follow the session's mark or, with `from_start`, begin its log.
    pub fn read_log(&self, session_id: &str, events: &[Event], from_start: bool) -> Result<()> {
        let Some(last) = events.last() else {
            return Ok(());
        };
        let reader = self.row(
            "SELECT * FROM sessions WHERE session_id = ?",
            [session_id],
            |row| {
                Ok(Reader {
                    db: self,
                    session_id,
                    session_no: row.get("no")?,
                    parent_id: row.get("parent_id")?,
                    is_subagent: row.get("is_subagent")?,
                    cwd: row.get("cwd")?,
                    state: json_in(row, "reading")?
                        .filter(|_| !from_start)
                        .unwrap_or_default(),
                    now: last.time,
                })
            },
        )?;
        let Some(mut reader) = reader else {
            return Ok(());
        };
        for event in events {
            reader.now = event.time;
            reader.read(&event.kind)?;
        }
        let sql = "UPDATE sessions SET mark_seq = ?, mark_time = ?, reading = ? WHERE no = ?";
        self.run(
            sql,
            params![last.seq, last.time, Json(&reader.state), reader.session_no],
        )
        .map(drop)
    }

    pub(super) fn reading(&self, session_id: &str) -> Result<Reading> {
        let state = self.value::<Json<Reading>>(
            "SELECT reading FROM sessions WHERE session_id = ?",
            [session_id],
        )?;
        Ok(state.map(|state| state.0).unwrap_or_default())
    }
}

impl Reader<'_> {
    fn read(&mut self, kind: &Kind) -> Result<()> {
        let inherited = self.state.turn.as_ref().is_some_and(|turn| turn.inherited);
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
                let queue = if *next_turn {
                    &mut self.state.next_turn
                } else {
                    &mut self.state.next_step
                };
                let range =
                    (*start).min(queue.len())..start.saturating_add(*removed).min(queue.len());
                let left: Vec<_> = queue.splice(range, inserted.iter().cloned()).collect();
                left.iter()
                    .filter(|_| *claimed && !inherited)
                    .try_for_each(|message| self.message(message))?;
            }
            Kind::ModelChosen(model) => self.state.model = model.clone(),
            Kind::Titled(title) => self.db.set_title(self.session_no, title)?,
            Kind::Malformed(name) => {
                if self.db.run(
                    "INSERT OR IGNORE INTO flagged VALUES (?, ?, ?)",
                    params![self.session_id, self.now, name],
                )? {
                    tracing::warn!(
                        session = self.session_id,
                        "skipped a malformed event: {}",
                        crate::text::visible(name)
                    );
                }
            }
            Kind::FolderChanged(folder) => self.state.folder = Some(folder.clone()),
            Kind::Text(_) | Kind::Unknown(_) | Kind::Other => {}
            // A fork shows its past, so search finds it there too.
            Kind::Message(Message {
                id,
                text,
                origin: Origin::Prompt(_),
            })
            | Kind::Reply { id, text, .. }
                if inherited =>
            {
                self.index(id, text)?
            }
            _ if inherited => {}
            Kind::Message(message) => self.message(message)?,
            Kind::GoalChanged { id, active } => self.goal_changed(id, *active)?,
            Kind::RequestStarted => {
                self.abandon_request()?;
                self.open_request();
            }
            Kind::StepEnded => self.abandon_request()?,
            Kind::Metered(tokens) => self.record_step(None, Some(*tokens))?,
            Kind::RequestFailed { tokens, refused } => {
                if tokens.is_some() || !refused {
                    self.record_step(None, *tokens)?;
                }
                self.close_request();
            }
            Kind::Reply {
                id,
                text,
                model,
                tokens,
            } => self.reply(id, text, model.as_ref(), *tokens)?,
            Kind::SideRequest { id, model, tokens } => {
                let op = self.op()?;
                for call in self
                    .state
                    .turn
                    .iter_mut()
                    .flat_map(|turn| &mut turn.open_calls)
                {
                    call.searches = 0;
                }
                let model = model.as_ref().unwrap_or(&self.state.model);
                self.db.record_request(&Request {
                    model,
                    ..self.request(id, Some(id), op, self.now, *tokens)
                })?;
            }
            Kind::ToolCalled {
                call_id,
                name,
                args,
                about,
                searches,
            } => self.tool_called(call_id, name, args, about.as_deref(), *searches)?,
            Kind::SubagentNamed { name, session_id } => {
                self.state
                    .subagents
                    .insert(name.clone(), session_id.clone());
            }
            Kind::ToolReturned {
                call_id,
                failed,
                declined,
                text,
                effect,
            } => {
                self.tool_returned(call_id, *failed, text, effect.as_ref())?;
                self.question_returned(call_id, *failed && !declined, text)?;
            }
            Kind::ApprovalAsked {
                id,
                tool_name,
                call_id,
                reason,
            } => {
                self.approval_asked(
                    id,
                    tool_name.as_deref(),
                    call_id.as_deref(),
                    reason.as_deref(),
                )?;
            }
            Kind::ApprovalDecided { id, outcome } => {
                self.db.resolve_approval(id, *outcome, None, self.now)?
            }
        }
        Ok(())
    }

    fn start_turn(&mut self, number: i64) -> Result<()> {
        self.abandon_request()?;
        let mut turn = Turn {
            started_at: self.now,
            number,
            ..Turn::default()
        };
        turn.inherited = self.parent_id.is_some()
            && self.db.exists(
                "WITH RECURSIVE line(id) AS (VALUES (?1) UNION SELECT parent_id FROM sessions JOIN line ON session_id = id)
                 SELECT 1 FROM line JOIN turns ON session_id = id AND started_at = ?2 AND number = ?3",
                params![self.parent_id, self.now, number],
            )?;
        let inherited = turn.inherited;
        self.state.turn = Some(turn);
        if inherited {
            return Ok(());
        }
        // A dsh that was killed may have lost the end of the turn before.
        self.db.interrupt_turns(self.session_id, self.now)?;
        let place = params![self.session_id, self.now, number];
        self.db.run(
            "INSERT OR IGNORE INTO turns (session_id, started_at, number) VALUES (?, ?, ?)",
            place,
        )?;
        let known = self.db.value(
            "SELECT op FROM turns WHERE session_id = ? AND started_at = ? AND number = ?",
            place,
        )?;
        self.begin_attribution(known)
    }

    fn end_turn(&mut self, ending: &Ending) -> Result<()> {
        if self.state.turn.as_ref().is_none_or(|turn| turn.inherited) {
            self.state.turn = None;
            return Ok(());
        }
        self.abandon_request()?;
        let op = self.state.current_op();
        if let Some(turn) = self.state.turn.take() {
            self.db.run(
                "UPDATE turns SET ended_at = ?, ending = ? WHERE session_id = ? AND started_at = ? AND number = ?",
                params![self.now, Json(ending), self.session_id, turn.started_at, turn.number],
            )?;
            // The end that dsh writes after a crash is dated at the last event that it kept, which can be before
            // what we heard it ask.
            let next_turn =
                "SELECT min(started_at) FROM turns WHERE session_id = ? AND started_at > ?";
            let next_turn = self
                .db
                .value(next_turn, params![self.session_id, turn.started_at])?;
            self.db
                .cancel_approvals(self.session_id, next_turn.unwrap_or(Time(i64::MAX)))?;
        }
        op.map_or(Ok(()), |op| self.db.refresh_summary(op))
    }

    fn reply(
        &mut self,
        id: &str,
        text: &str,
        model: Option<&Model>,
        tokens: Option<Tokens>,
    ) -> Result<()> {
        if let Some(model) = model {
            self.state.model = model.clone();
        }
        self.record_step(Some(id), tokens)?;
        self.close_request();
        self.entry(id, "message", json!({"text": text}))?;
        if self.is_subagent {
            return Ok(());
        }
        let context = tokens.map(|it| it.input + it.cache_read + it.cache_write + it.output);
        let sql =
            "UPDATE ops SET model = ?, context_tokens = coalesce(?, context_tokens) WHERE no = ?";
        self.db.run(
            sql,
            params![self.state.model.model, context, self.state.current_op()],
        )?;
        self.index(id, text)
    }

    /// A subagent's conversation is not one that people open.
    fn index(&self, message_id: &str, text: &str) -> Result<()> {
        if self.is_subagent {
            Ok(())
        } else {
            self.db
                .index_message(self.session_no, message_id, text, self.now)
        }
    }

    fn open_request(&mut self) {
        if let Some(turn) = self
            .state
            .turn
            .as_mut()
            .filter(|turn| turn.open_request.is_none())
        {
            turn.requests += 1;
            turn.open_request = Some(self.now);
        }
    }

    fn close_request(&mut self) {
        if let Some(turn) = &mut self.state.turn {
            turn.open_request = None;
            turn.op_is_final = true;
        }
    }

    /// Counts a request that was begun and never heard of again.
    fn abandon_request(&mut self) -> Result<()> {
        if self
            .state
            .turn
            .as_ref()
            .is_some_and(|turn| turn.open_request.is_some())
        {
            self.record_step(None, None)?;
            self.close_request();
        }
        Ok(())
    }

    /// Records the turn's request under way. A retry is the same step but another request, so they are counted here.
    fn record_step(&mut self, message_id: Option<&str>, tokens: Option<Tokens>) -> Result<()> {
        self.open_request();
        let op = self.op()?;
        let (slot, began) = match (&self.state.turn, message_id) {
            (Some(turn), _) => (
                turn.key(turn.requests),
                turn.open_request.unwrap_or(self.now),
            ),
            (None, Some(id)) => (id.to_owned(), self.now),
            (None, None) => return Ok(()),
        };
        self.db
            .record_request(&self.request(&slot, message_id, op, began, tokens))
    }

    fn request<'r>(
        &'r self,
        slot: &'r str,
        message_id: Option<&'r str>,
        op: Option<i64>,
        time: Time,
        tokens: Option<Tokens>,
    ) -> Request<'r> {
        let (session_id, by_subagent, model) =
            (self.session_id, self.is_subagent, &self.state.model);
        Request {
            session_id,
            slot,
            message_id,
            op,
            by_subagent,
            time,
            model,
            tokens,
        }
    }

    /// Adds a line to the log of the turn's op.
    fn entry(&mut self, key: &str, kind: &str, data: Value) -> Result<()> {
        self.op()?.map_or(Ok(()), |op| {
            self.db
                .add_entry(op, self.session_id, key, self.now, kind, &data)
        })
    }
}
