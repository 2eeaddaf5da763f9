//! Decides when an op's work is over, and how it ended.

use rusqlite::params;

use super::{
    Db, Result,
    sql::{Json, json_in},
};
use crate::{
    dsh::{Ending, Origin},
    model::{NoticeType, OpStatus, StopReason, Time},
};

/// How long after dsh accepted a prompt its turn may take to show in the log.
const START_TIMEOUT_MS: i64 = 15_000;

/// How long an op waits for a background job to wake its session. A job may be a server that never ends. One that
/// ends later still adds its answer and its cost to the op.
const JOB_TIMEOUT_MS: i64 = 60_000;

/// A prompt that is still in dsh's queue although its op has ended.
pub struct Abandoned {
    pub session_id: String,
    pub message_id: String,
}

struct Turn {
    by_subagent: bool,
    /// For a background subagent, when its parent last had news of it.
    heard_at: Option<Time>,
    started_at: Time,
    end: Option<(Time, Ending)>,
}

struct Running {
    no: i64,
    op_id: String,
    goal_active: bool,
    sent_at: Option<Time>,
    stop: Option<(StopReason, Option<String>)>,
}

impl Db<'_> {
    /// Sessions with an op that dsh is, or should be, working on.
    pub fn sessions_at_work(&self) -> Result<Vec<String>> {
        self.values(
            "SELECT DISTINCT session_id FROM ops LEFT JOIN orders ON op = no
             WHERE status = 'running' AND session_id IS NOT NULL AND (op IS NULL OR sent_at IS NOT NULL)",
            [],
        )
    }

    /// Ends those of a session's ops whose work is over. The logs of the session and all its subagents must have been
    /// read to their ends. `idle` says that none of them has run or logged anything for a while, so nothing more comes.
    pub fn settle(&self, session_id: &str, idle: bool) -> Result<Vec<Abandoned>> {
        let running = self.rows(
            "SELECT no, op_id, goal_active, sent_at, stopping, stopping_why FROM ops INDEXED BY ops_by_status LEFT JOIN orders ON op = no
             WHERE status = 'running' AND session_id = ? AND (message_id IS NOT NULL OR sent_at IS NOT NULL) ORDER BY started_at",
            [session_id],
            |row| {
                let (no, op_id, goal_active, sent_at, stop, detail): (_, _, _, _, Option<_>, _) = row.try_into()?;
                Ok(Running { no, op_id, goal_active, sent_at, stop: stop.map(|reason| (reason, detail)) })
            },
        )?;
        let mut abandoned = Vec::new();
        for op in running {
            if idle {
                for working in self.values::<String>(
                    "SELECT session_id FROM turns WHERE op = ? AND ended_at IS NULL",
                    [op.no],
                )? {
                    self.interrupt_turns(&working, Time(i64::MAX))?;
                }
            }
            let turns = self.turns_of(op.no, session_id)?;
            let end = if turns.is_empty() {
                let overdue = idle
                    && op
                        .sent_at
                        .is_none_or(|sent| Time::now().0 - sent.0 > START_TIMEOUT_MS);
                overdue.then(|| (Time::now(), Ending::Interrupted))
            } else if self.awaits_job(&op, session_id, &turns)? {
                None
            } else if idle || self.is_over(&op, session_id, &turns)? {
                ending_of(&turns)
            } else {
                None
            };
            if let Some((ended_at, ending)) = end {
                let message_id = self.queued_prompt(session_id, &op.op_id)?;
                abandoned.extend(message_id.map(|message_id| Abandoned {
                    session_id: session_id.to_owned(),
                    message_id,
                }));
                let (status, reason, error) = verdict(ending, op.stop, &turns, op.goal_active);
                self.finish_op(op.no, status, reason, error.as_deref(), ended_at)?;
            }
        }
        Ok(abandoned)
    }

    /// The message id of an op's prompt while it waits in dsh's own queue.
    pub fn queued_prompt(&self, session_id: &str, op_id: &str) -> Result<Option<String>> {
        let ours = Origin::Prompt(Some(op_id.to_owned()));
        Ok(self
            .reading(session_id)?
            .next_turn
            .into_iter()
            .find(|queued| queued.origin == ours)
            .map(|queued| queued.id))
    }

    fn turns_of(&self, op: i64, session_id: &str) -> Result<Vec<Turn>> {
        self.rows(
            "SELECT session_id <> ?2 AS by_subagent, started_at, ended_at, ending,
               (SELECT max(heard_at) FROM delegations WHERE child_id = session_id) AS heard_at
             FROM turns WHERE op = ?1 ORDER BY started_at, number",
            params![op, session_id],
            |row| {
                Ok(Turn {
                    by_subagent: row.get("by_subagent")?,
                    heard_at: row.get("heard_at")?,
                    started_at: row.get("started_at")?,
                    end: row
                        .get::<_, Option<Time>>("ended_at")?
                        .zip(json_in(row, "ending")?),
                })
            },
        )
    }

    fn awaits_job(&self, op: &Running, session_id: &str, turns: &[Turn]) -> Result<bool> {
        let just_paused = matches!(ending_of(turns), Some((at, Ending::Completed)) if Time::now().0 - at.0 < JOB_TIMEOUT_MS);
        Ok(just_paused
            && op.stop.is_none()
            && self
                .reading(session_id)?
                .jobs
                .values()
                .any(|owner| *owner == op.no))
    }

    /// Whether the logs alone prove that nothing more will be done for the op.
    fn is_over(&self, op: &Running, session_id: &str, turns: &[Turn]) -> Result<bool> {
        let unstarted_subagent = "SELECT 1 FROM delegations WHERE op = ?1
                                  AND NOT EXISTS (SELECT 1 FROM turns WHERE session_id = child_id AND +op = ?1)";
        if turns.iter().any(|turn| turn.end.is_none())
            || op.goal_active
            || self.exists(unstarted_subagent, [op.no])?
        {
            return Ok(false);
        }
        let Some(subagents_done) = turns
            .iter()
            .filter(|it| it.by_subagent)
            .filter_map(|it| Some(it.end.as_ref()?.0))
            .max()
        else {
            return Ok(true);
        };
        // A finished subagent wakes its parent. That has happened once a later turn has come and gone and no news waits.
        let reading = self.reading(session_id)?;
        let news_waits = reading
            .next_turn
            .iter()
            .chain(&reading.next_step)
            .any(|it| matches!(it.origin, Origin::Agent(_)));
        let later_turn =
            "SELECT 1 FROM turns WHERE session_id = ? AND started_at > ? AND ended_at IS NOT NULL";
        Ok(!news_waits && self.exists(later_turn, params![session_id, subagents_done])?)
    }

    /// Closes a session's turns from before `before` that have no end in the log.
    pub(super) fn interrupt_turns(&self, session_id: &str, before: Time) -> Result<()> {
        let closed = self.run(
            "UPDATE turns INDEXED BY open_turns SET ending = ?3,
               ended_at = max(started_at, min(?2, coalesce((SELECT mark_time FROM sessions WHERE session_id = ?1), 0)))
             WHERE session_id = ?1 AND ended_at IS NULL AND started_at < ?2",
            params![session_id, before, Json(Ending::Interrupted)],
        )?;
        if closed {
            self.cancel_approvals(session_id, before)
        } else {
            Ok(())
        }
    }

    pub fn finish_op(
        &self,
        op: i64,
        status: OpStatus,
        reason: Option<StopReason>,
        error: Option<&str>,
        at: Time,
    ) -> Result<()> {
        let sql = "UPDATE ops SET status = ?, stop_reason = ?, error = ?, ended_at = ? WHERE no = ? AND status = 'running'";
        if !self.run(sql, params![status, reason, error, at, op])? {
            return Ok(());
        }
        self.refresh_summary(op)?;
        // What happened before the ledger existed is history, not news.
        if self.exists(
            "SELECT 1 FROM meta WHERE key = 'created_at' AND value <= ?",
            [at],
        )? {
            let op = self.op(op)?;
            self.publish(NoticeType::OpFinished, &op.op_id, &op)?;
        }
        Ok(())
    }
}

