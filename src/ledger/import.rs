//! Takes in DSHana's history. Where dsh's own log has the same work, the log is the truth and DSHana gives the id.

use std::collections::HashMap;

use rusqlite::params;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Db, Result, ops::summarize, requests::Request, sql::Json};
use crate::{
    dsh::Model,
    model::{BrokenRecord, ImportReport, OpStatus, StopReason, Summary, Time},
    tariff::Tokens,
};

/// DSHana stamped an op before it started dsh, which could take a minute, and then sent the prompt.
const BEFORE_PROMPT_MS: i64 = 5 * 60_000;
const CLOCK_SLACK_MS: i64 = 5000;
/// DSHana cuts a task at 500 characters.
const TASK_PREFIX: i64 = 200;

/// One snapshot of an op in `ops.jsonl` or `ops.json`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ImportedOp {
    op_id: String,
    task: Option<String>,
    cwd: Option<String>,
    session_cwd: Option<String>,
    session_id: Option<String>,
    status: Option<OpStatus>,
    stop_reason: Option<String>,
    error: Option<String>,
    started_at: Option<Time>,
    duration_ms: Option<f64>,
    output: Option<String>,
    summary: Option<Summary>,
    usage: Option<ImportedUsage>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ImportedUsage {
    input_tokens: Option<u32>,
    output_tokens: Option<u32>,
    cache_read_tokens: Option<u32>,
    reasoning_tokens: Option<u32>,
}

impl ImportedOp {
    /// Reads either format. The last snapshot of an op wins.
    pub fn parse_all(text: &str) -> (Vec<Self>, Vec<BrokenRecord>) {
        let records: Vec<(String, serde_json::Result<Value>)> =
            if text.trim_start().starts_with('[') {
                match serde_json::from_str::<Vec<Value>>(text) {
                    Ok(entries) => (1..)
                        .zip(entries)
                        .map(|(n, entry)| (format!("entry {n}"), Ok(entry)))
                        .collect(),
                    Err(error) => vec![(format!("line {}", error.line()), Err(error))],
                }
            } else {
                let lines = (1..)
                    .zip(text.lines())
                    .filter(|(_, line)| !line.trim().is_empty());
                lines
                    .map(|(n, line)| (format!("line {n}"), serde_json::from_str(line)))
                    .collect()
            };
        let (mut ops, mut places, mut broken) = (Vec::<Self>::new(), HashMap::new(), Vec::new());
        for (place, record) in records {
            match record.and_then(Self::deserialize) {
                Ok(op) if op.op_id.trim().is_empty() => broken.push(BrokenRecord {
                    place,
                    why: "`opId` is empty".into(),
                }),
                Ok(op) => match *places.entry(op.op_id.clone()).or_insert(ops.len()) {
                    at if at < ops.len() => ops[at] = op,
                    _ => ops.push(op),
                },
                Err(error) => broken.push(BrokenRecord {
                    place,
                    why: error.to_string(),
                }),
            }
        }
        (ops, broken)
    }

    /// An id holds its op's start, in base 36.
    fn start(&self) -> Time {
        let in_id = || {
            i64::from_str_radix(self.op_id.split('_').nth(1)?, 36)
                .ok()
                .filter(|ms| (0..=Time::now().0).contains(ms))
        };
        self.started_at
            .or_else(|| in_id().map(Time))
            .unwrap_or_default()
    }
}

