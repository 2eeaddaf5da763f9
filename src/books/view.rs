//! Ops as the API shows them.

pub use super::ending::is_over;
use super::ending::obstacle_to_resuming;
use crate::{
    ledger::{Db, OpFilter, Result},
    lifecycle::{
        Cause, OpDetails, OpHead, OpKey, OpState, approval, queue, rounds::Rounds,
        settle::TurnRecord, summary,
    },
    model::{
        Approval, ApprovalKind, Changes, Message, Obstacle, Op, OpCheck, OpId, OpList, OpStatus,
        PermissionMode, SessionId, StopReason, Time, log::Ending, step::CommandOutcome,
    },
    text,
};

/// How much of its task, and of each steer, an op in a list has.
const LISTED_TASK: u32 = 500;

pub fn op(db: Db, op: OpKey) -> Result<Op> {
    whole(db, db.ops().head(op)?, db.ops().task(op)?)
}

/// Newest first.
pub fn ops(db: Db, filter: &OpFilter) -> Result<OpList> {
    let mut heads = db.ops().page(filter)?;
    let has_more = heads.len() > filter.limit as usize;
    heads.truncate(filter.limit as usize);
    let next = heads
        .last()
        .filter(|_| has_more)
        .map(|head| head.id.clone());
    let listed = |head: OpHead| {
        let task = db.ops().start_of_task(head.key, LISTED_TASK + 1)?;
        let mut op = whole(db, head, text::cut(&task, LISTED_TASK as usize))?;
        for steer in &mut op.steers {
            steer.text = text::cut(&steer.text, LISTED_TASK as usize);
        }
        Ok(op)
    };
    let ops = heads.into_iter().map(listed).collect::<Result<_>>()?;
    Ok(OpList { ops, next })
}

/// What an op that has not ended waits for, if anything.
struct Wait {
    obstacle: Obstacle,
    behind: Option<OpId>,
    until: Option<Time>,
}

fn wait_of(db: Db, op: &OpHead, rounds: &Rounds, now: Time) -> Result<Option<Wait>> {
    let peak_until = db.tariffs.peak_until(now);
    let until = |obstacle, until: Time| Wait {
        obstacle,
        behind: None,
        until: Some(until),
    };
    if matches!(op.state, OpState::Running { .. }) && op.order.is_some() {
        let is_off_peak = op.order.as_ref().is_some_and(|order| order.is_off_peak);
        let is_held = is_off_peak && db.holds().of(op.key)?.iter().any(|(_, end)| *end > now);
        let for_time = peak_until
            .filter(|_| is_held)
            .map(|at| until(Obstacle::Time, at));
        return Ok(rounds
            .retries_at()
            .map(|at| until(Obstacle::Model, at))
            .or(for_time));
    }
    if op.state != OpState::Queued {
        return Ok(None);
    }
    if let Some(start) = queue::start_of(op, peak_until, now) {
        let is_off_peak = op.order.as_ref().is_some_and(|order| order.is_off_peak);
        let later = db.tariffs.peak_until(start).filter(|_| is_off_peak);
        return Ok(Some(until(Obstacle::Time, later.unwrap_or(start))));
    }
    let mut others = db.ops().unended()?;
    let closing = db.changes().closing()?.into_iter().map(Some);
    for in_turn in db
        .turns()
        .open()?
        .into_iter()
        .map(|(_, op)| op)
        .chain(closing)
    {
        others.extend(in_turn.map(|key| db.ops().head(key)).transpose()?);
    }
    let ahead = queue::ahead(op, &Vec::from_iter(&others), peak_until, now);
    Ok(Some(Wait {
        obstacle: match ahead {
            Some(ahead) if ahead.order.is_some() => Obstacle::Op,
            Some(_) => Obstacle::Person,
            None => Obstacle::Dsh,
        },
        behind: ahead.map(|ahead| ahead.id.clone()),
        until: None,
    }))
}

fn check_of(
    op: &OpHead,
    rounds: &Rounds,
    changes: Option<&Changes>,
    outdated: bool,
) -> Option<OpCheck> {
    let last = rounds.last_check.as_ref();
    let command = &op.order.as_ref()?.check.as_ref()?.command;
    Some(OpCheck {
        command: command.clone(),
        unfinished: rounds.was_check_cut,
        outdated,
        passed: last.is_some_and(CommandOutcome::has_passed),
        rounds: rounds.checks_run,
        output: last.map(|it| it.output.clone()).unwrap_or_default(),
        running: rounds.is_checking() && !op.state.has_ended(),
        changed_tests: changes.map(|it| it.tests(command)).unwrap_or_default(),
    })
}

