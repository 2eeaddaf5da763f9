//! Takes in DSHana's history. Where dsh's own log has the same work, the log is the truth and
//! DSHana gives the id.

use std::collections::{HashMap, hash_map};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    ledger::{Db, NewOp, Place, Result},
    lifecycle::{Entry, ImportedState, OpHead, OpKey, OpState, Request, WEB_CALLER, summary},
    model::{
        BrokenRecord, ImportReport, OpId, OpStatus, SessionId, StopReason, Summary, Time, Tokens,
        log::Model,
    },
};

const CALLER: &str = "hana";
/// DSHana stamped an op before it started dsh, which could take a minute, and then sent the prompt.
const BEFORE_PROMPT_MS: i64 = 5 * 60_000;
const CLOCK_SLACK_MS: i64 = 5000;
/// DSHana cuts a task at 500 characters.
const TASK_PREFIX: usize = 200;

/// One snapshot of an op in `ops.jsonl` or `ops.json`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ImportedOp {
    op_id: OpId,
    task: Option<String>,
    cwd: Option<String>,
    session_cwd: Option<String>,
    session_id: Option<SessionId>,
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
        let (mut ops, mut broken) = (Vec::new(), Vec::new());
        let mut positions = HashMap::new();
        for (place, record) in records_in(text) {
            match record.and_then(Self::deserialize) {
                Err(error) => broken.push(BrokenRecord {
                    place,
                    why: error.to_string(),
                }),
                Ok(op) if op.op_id.trim().is_empty() => {
                    broken.push(BrokenRecord {
                        place,
                        why: t!("opid-is-empty"),
                    });
                }
                Ok(op) => match positions.entry(op.op_id.clone()) {
                    hash_map::Entry::Occupied(known) => ops[*known.get()] = op,
                    hash_map::Entry::Vacant(unknown) => {
                        unknown.insert(ops.len());
                        ops.push(op);
                    }
                },
            }
        }
        (ops, broken)
    }

    fn start(&self) -> Time {
        self.started_at
            .or_else(|| self.start_in_id())
            .unwrap_or_default()
    }

    /// An id holds its op's start, in base 36.
    fn start_in_id(&self) -> Option<Time> {
        let start = Time(i64::from_str_radix(self.op_id.split('_').nth(1)?, 36).ok()?);
        (Time(0)..=Time::now()).contains(&start).then_some(start)
    }

    fn state(&self) -> ImportedState {
        let status = self.status.filter(|status| *status != OpStatus::Running);
        ImportedState {
            status: status.unwrap_or(OpStatus::Interrupted),
            stop_reason: StopReason::deserialize(json!(self.stop_reason)).ok(),
            error: self.error.clone().map(Into::into),
            ended_at: self
                .duration_ms
                .map(|ms| Time(self.start().0.saturating_add(ms as i64))),
        }
    }
}

/// Each record of a JSON array or of JSON Lines, with where it stands.
fn records_in(text: &str) -> Vec<(String, serde_json::Result<Value>)> {
    if !text.trim_start().starts_with('[') {
        let lines = (1..)
            .zip(text.lines())
            .filter(|(_, line)| !line.trim().is_empty());
        return lines
            .map(|(number, line)| (t!("line", number), serde_json::from_str(line)))
            .collect();
    }
    match serde_json::from_str::<Vec<Value>>(text) {
        Ok(entries) => (1..)
            .zip(entries)
            .map(|(number, entry)| (t!("entry", number), Ok(entry)))
            .collect(),
        Err(error) => vec![(t!("line", number = error.line()), Err(error))],
    }
}

pub fn import(db: Db, ops: &[ImportedOp]) -> Result<ImportReport> {
    let mut report = ImportReport::default();
    for op in ops {
        if db.ops().find(&op.op_id)?.is_some() {
            report.already_present += 1;
            continue;
        }
        report.imported += 1;
        match logged_twin(db, op)? {
            Some(twin) => db
                .requests()
                .rebook(twin, || db.ops().rename(twin, &op.op_id, CALLER))?,
            None => add(db, op)?,
        }
    }
    Ok(report)
}

