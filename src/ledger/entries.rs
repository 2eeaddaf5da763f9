//! Each op's own log. An entry's data is stored as the API's events route gives it.

use rusqlite::params;
use serde_json::{Value, json};

use super::{
    Result,
    sql::{Json, Sql},
};
use crate::{
    lifecycle::{CallEnding, Entry, OpKey},
    model::{NoticeType, SessionId, Steer, Time, ToolCall},
};

const LATEST_CALLS: u32 = 100;
const LATEST_STEERS: u32 = 100;
const LATEST_FAILURES: u32 = 20;
/// Below what serde_json reads back, with room for the records that arguments are put in.
const MAX_ARGUMENT_DEPTH: usize = 100;

/// Where an entry goes. The session and the key identify it.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub op: OpKey,
    pub session_id: &'a SessionId,
    pub key: &'a str,
    pub time: Time,
}

#[derive(Clone, Copy)]
pub struct Entries<'a>(pub(super) Sql<'a>);

impl Entries<'_> {
    pub fn add(self, place: Place, entry: Entry) -> Result<()> {
        match entry {
            Entry::Prompt(text) => self.insert(place, "prompt", json!({"text": text}), None),
            Entry::Steer { text, by } => {
                self.insert(place, "steer", json!({"text": text, "by": by}), None)
            }
            Entry::Message(text) => self.insert(place, "message", json!({"text": text}), None),
            Entry::ToolCall {
                call_id,
                name,
                args,
                brief,
            } => {
                let data = json!({"callId": call_id, "name": name, "args": args});
                self.insert(place, "tool.call", data, Some((name, brief)))
            }
            Entry::ToolResult {
                call_id,
                ending,
                text,
            } => {
                let data = json!({"callId": call_id, "failed": ending.failed,
                    "exitCode": ending.exit_code, "notRun": ending.not_run, "text": text});
                self.insert(place, "tool.result", data, None)
            }
        }
    }

    pub fn add_notice(self, place: Place, kind: NoticeType, data: Value) -> Result<()> {
        self.insert(place, super::stored::Word::stored(&kind), data, None)
    }

    fn insert(
        self,
        place: Place,
        kind: &str,
        data: Value,
        call: Option<(String, String)>,
    ) -> Result<()> {
        let Place {
            op,
            session_id,
            key,
            time,
        } = place;
        let (tool_name, brief) = call.unzip();
        self.0.run(
            "INSERT OR IGNORE INTO entries (op, session_id, key, time, type, tool_name, brief, data)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            params![op, session_id, key, time, kind, tool_name, brief, Json(data)],
        )
    }

    pub fn end_call(self, session_id: &SessionId, key: &str, ending: CallEnding) -> Result<()> {
        self.0.run(
            "UPDATE entries SET failed = ?, exit_code = ?, not_run = ?
             WHERE session_id = ? AND key = ?",
            params![
                ending.failed,
                ending.exit_code,
                ending.not_run,
                session_id,
                key
            ],
        )
    }

    /// Null if the arguments nest too deeply to be read back, which beats showing a part of them.
    pub fn call_arguments(self, session_id: &SessionId, key: &str) -> Result<Value> {
        let sql = "SELECT data FROM entries WHERE session_id = ? AND key = ?";
        let data = self.0.value::<String>(sql, params![session_id, key])?;
        let data = data.and_then(|data| serde_json::from_str::<Value>(&data).ok());
        let args = data.and_then(|mut data| data.get_mut("args").map(Value::take));
        Ok(args
            .filter(|args| depth(args) <= MAX_ARGUMENT_DEPTH)
            .unwrap_or_default())
    }

    /// An op's latest tool calls, oldest first, and how many it made in all.
    pub fn tool_calls(self, op: OpKey) -> Result<(Vec<ToolCall>, i64)> {
        let sql = "SELECT count(*) FROM entries WHERE op = ? AND type = 'tool.call'";
        Ok((
            self.latest_calls(op, "1", LATEST_CALLS)?,
            self.0.count(sql, [op])?,
        ))
    }

    pub fn failed_commands(self, op: OpKey) -> Result<Vec<ToolCall>> {
        let is_failed_command =
            "failed AND (exit_code OR not_run OR tool_name IN ('bash', 'pwsh'))";
        self.latest_calls(op, is_failed_command, LATEST_FAILURES)
    }

    fn latest_calls(self, op: OpKey, condition: &str, limit: u32) -> Result<Vec<ToolCall>> {
        let sql = format!(
            "SELECT tool_name, brief, failed, exit_code, not_run FROM entries
             WHERE op = ? AND type = 'tool.call' AND {condition} ORDER BY time DESC, no DESC LIMIT ?"
        );
        let mut calls = self.0.rows(&sql, params![op, limit], |row| {
            let (name, brief, failed, exit_code, not_run) = row.try_into()?;
            Ok(ToolCall {
                name,
                brief,
                failed,
                exit_code,
                not_run,
            })
        })?;
        calls.reverse();
        Ok(calls)
    }

    /// An op's latest steers, oldest first.
    pub fn steers(self, op: OpKey) -> Result<Vec<Steer>> {
        let sql = "SELECT data ->> 'text', data ->> 'by', time FROM entries
                   WHERE op = ? AND type = 'steer' ORDER BY time DESC, no DESC LIMIT ?";
        let mut steers = self.0.rows(sql, params![op, LATEST_STEERS], |row| {
            let (text, by, sent_at) = row.try_into()?;
            Ok(Steer { text, by, sent_at })
        })?;
        steers.reverse();
        Ok(steers)
    }

    pub fn text_of_steer(self, op: OpKey, key: &str) -> Result<Option<String>> {
        let sql = "SELECT data ->> 'text' FROM entries WHERE op = ? AND type = 'steer' AND key = ?";
        self.0.value(sql, params![op, key])
    }

    pub fn remove_steer(self, op: OpKey, key: &str) -> Result<()> {
        let sql = "DELETE FROM entries WHERE op = ? AND type = 'steer' AND key = ?";
        self.0.run(sql, params![op, key])
    }

    /// What the op's own session said, reply by reply.
    pub fn replies(self, op: OpKey) -> Result<Vec<String>> {
        self.0.values(
            "SELECT data ->> 'text' FROM entries JOIN ops ON ops.no = op
             WHERE op = ? AND type = 'message' AND entries.session_id = coalesce(ops.session_id, '')
             ORDER BY time, entries.no",
            [op],
        )
    }

    /// An op's log as JSON Lines, its subagents' entries included.
    pub fn json_lines(self, op: OpKey) -> Result<String> {
        let sql = "SELECT time, type, session_id, data FROM entries WHERE op = ? ORDER BY time, no";
        let lines = self.0.rows(sql, [op], |row| {
            let (time, kind, session_id, data): (Time, String, String, String) = row.try_into()?;
            let data = serde_json::from_str::<Value>(&data).unwrap_or_default();
            let line = json!({"time": time, "type": kind, "sessionId": session_id, "data": data});
            Ok(format!("{line}\n"))
        })?;
        Ok(lines.concat())
    }

    pub fn remove_of_op(self, op: OpKey) -> Result<()> {
        self.0.run("DELETE FROM entries WHERE op = ?", [op])
    }

    pub fn remove_of_session(self, session_id: &SessionId) -> Result<()> {
        self.0
            .run("DELETE FROM entries WHERE session_id = ?", [session_id])
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