/// Those that a delegated op has woken since it ended well, in its own session.
fn late_turns(db: Db, op: &OpHead) -> Result<Vec<TurnRecord>> {
    let ended_at = op
        .state
        .ended_at()
        .filter(|_| op.state.status() == OpStatus::Ok);
    let (Some(ended_at), Some(session_id), Some(_)) = (ended_at, &op.session_id, &op.order) else {
        return Ok(Vec::new());
    };
    let mut turns = db.turns().of(op.key, session_id)?;
    turns.retain(|turn| turn.started_at > ended_at && !turn.by_subagent);
    Ok(turns)
}

/// Why the model is waited for, in dsh's words.
fn outage_of(db: Db, op: &OpHead) -> Result<Option<Message>> {
    let turns = db
        .turns()
        .of(op.key, &op.session_id.clone().unwrap_or_default())?;
    Ok(turns.into_iter().rev().find_map(|turn| match turn.end? {
        (_, Ending::Unavailable(why)) => Some(why),
        _ => None,
    }))
}

fn whole(db: Db, mut head: OpHead, task: String) -> Result<Op> {
    if db.changes().closing()?.contains(&head.key) {
        head.state = OpState::Running {
            since: head.started_at,
        };
    }
    let details = db.ops().details(head.key)?;
    let follow_up_mode = follow_up_mode(db, &head, &details)?;
    let retry = details
        .retry_at(Time::now())
        .filter(|_| matches!(head.state, OpState::Running { .. }));
    let mut notes: Vec<_> = details.notes.into_iter().map(Message::from).collect();
    if let OpState::Dismissed { stop, .. } = &head.state
        && (stop.cause != Cause::Aborted || db.background().any_left_by(head.key)?)
    {
        notes.push(message!("note-op-dismissed", why = stop.why));
    }
    let is_queued = head.state == OpState::Queued;
    let (rounds, changes) = (db.rounds().of(head.key)?, db.changes().get(head.key)?);
    let wait = wait_of(db, &head, &rounds, Time::now())?;
    if wait
        .as_ref()
        .is_some_and(|it| it.obstacle == Obstacle::Model)
    {
        notes.extend(outage_of(db, &head)?);
    }
    let late_turns = late_turns(db, &head)?;
    let late_failure = late_turns.last().and_then(TurnRecord::failure).cloned();
    notes.extend(
        late_failure
            .iter()
            .map(|why| message!("note-failed-later", why)),
    );
    let has_failed =
        head.state.error().is_some() && head.state.stop_reason() != Some(StopReason::Aborted);
    if has_failed && head.order.is_some() && db.background().any_left_by(head.key)? {
        notes.push(message!("note-background-ended"));
    }
    let parent = head.parent().map(|op| db.ops().head(op)).transpose()?;
    let is_off_peak = head.order.as_ref().is_some_and(|order| order.is_off_peak);
    let pending_approvals = db.approvals().pending_for(head.key)?;
    let is_at_budget = |asked: &Approval| asked.kind == ApprovalKind::Budget;
    let held_for = pending_approvals
        .iter()
        .any(is_at_budget)
        .then_some(Obstacle::Budget);
    let usage = db.usage().of_op(head.key)?;
    let (tool_calls, tool_call_count) = db.entries().tool_calls(head.key)?;
    let has_clock = head.order.is_some() && !head.state.has_ended();
    let worked = has_clock
        .then(|| super::world::time_used(db, head.clone(), Time::now()))
        .transpose()?;
    let (state, order) = (&head.state, head.order.as_ref());
    Ok(Op {
        task,
        status: state.status(),
        queued: is_queued,
        queued_for: wait.as_ref().map(|it| it.obstacle).or(held_for),
        waits_until: wait.as_ref().and_then(|it| it.until),
        queued_behind: wait.and_then(|it| it.behind),
        retry,
        follow_up_mode,
        follow_up_in_worktree: order.is_some_and(|order| order.workplace.worktree.is_some()),
        steers: db.entries().steers(head.key)?,
        parent: parent.map(|parent| parent.id),
        check: check_of(&head, &rounds, changes.as_ref(), !late_turns.is_empty()),
        saved: (is_off_peak && usage.total.requests > 0)
            .then(|| db.usage().saved_by(head.key))
            .transpose()?,
        can_resume: state.resume().is_some() && obstacle_to_resuming(db, &head)?.is_none(),
        failed_later: late_failure.is_some(),
        background: db.background().running_for(head.key)?,
        notes,
        stop_reason: state.stop_reason(),
        error: state.error().cloned(),
        advice: state.error().map(Message::advice).unwrap_or_default(),
        started_at: head.started_at,
        duration_ms: state
            .ended_at()
            .map(|ended_at| (ended_at - head.started_at).as_millis() as i64),
        worked_ms: worked.map(|worked| worked.as_millis() as i64),
        model: details.model,
        continued: db.ops().has_earlier(&head)?,
        permission_mode: order.map(|order| order.permission_mode),
        timeout: order.map(|order| order.timeout.as_secs_f64()),
        summary: details.summary,
        tool_calls,
        tool_call_count,
        pending_approvals,
        usage: usage.total,
        subagent_usage: usage.subagents,
        cost_detail: usage.cost_detail,
        context_tokens: details.context_tokens,
        failed_commands: db.entries().failed_commands(head.key)?,
        expired_approvals: db
            .approvals()
            .decided_in(head.key, approval::BY_TIMEOUT)?
            .iter()
            .map(Approval::in_brief)
            .collect(),
        project: project_of(db, &head)?,
        worktree: order
            .and_then(|order| order.workplace.worktree.clone())
            .filter(|_| !details.is_worktree_removed),
        changes,
        op_id: head.id,
        session_id: head.session_id,
        cwd: head.cwd,
        caller: head.caller,
    })
}

