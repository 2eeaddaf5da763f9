//! Ops as the API shows them, with their logs and output.

use rusqlite::{Row, ToSql, params, params_from_iter};
use serde_json::{Value, json};

use super::{
    Db, Result,
    sql::{Json, json_in},
};
use crate::model::{Op, OpList, OpStatus, Summary, Time, ToolCall};

const SELECT: &str =
    "SELECT ops.*, op IS NOT NULL AND sent_at IS NULL AS unsent, permission_mode, timeout_ms,
      EXISTS (SELECT 1 FROM ops AS earlier WHERE earlier.session_id = ops.session_id
              AND (earlier.started_at, earlier.no) < (ops.started_at, ops.no)) AS continued
    FROM ops LEFT JOIN orders ON op = no";

/// A summary that is not the final message shows this much of each end of the output.
const HEAD: usize = 1500;
const TAIL: usize = 600;

#[derive(Default)]
pub struct OpFilter {
    pub status: Option<OpStatus>,
    pub session_id: Option<String>,
    pub caller: Option<String>,
    /// Only ops that come after this one in the list.
    pub after: Option<i64>,
    pub limit: u32,
}

impl Db<'_> {
    pub fn op_number(&self, op_id: &str) -> Result<Option<i64>> {
        self.value(
            "SELECT no FROM ops WHERE op_id = ?1 OR former_id = ?1",
            [op_id],
        )
    }

    pub fn op(&self, no: i64) -> Result<Op> {
        self.sql
            .prepare_cached(&format!("{SELECT} WHERE no = ?"))?
            .query_row([no], |row| self.op_in(row))
    }

    /// Newest first.
    pub fn ops(&self, filter: &OpFilter) -> Result<OpList> {
        fn given<T: ToSql>(value: &Option<T>) -> Option<&dyn ToSql> {
            value.as_ref().map(|value| value as &dyn ToSql)
        }
        let conditions = [
            (" AND status = ?", given(&filter.status)),
            (" AND session_id = ?", given(&filter.session_id)),
            (" AND caller = ?", given(&filter.caller)),
            (
                " AND (started_at, no) < (SELECT started_at, no FROM ops WHERE no = ?)",
                given(&filter.after),
            ),
        ];
        let (clauses, mut arguments): (String, Vec<_>) = conditions
            .into_iter()
            .filter_map(|(sql, it)| Some((sql, it?)))
            .unzip();
        let one_more = filter.limit + 1;
        arguments.push(&one_more);
        let sql = format!("{SELECT} WHERE 1{clauses} ORDER BY started_at DESC, no DESC LIMIT ?");
        let mut ops = self.rows(&sql, params_from_iter(arguments), |row| self.op_in(row))?;
        let has_more = ops.len() > filter.limit as usize;
        ops.truncate(filter.limit as usize);
        Ok(OpList {
            next: ops.last().filter(|_| has_more).map(|op| op.op_id.clone()),
            ops,
        })
    }

    fn op_in(&self, row: &Row) -> Result<Op> {
        let no: i64 = row.get("no")?;
        let (usage, subagent_usage, cost_detail) = self.op_usage(no)?;
        let (status, started_at): (OpStatus, Time) = (row.get("status")?, row.get("started_at")?);
        let calls =
            "SELECT * FROM (SELECT tool_name, brief, failed, time, no FROM entries WHERE op = ? AND type = 'tool.call'
                     ORDER BY time DESC, no DESC LIMIT 100) ORDER BY time, no";
        Ok(Op {
            op_id: row.get("op_id")?,
            session_id: row.get("session_id")?,
            task: row.get("task")?,
            cwd: row.get("cwd")?,
            caller: row.get("caller")?,
            status,
            queued: status == OpStatus::Running && row.get("unsent")?,
            stop_reason: row.get("stop_reason")?,
            error: row.get("error")?,
            started_at,
            duration_ms: row
                .get::<_, Option<Time>>("ended_at")?
                .map(|ended| (ended.0 - started_at.0).max(0)),
            model: row.get("model")?,
            continued: row.get("continued")?,
            permission_mode: row.get("permission_mode")?,
            timeout: row
                .get::<_, Option<f64>>("timeout_ms")?
                .map(|ms| ms / 1000.0),
            summary: json_in(row, "summary")?,
            tool_calls: self.rows(calls, [no], |row| {
                Ok(ToolCall {
                    name: row.get(0)?,
                    brief: row.get(1)?,
                    failed: row.get(2)?,
                })
            })?,
            tool_call_count: self
                .value(
                    "SELECT count(*) FROM entries WHERE op = ? AND type = 'tool.call'",
                    [no],
                )?
                .unwrap_or(0),
            pending_approvals: self.approvals_pending_for(no)?,
            usage,
            subagent_usage,
            cost_detail,
            context_tokens: row.get("context_tokens")?,
        })
    }

    pub fn op_counts(&self) -> Result<Vec<(OpStatus, i64)>> {
        self.rows(
            "SELECT status, count(*) FROM ops GROUP BY status",
            [],
            |row| row.try_into(),
        )
    }

    /// The number and id of each op that has not ended.
    pub fn running_ops(&self) -> Result<Vec<(i64, String)>> {
        self.rows(
            "SELECT no, op_id FROM ops WHERE status = 'running'",
            [],
            |row| row.try_into(),
        )
    }

    /// Whether the op has ended or needs a decision.
    pub fn wants_attention(&self, op: i64) -> Result<bool> {
        Ok(!self.is_running(op)? || !self.approvals_pending_for(op)?.is_empty())
    }

    pub fn is_running(&self, op: i64) -> Result<bool> {
        self.exists(
            "SELECT 1 FROM ops WHERE no = ? AND status = 'running'",
            [op],
        )
    }

    /// The id of the op whose turn a session is in.
    pub fn op_in_turn(&self, session_id: &str) -> Result<Option<String>> {
        self.value(
            "SELECT op_id FROM ops WHERE no = ?",
            [self.reading(session_id)?.current_op()],
        )
    }

    pub(super) fn add_entry(
        &self,
        op: i64,
        session_id: &str,
        key: &str,
        time: Time,
        kind: &str,
        data: &Value,
    ) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO entries (op, session_id, key, time, type, data) VALUES (?, ?, ?, ?, ?, ?)";
        self.run(sql, params![op, session_id, key, time, kind, Json(data)])
            .map(drop)
    }

    /// Null if the arguments nest too deeply to be read back, which is better than showing a part of them.
    pub(super) fn call_args(&self, session_id: &str, key: &str) -> Result<Value> {
        let data = self.value::<String>(
            "SELECT data FROM entries WHERE session_id = ? AND key = ?",
            [session_id, key],
        )?;
        let args = data.and_then(|data| {
            serde_json::from_str::<Value>(&data)
                .ok()?
                .get_mut("args")
                .map(Value::take)
        });
        Ok(args.filter(|args| depth(args) <= 100).unwrap_or_default())
    }

    /// An op's log as JSON Lines, its subagents' entries included.
    pub fn op_log(&self, op: i64) -> Result<String> {
        let lines = self.rows(
            "SELECT time, type, session_id, data FROM entries WHERE op = ? ORDER BY time, no",
            [op],
            |row| {
                let (time, kind, session_id, data): (Time, String, String, String) =
                    row.try_into()?;
                let data = serde_json::from_str::<Value>(&data).unwrap_or_default();
                Ok(
                    json!({"time": time, "type": kind, "sessionId": session_id, "data": data})
                        .to_string()
                        + "\n",
                )
            },
        )?;
        Ok(lines.concat())
    }

    /// All that the op's own session said.
    pub fn op_output(&self, op: i64) -> Result<String> {
        Ok(join_replies(&self.replies(op)?))
    }

    fn replies(&self, op: i64) -> Result<Vec<String>> {
        self.values(
            "SELECT data ->> 'text' FROM entries JOIN ops ON ops.no = op
             WHERE op = ? AND type = 'message' AND entries.session_id = coalesce(ops.session_id, '') ORDER BY time, entries.no",
            [op],
        )
    }

    /// An op has a summary once it has ended. A later turn, as after a background job, renews it.
    pub(super) fn refresh_summary(&self, op: i64) -> Result<()> {
        if self.is_running(op)? {
            return Ok(());
        }
        self.run(
            "UPDATE ops SET summary = ? WHERE no = ?",
            params![Json(summarize(&self.replies(op)?)), op],
        )
        .map(drop)
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

fn join_replies(replies: &[String]) -> String {
    replies
        .iter()
        .filter(|reply| !reply.is_empty())
        .map(String::as_str)
        .collect::<Vec<_>>()
        .join("\n\n")
}

pub(super) fn summarize(replies: &[String]) -> Summary {
    let output = join_replies(replies);
    let full_length = output.encode_utf16().count() as i64;
    let length = output.chars().count();
    let (text, summary_of) = match replies.last() {
        Some(last) if !last.trim().is_empty() => (last.clone(), "final-message"),
        _ if length <= HEAD + TAIL => (output, "full"),
        _ => {
            let head: String = output.chars().take(HEAD).collect();
            let tail: String = output.chars().skip(length - TAIL).collect();
            (
                format!(
                    "{head}\n\n[… {} characters left out …]\n\n{tail}",
                    length - HEAD - TAIL
                ),
                "head-tail",
            )
        }
    };
    Summary {
        text,
        summary_of: summary_of.to_owned(),
        full_length,
    }
}