/// The op from dsh's log that an imported one is a record of.
fn logged_twin(db: Db, op: &ImportedOp) -> Result<Option<OpKey>> {
    let Some(session_id) = &op.session_id else {
        return Ok(None);
    };
    let Time(start) = op.start();
    let (from, to) = (Time(start - CLOCK_SLACK_MS), Time(start + BEFORE_PROMPT_MS));
    let mut candidates = db.ops().started_between(session_id, from, to)?;
    candidates.retain(|head| head.caller == WEB_CALLER);
    let fits = |logged_task: &str| {
        op.task
            .as_deref()
            .is_none_or(|task| begin_alike(task, logged_task))
    };
    nearest(db, candidates, op.start(), fits)
}

/// The imported op that a prompt in dsh's log belongs to.
pub(super) fn imported_twin(
    db: Db,
    session_id: &SessionId,
    task: &str,
    at: Time,
) -> Result<Option<OpKey>> {
    let window = at.0.saturating_sub(BEFORE_PROMPT_MS)..=at.0.saturating_add(CLOCK_SLACK_MS);
    let mut candidates = db.ops().imported_in(session_id)?;
    candidates.retain(|head| window.contains(&head.started_at.0));
    nearest(db, candidates, at, |imported_task| {
        imported_task.is_empty() || begin_alike(imported_task, task)
    })
}

fn nearest(
    db: Db,
    mut ops: Vec<OpHead>,
    to: Time,
    task_fits: impl Fn(&str) -> bool,
) -> Result<Option<OpKey>> {
    ops.sort_by_key(|op| op.started_at.0.abs_diff(to.0));
    for op in ops {
        if task_fits(&db.ops().task(op.key)?) {
            return Ok(Some(op.key));
        }
    }
    Ok(None)
}

fn begin_alike(one: &str, other: &str) -> bool {
    one.chars()
        .take(TASK_PREFIX)
        .eq(other.chars().take(TASK_PREFIX))
}

fn add(db: Db, imported: &ImportedOp) -> Result<()> {
    let time = imported.start();
    let op = db.ops().insert(NewOp {
        key: None,
        id: &imported.op_id,
        session_id: imported.session_id.as_ref(),
        message_id: None,
        task: imported.task.as_deref().unwrap_or_default(),
        cwd: imported.session_cwd.as_deref().or(imported.cwd.as_deref()),
        caller: CALLER,
        started_at: time,
        state: OpState::Imported(imported.state()),
    })?;
    let summary = imported.summary.clone();
    let output = imported
        .output
        .clone()
        .or(summary.as_ref().map(|summary| summary.text.clone()));
    let summary = summary.unwrap_or_else(|| summary::summarize(output.as_slice()));
    db.ops()
        .update_details(op, |details| details.summary = Some(summary))?;

    let session_id = &imported.session_id.clone().unwrap_or_default();
    let slot = format!("import:{}", imported.op_id);
    if let Some(text) = output {
        db.entries().add(
            Place {
                op,
                session_id,
                key: &slot,
                time,
            },
            Entry::Message(text),
        )?;
    }
    if let Some(usage) = &imported.usage
        && !db.turns().any_in(session_id)?
    {
        // DSHana did not record the model, so this stays unpriced.
        let (model, tokens) = (Model::default(), Some(usage.tokens()));
        let request = Request {
            slot,
            message_id: None,
            op: Some(op),
            by_subagent: false,
            time,
            model,
            tokens,
        };
        db.requests().record(session_id, &request)?;
    }
    Ok(())
}

impl ImportedUsage {
    fn tokens(&self) -> Tokens {
        let count = |tokens: Option<u32>| i64::from(tokens.unwrap_or(0));
        Tokens {
            input: count(self.input_tokens),
            cache_read: count(self.cache_read_tokens),
            cache_write: 0,
            output: count(self.output_tokens),
            reasoning: count(self.reasoning_tokens),
        }
    }
}
