//! A session as dsh's own page shows it.

use super::{budget, ending, view};
use crate::{
    ledger::{Db, Result, StoredTurn},
    lifecycle::OpHead,
    model::{
        Budgets, ChangedFile, Changes, ChangesOverview, OpOverview, SessionId, SessionOverview,
        Time, TurnOverview,
    },
};

const NAMED_PATHS: usize = 3;

/// The latest `limit` turns that ran at some time from `from` to `to`.
pub struct TurnFilter {
    pub from: Time,
    pub to: Time,
    pub limit: u32,
}

pub fn session(
    db: Db,
    session_id: &SessionId,
    filter: &TurnFilter,
    budgets: Budgets,
    now: Time,
) -> Result<SessionOverview> {
    let TurnFilter { from, to, limit } = *filter;
    let stored = db.turns().in_lineage(session_id, from, to, limit)?;
    let turns = stored.iter().map(|stored| turn(db, session_id, stored));
    Ok(SessionOverview {
        usage: db.usage().of_family(session_id)?,
        budget: budget::report(db, budgets, now)?,
        turns: turns.collect::<Result<_>>()?,
        op_in_turn: view::op_in_turn(db, session_id)?,
        approvals: db.approvals().pending()?,
        stale: false,
    })
}

fn turn(db: Db, shown_in: &SessionId, turn: &StoredTurn) -> Result<TurnOverview> {
    let StoredTurn {
        session_id,
        key,
        op,
    } = turn;
    let head = op.map(|op| db.ops().head(op)).transpose()?;
    let (usage, op) = match head.filter(|head| head.session_id.as_ref() == Some(session_id)) {
        Some(head) => {
            let starts = db.turns().starts_of(head.key, session_id)?;
            let index = starts.partition_point(|start| *start < key.started_at);
            // The first and the last turn are open-ended, so that the shares add up to the op's usage.
            let from = if index == 0 { Time(0) } else { key.started_at };
            let until = starts.get(index + 1).copied().unwrap_or(Time::MAX);
            let usage = db.usage().of_op_between(head.key, from, until)?;
            let op = op_overview(db, shown_in, head, index + 1, starts.len())?;
            (usage, Some(op))
        }
        None => {
            let until = db.turns().next_start(session_id, key.started_at)?;
            let until = until.unwrap_or(Time::MAX);
            let usage = db
                .usage()
                .of_session_between(session_id, key.started_at, until)?;
            (usage, None)
        }
    };
    Ok(TurnOverview {
        number: key.number,
        started_at: key.started_at,
        usage,
        inherited: session_id != shown_in,
        op,
    })
}

fn op_overview(
    db: Db,
    shown_in: &SessionId,
    head: OpHead,
    turn: usize,
    turn_count: usize,
) -> Result<OpOverview> {
    let running = !view::is_over(db, head.key)?;
    let is_covered = match (&head.session_id, &head.cwd) {
        (Some(own), Some(cwd)) => {
            own == shown_in || db.sessions().forks_to_current(own, cwd)?.contains(shown_in)
        }
        _ => false,
    };
    Ok(OpOverview {
        turn,
        turn_count,
        running,
        status: head.state.status(),
        stop_reason: head.state.stop_reason(),
        waiting: !db.approvals().pending_for(head.key)?.is_empty(),
        can_rewind: is_covered && !running && db.ops().unended_in(shown_in)?.is_empty(),
        can_resume: head.state.resume().is_some()
            && db.sessions().state(shown_in)?.last_op() == Some(head.key)
            && ending::obstacle_to_resuming(db, &head)?.is_none(),
        changes: db.changes().get(head.key)?.map(changes_overview),
        op_id: head.id,
    })
}

fn changes_overview(changes: Changes) -> ChangesOverview {
    let files = || changes.files.iter().chain(&changes.ignored);
    let file_count = changes.file_count + changes.ignored_count;
    let lines = |of: fn(&ChangedFile) -> Option<u32>| {
        (files().count() == file_count).then(|| files().filter_map(of).fold(0, u32::saturating_add))
    };
    ChangesOverview {
        paths: files()
            .take(NAMED_PATHS)
            .map(|file| file.path.clone())
            .collect(),
        file_count,
        added: lines(|file| file.added),
        deleted: lines(|file| file.deleted),
        has_diff: changes.file_count > 0,
        has_irreversible: !changes.irreversible.is_empty(),
        complete: changes.complete,
        state: changes.state,
    }
}
