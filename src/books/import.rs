//! Takes in DSHana's history. Where dsh's own log has the same work, the log is the truth and
//! DSHana gives the id.

use std::collections::{HashMap, hash_map};

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, value::RawValue};

use crate::{
    ledger::{Db, NewOp, Place, Result},
    lifecycle::{Entry, ImportedState, OpHead, OpKey, OpState, Request, WEB_CALLER, summary},
    model::{
        BrokenRecord, ErrorCode, ImportReport, OpId, OpStatus, Problem, Purpose, SessionId,
        StopReason, Summary, Time, Tokens, log::Model,
    },
    text::{self, json},
};

const CALLER: &str = "hana";
/// DSHana stamped an op before it started dsh, which could take a minute, and then sent the prompt.
const BEFORE_PROMPT_MS: i64 = 5 * 60_000;
const CLOCK_SLACK_MS: i64 = 5000;
/// DSHana cuts a task at 500 characters.
const TASK_PREFIX: usize = 200;
/// DSHana kept 50. An import is one transaction, for which every other write waits.
const MAX_OPS: usize = 10_000;
/// A crash breaks a line or two. A file with more than this is some other file.
const MAX_BROKEN: usize = 1000;
/// In characters. A parser's reason may quote a whole value.
const MAX_REASON: usize = 200;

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
    /// Reads either format. The last snapshot of an op wins. A file that cannot be DSHana's is
    /// refused as soon as that shows.
    pub fn parse_all(text: &str) -> std::result::Result<(Vec<Self>, Vec<BrokenRecord>), Problem> {
        let mut found = Found::default();
        if !text.trim_start().starts_with('[') {
            let lines = (1..).zip(text.lines());
            for (number, line) in lines.filter(|(_, line)| !line.trim().is_empty()) {
                found.add(Self::parse(line), || t!("import-place-line", number))?;
            }
            return Ok((found.ops, found.broken));
        }
        // Counting the entries takes no memory, and listing them does.
        if serde_json::from_str::<Vec<IgnoredAny>>(text).is_ok_and(|all| all.len() > MAX_OPS) {
            return Err(too_many_ops());
        }
        let entries = serde_json::from_str::<IgnoredAny>(text)
            .and_then(|_| serde_json::from_str::<Vec<&RawValue>>(text));
        match entries {
            Ok(entries) => {
                for (number, entry) in (1..).zip(entries) {
                    found.add(Self::parse(entry.get()), || {
                        t!("import-place-entry", number)
                    })?;
                }
            }
            Err(error) => found.add(Err(error.to_string()), || {
                t!("import-place-line", number = error.line())
            })?,
        }
        Ok((found.ops, found.broken))
    }

    /// The error says why the record is broken.
    fn parse(record: &str) -> std::result::Result<Self, String> {
        if json::has_too_many_values(record) {
            return Err(t!("json-has-too-many-values", max = json::MAX_VALUES));
        }
        let op = serde_json::from_str::<Value>(record)
            .and_then(Self::deserialize)
            .map_err(|error| error.to_string())?;
        if op.op_id.trim().is_empty() {
            return Err(t!("import-op-id-empty"));
        }
        Ok(op)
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
            stop_reason: StopReason::deserialize(serde_json::json!(self.stop_reason)).ok(),
            error: self.error.clone().map(Into::into),
            ended_at: self
                .duration_ms
                .map(|ms| Time(self.start().0.saturating_add(ms as i64))),
        }
    }
}

/// What has been read of a file so far.
#[derive(Default)]
struct Found {
    ops: Vec<ImportedOp>,
    positions: HashMap<OpId, usize>,
    broken: Vec<BrokenRecord>,
}

impl Found {
    fn add(
        &mut self,
        record: std::result::Result<ImportedOp, String>,
        place: impl FnOnce() -> String,
    ) -> std::result::Result<(), Problem> {
        match record {
            Ok(op) => match self.positions.entry(op.op_id.clone()) {
                hash_map::Entry::Occupied(known) => self.ops[*known.get()] = op,
                hash_map::Entry::Vacant(unknown) => {
                    unknown.insert(self.ops.len());
                    self.ops.push(op);
                }
            },
            Err(why) => self.broken.push(BrokenRecord {
                place: place(),
                why: text::cut(&why, MAX_REASON),
            }),
        }
        if self.ops.len() > MAX_OPS {
            return Err(too_many_ops());
        }
        if self.broken.len() > MAX_BROKEN {
            let BrokenRecord { place, why } = &self.broken[0];
            let detail = t!(
                "import-too-many-broken-records",
                max = MAX_BROKEN,
                place,
                why
            );
            return Err(Problem::new(ErrorCode::BadRequest, detail));
        }
        Ok(())
    }
}

fn too_many_ops() -> Problem {
    Problem::new(
        ErrorCode::TooLarge,
        t!("import-too-many-ops", max = MAX_OPS),
    )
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
            purpose: Purpose::Turn,
            turn: None,
            time,
            logged_at: time,
            model,
            tokens,
        };
        super::requests::record_logged(db, session_id, &request)?;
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