fn follow_up_mode(db: Db, op: &OpHead, details: &OpDetails) -> Result<Option<PermissionMode>> {
    let Some(session_id) = &op.session_id else {
        return Ok(None);
    };
    let of_session = db.sessions().state(session_id)?.mode;
    Ok(Some(op.follow_up_mode(details, of_session)))
}

fn project_of(db: Db, op: &OpHead) -> Result<Option<String>> {
    let Some(cwd) = &op.cwd else { return Ok(None) };
    let ordered = op
        .order
        .as_ref()
        .map(|order| order.workplace.project.clone());
    Ok(ordered
        .filter(|project| !project.is_empty())
        .or(db.folders().project_of(cwd)?)
        .or(Some(cwd.clone())))
}

/// By its id, or by the start of that, with or without `op_`. If several fit, their ids.
pub fn find(db: Db, id: &OpId) -> Result<std::result::Result<OpKey, Vec<OpId>>> {
    if let Some(op) = db.ops().find(id)? {
        return Ok(Ok(op));
    }
    let digits = id.strip_prefix("op_").unwrap_or(id);
    let fitting = if digits.is_empty() {
        Vec::new()
    } else {
        db.ops().beginning_with(&format!("op_{digits}"))?
    };
    Ok(match fitting.as_slice() {
        [(op, _)] => Ok(*op),
        _ => Err(fitting.into_iter().map(|(_, id)| id).collect()),
    })
}

/// A worktree's first op, and the latest that has a record of changes, or else the latest.
pub fn ends_of_worktree(db: Db, root: &str) -> Result<Option<(Op, Op)>> {
    let mut ops = Vec::from_iter(
        db.changes()
            .in_worktree(root)?
            .into_iter()
            .map(|(op, ..)| op),
    );
    ops.sort();
    let mut latest = ops.last();
    for key in ops.iter().rev() {
        if db.changes().get(*key)?.is_some() {
            latest = Some(key);
            break;
        }
    }
    let ends = ops.first().zip(latest);
    ends.map(|(first, latest)| Ok((op(db, *first)?, op(db, *latest)?)))
        .transpose()
}

pub fn output(db: Db, op: OpKey) -> Result<String> {
    Ok(summary::output(&db.entries().replies(op)?))
}

/// Whether the op has ended or needs a decision.
pub fn wants_attention(db: Db, op: OpKey) -> Result<bool> {
    Ok(is_over(db, op)? || !db.approvals().pending_for(op)?.is_empty())
}

/// The op whose turn a session is in.
pub fn op_in_turn(db: Db, session_id: &SessionId) -> Result<Option<OpId>> {
    let op = db.sessions().state(session_id)?.current_op();
    op.map(|op| Ok(db.ops().head(op)?.id)).transpose()
}

/// The session of an op, while its turn is that op's.
pub fn session_in_turn_for(db: Db, op_id: &OpId) -> Result<Option<SessionId>> {
    let Some(op) = db.ops().find(op_id)? else {
        return Ok(None);
    };
    let Some(session_id) = db.ops().head(op)?.session_id else {
        return Ok(None);
    };
    let in_turn = db.sessions().state(&session_id)?.current_op();
    Ok((in_turn == Some(op)).then_some(session_id))
}