impl Db<'_> {
    pub fn import(&self, ops: &[ImportedOp]) -> Result<ImportReport> {
        let mut report = ImportReport::default();
        for op in ops {
            if self.op_number(&op.op_id)?.is_some() {
                report.already_present += 1;
                continue;
            }
            report.imported += 1;
            match self.logged_twin(op)? {
                Some(twin) => self.rename_op(twin, &op.op_id)?,
                None => self.add_imported(op)?,
            }
        }
        Ok(report)
    }

    fn logged_twin(&self, op: &ImportedOp) -> Result<Option<i64>> {
        self.value(
            "SELECT no FROM ops WHERE session_id = ?1 AND caller = 'web' AND started_at BETWEEN ?2 - ?3 AND ?2 + ?4
             AND (?5 IS NULL OR substr(task, 1, ?6) = substr(?5, 1, ?6)) ORDER BY abs(started_at - ?2) LIMIT 1",
            params![op.session_id, op.start(), CLOCK_SLACK_MS, BEFORE_PROMPT_MS, op.task, TASK_PREFIX],
        )
    }

    fn rename_op(&self, no: i64, op_id: &str) -> Result<()> {
        self.add_to_spend("op = ?1", &no, -1)?;
        self.run(
            "UPDATE ops SET former_id = op_id, op_id = ?, caller = 'hana', imported = 1 WHERE no = ?",
            params![op_id, no],
        )?;
        self.add_to_spend("op = ?1", &no, 1)
    }

    fn add_imported(&self, op: &ImportedOp) -> Result<()> {
        let status = op
            .status
            .filter(|status| *status != OpStatus::Running)
            .unwrap_or(OpStatus::Interrupted);
        let stop_reason = StopReason::deserialize(json!(op.stop_reason)).ok();
        let ended_at = op
            .duration_ms
            .map(|ms| op.start().0.saturating_add(ms as i64));
        let output = op
            .output
            .clone()
            .or_else(|| op.summary.as_ref().map(|summary| summary.text.clone()));
        let summary = op
            .summary
            .clone()
            .unwrap_or_else(|| summarize(output.as_slice()));
        self.run(
            "INSERT INTO ops (op_id, session_id, task, cwd, caller, imported, status, stop_reason, error, started_at, ended_at, summary)
             VALUES (?, ?, coalesce(?, ''), coalesce(?, ?), 'hana', 1, ?, ?, ?, ?, ?, ?)",
            params![op.op_id, op.session_id, op.task, op.session_cwd, op.cwd, status, stop_reason, op.error, op.start(), ended_at, Json(summary)],
        )?;
        let no = self.sql.last_insert_rowid();
        let (session_id, slot) = (
            op.session_id.as_deref().unwrap_or_default(),
            &format!("import:{}", op.op_id),
        );
        if let Some(text) = output {
            self.add_entry(
                no,
                session_id,
                slot,
                op.start(),
                "message",
                &json!({"text": text}),
            )?;
        }
        let Some(usage) = &op.usage else {
            return Ok(());
        };
        if self.exists("SELECT 1 FROM turns WHERE session_id = ?", [session_id])? {
            return Ok(());
        }
        let count = |tokens: Option<u32>| i64::from(tokens.unwrap_or(0));
        let tokens = Tokens {
            input: count(usage.input_tokens),
            cache_read: count(usage.cache_read_tokens),
            cache_write: 0,
            output: count(usage.output_tokens),
            reasoning: count(usage.reasoning_tokens),
        };
        // DSHana did not record the model, so this stays unpriced.
        let (model, time) = (&Model::default(), op.start());
        self.record_request(&Request {
            session_id,
            slot,
            message_id: None,
            op: Some(no),
            by_subagent: false,
            time,
            model,
            tokens: Some(tokens),
        })
    }

    /// Called for each new prompt in a log. From then on the log counts for the session and DSHana's figures do not.
    /// Returns the imported op that the prompt belongs to, if any.
    pub(super) fn adopt_imported_op(
        &self,
        session_id: &str,
        task: &str,
        at: Time,
    ) -> Result<Option<i64>> {
        self.remove_requests(
            "requests.session_id = ?1 AND slot GLOB 'import:*'",
            session_id,
        )?;
        let twin = self.value(
            "SELECT no FROM ops WHERE session_id = ?1 AND imported AND message_id IS NULL AND started_at BETWEEN ?2 - ?4 AND ?2 + ?3
             AND (task = '' OR substr(task, 1, ?6) = substr(?5, 1, ?6)) ORDER BY abs(started_at - ?2) LIMIT 1",
            params![session_id, at, CLOCK_SLACK_MS, BEFORE_PROMPT_MS, task, TASK_PREFIX],
        )?;
        if let Some(op) = twin {
            self.run("DELETE FROM entries WHERE op = ?", [op])?;
            self.run(
                "UPDATE ops SET task = ?, status = 'running' WHERE no = ?",
                params![task, op],
            )?;
        }
        Ok(twin)
    }
}