/// The session's last turn decides, unless a subagent outlived it and never got to report.
fn ending_of(turns: &[Turn]) -> Option<(Time, Ending)> {
    let ended_at = turns
        .iter()
        .filter_map(|turn| Some(turn.end.as_ref()?.0))
        .max()?;
    let (last_end, ending) = turns
        .iter()
        .rfind(|turn| !turn.by_subagent)
        .or(turns.last())?
        .end
        .clone()?;
    let unheard = |turn: &Turn| match &turn.end {
        Some((_, Ending::Interrupted)) => !turns
            .iter()
            .any(|own| !own.by_subagent && own.started_at > turn.started_at),
        Some((at, _)) => turn
            .heard_at
            .is_some_and(|heard_at| *at > heard_at.max(last_end)),
        None => true,
    };
    let cut_short =
        ending == Ending::Completed && turns.iter().filter(|turn| turn.by_subagent).any(unheard);
    Some((
        ended_at,
        if cut_short {
            Ending::Interrupted
        } else {
            ending
        },
    ))
}

fn verdict(
    ending: Ending,
    stop: Option<(StopReason, Option<String>)>,
    turns: &[Turn],
    goal_active: bool,
) -> (OpStatus, Option<StopReason>, Option<String>) {
    let error = |reason, text: &str| (OpStatus::Error, Some(reason), Some(text.to_owned()));
    // A stop that came too late to cut anything changes nothing.
    let cut = |turn: &Turn| !matches!(turn.end, Some((_, Ending::Completed | Ending::MaxTokens)));
    if let Some((reason, detail)) =
        stop.filter(|_| ending == Ending::Interrupted || goal_active || turns.iter().any(cut))
    {
        return (OpStatus::Error, Some(reason), detail);
    }
    match ending {
        Ending::Completed => (OpStatus::Ok, Some(StopReason::EndTurn), None),
        Ending::MaxTokens => (OpStatus::Ok, Some(StopReason::MaxTokens), None),
        Ending::Aborted => error(StopReason::Aborted, "the turn was cancelled in dsh"),
        Ending::Blocked => error(
            StopReason::Blocked,
            "dsh blocked the turn; its session may be archived",
        ),
        Ending::Failed(why) => error(StopReason::Error, &why),
        Ending::Interrupted if turns.is_empty() => (
            OpStatus::Interrupted,
            None,
            Some("dsh never started the task".into()),
        ),
        Ending::Interrupted => (
            OpStatus::Interrupted,
            None,
            Some("dsh stopped before the work was done".into()),
        ),
    }
}
