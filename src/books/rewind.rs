//! What a rewind needs from the ledger, and what it leaves there.

use std::collections::BTreeSet;

use super::view;
use crate::{
    ledger::{Db, Result},
    lifecycle::{
        OpKey,
        rewind::{self, Span},
    },
    model::{Message, Note, OpId, Session, SessionId},
    text,
};

const BRIEF_CHARS: usize = 80;

/// The ops that a rewind takes back.
pub struct Targets {
    pub span: Span,
    /// Of `span.undone`.
    pub ids: Vec<OpId>,
    /// Those that have a record of changes, the latest first.
    pub recorded: Vec<OpKey>,
    /// Those that have left a job, a workflow or a schedule running.
    pub with_background: Vec<OpKey>,
    /// Ops that stay in the conversation, and of which something has been undone.
    pub undone_earlier: Vec<OpKey>,
    pub notes: Vec<Message>,
}

/// `sessions` are the op's own, and then the forks in which its conversation went on. `None` if the
/// op has had no turn.
pub fn targets(db: Db, op: OpKey, sessions: &[SessionId]) -> Result<Option<Targets>> {
    let mut turns = Vec::new();
    for session_id in sessions {
        turns.extend(db.turns().owners_in(session_id)?);
    }
    turns.sort_by_key(|(turn, _)| turn.started_at);
    let Some(span) = rewind::span(op, &turns) else {
        return Ok(None);
    };
    let (mut ids, mut notes) = (Vec::new(), Vec::new());
    let (mut recorded, mut with_background) = (Vec::new(), Vec::new());
    for &op in &span.undone {
        let id = db.ops().head(op)?.id;
        if let Some(changes) = db.changes().get(op)? {
            recorded.push(op);
            let note = |why: Message| message!("rewind-changes-incomplete", id, why);
            notes.extend(changes.detail.map(note));
        } else if may_have_written(db, op)? {
            notes.push(message!("rewind-changes-unrecorded", id));
        }
        let background = db.background().running_for(op)?;
        if !background.is_empty() {
            with_background.push(op);
        }
        for work in background {
            let brief = text::one_line(&work.brief, BRIEF_CHARS);
            notes.push(message!("rewind-ends-background", id, brief));
        }
        ids.push(id);
    }
    for &op in &span.woken {
        let id = db.ops().head(op)?.id;
        notes.push(message!("rewind-keeps-woken-op", id));
    }
    let mut undone_earlier = Vec::new();
    for op in BTreeSet::from_iter(
        turns
            .iter()
            .map(|(_, op)| *op)
            .filter(|op| !span.undone.contains(op)),
    ) {
        let changes = db.changes().get(op)?.unwrap_or_default();
        if changes
            .files
            .iter()
            .chain(&changes.ignored)
            .any(|file| file.undone)
        {
            undone_earlier.push(op);
        }
    }
    Ok(Some(Targets {
        undone_earlier,
        span,
        ids,
        recorded,
        with_background,
        notes,
    }))
}

fn may_have_written(db: Db, op: OpKey) -> Result<bool> {
    let (_, tool_calls) = db.entries().tool_calls(op)?;
    Ok(tool_calls > 0
        && db
            .ops()
            .head(op)?
            .order
            .is_none_or(|order| order.may_write()))
}

/// An op of these sessions that is queued or at work, if there is one. Its subagents count.
pub fn op_at_work(db: Db, sessions: &[SessionId]) -> Result<Option<OpId>> {
    let mut heads = db.ops().unended()?;
    let in_turn = db.turns().open()?.into_iter().filter_map(|(_, op)| op);
    for op in in_turn.chain(db.changes().closing()?) {
        heads.push(db.ops().head(op)?);
    }
    let is_here = |id: &SessionId| sessions.contains(id);
    let found = heads
        .into_iter()
        .find(|head| head.session_id.as_ref().is_some_and(is_here));
    Ok(found.map(|head| head.id))
}

/// Whether nothing runs for these ops any more.
pub fn are_at_rest(db: Db, ops: &[OpKey]) -> Result<bool> {
    let in_turn: Vec<_> = db.turns().open()?.into_iter().map(|(_, op)| op).collect();
    for &op in ops {
        let has_background = !db.background().running_for(op)?.is_empty();
        if has_background || in_turn.contains(&Some(op)) || !view::is_over(db, op)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Their pages would otherwise invite a follow-up in a conversation that was left.
pub fn mark_rewound(db: Db, ops: &[OpKey]) -> Result<()> {
    let note = Note::Remark(message!("note-op-rewound"));
    for &op in ops {
        db.ops().update_details(op, |details| {
            if !details.notes.contains(&note) {
                details.notes.push(note.clone());
            }
        })?;
    }
    Ok(())
}

/// A fork must be stored with its parent, or the turns that it has copied would count again.
pub fn record(db: Db, session: &Session, cwd: &str, op_id: &OpId, by: &str) -> Result<()> {
    db.sessions().add(session)?;
    db.sessions().set_current(cwd, &session.id)?;
    db.audit().add("rewind", by, op_id)
}
