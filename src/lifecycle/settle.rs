//! Decides when an op's work is over, and how it ended.

use std::time::Duration;

use super::{Cause, Conclusion, OpState, Stop};
use crate::model::{Time, log::Ending};

/// How long after dsh accepted a prompt its turn may take to show in the log.
pub const START_TIMEOUT: Duration = Duration::from_secs(15);

/// How long an op waits for a background job to wake its session. A job may be a server that never
/// ends. One that ends later still adds its answer and its cost to the op.
pub const JOB_TIMEOUT: Duration = Duration::from_secs(60);

/// What the logs of a session and its subagents, read to their ends, show of an op.
#[derive(Clone, Debug, Default)]
pub struct Work {
    /// Those of its present round, oldest first.
    pub turns: Vec<TurnRecord>,
    pub has_goal: bool,
    /// One that may end, and then wakes it.
    pub has_job: bool,
    /// When the prompt of this round was sent, if that was not the op's first.
    pub prompted_at: Option<Time>,
    /// What is to follow the earlier rounds has not begun a turn.
    pub is_between_rounds: bool,
    /// It left a job or a schedule that did not end by itself.
    pub left_work: bool,
    /// A subagent was given work, and has begun no turn for it.
    pub awaits_subagent: bool,
    /// An addition to the op waits in the session's queue.
    pub has_queued_prompt: bool,
    /// A subagent's report waits in the session's queue.
    pub has_unread_news: bool,
    /// When the session's latest finished turn began, whichever op's it was.
    pub last_finished_turn: Option<Time>,
    pub seen_at_work: Option<Time>,
}

#[derive(Clone, Debug)]
pub struct TurnRecord {
    pub by_subagent: bool,
    /// For a background subagent, when its parent last had news of it.
    pub heard_at: Option<Time>,
    pub started_at: Time,
    pub end: Option<(Time, Ending)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activity {
    /// More may be logged at any moment.
    Recent,
    /// No session of the family has run or logged anything for a while, so nothing more comes.
    Idle,
}

/// When and how the op ended, once it has.
pub fn settle(
    state: &OpState,
    work: &Work,
    activity: Activity,
    now: Time,
) -> Option<(Time, Conclusion)> {
    let since = state.running_since()?;
    let (since, stop) = (work.prompted_at.unwrap_or(since), state.stopped_by());
    if work.is_between_rounds && work.turns.is_empty() {
        return stop.map(|stop| (now, Conclusion::Stopped(stop.clone())));
    }
    let is_idle = activity == Activity::Idle;
    if work.turns.is_empty() {
        let is_overdue = is_idle && now - since > START_TIMEOUT;
        return is_overdue.then(|| (now, conclude(Ending::Interrupted, stop, work)));
    }
    if !is_idle && !is_provably_over(work) {
        return None;
    }
    let (ended_at, ending) = last_ending(&work.turns)?;
    let waits_for_job = work.has_job && ending == Ending::Completed && now - ended_at < JOB_TIMEOUT;
    if waits_for_job && stop.is_none() {
        return None;
    }
    // The log of a dsh that died stops at its last event, which may be long before.
    let seen_at_work = work.seen_at_work.filter(|_| ending == Ending::Interrupted);
    let waited_until = now.min(ended_at + JOB_TIMEOUT);
    let waited_until = Some(waited_until).filter(|_| work.has_job && ending == Ending::Completed);
    let ended_at = ended_at.max(seen_at_work.or(waited_until).unwrap_or(ended_at));
    Some((ended_at, conclude(ending, stop, work)))
}

impl TurnRecord {
    pub fn failure(&self) -> Option<&crate::model::Message> {
        match &self.end {
            Some((_, Ending::Failed(why) | Ending::Unavailable(why))) => Some(why),
            _ => None,
        }
    }
}

/// Whether dsh has given up on a fault that passes by itself.
pub fn ends_in_outage(work: &Work) -> bool {
    matches!(last_ending(&work.turns), Some((_, Ending::Unavailable(_))))
}

/// Whether the logs alone prove that nothing more will be done for the op.
fn is_provably_over(work: &Work) -> bool {
    if work.has_goal
        || work.awaits_subagent
        || work.has_queued_prompt
        || work.turns.iter().any(|turn| turn.end.is_none())
    {
        return false;
    }
    let subagent_turns = work.turns.iter().filter(|turn| turn.by_subagent);
    let Some(subagents_done) = subagent_turns.filter_map(TurnRecord::ended_at).max() else {
        return true;
    };
    // A finished subagent wakes its parent. That has happened once a later turn has come and gone.
    !work.has_unread_news && work.last_finished_turn > Some(subagents_done)
}

/// The session's last turn decides, unless a subagent outlived it and never got to report.
fn last_ending(turns: &[TurnRecord]) -> Option<(Time, Ending)> {
    let ended_at = turns.iter().filter_map(TurnRecord::ended_at).max()?;
    let last_own = turns
        .iter()
        .rfind(|turn| !turn.by_subagent)
        .or(turns.last())?;
    let (own_end, ending) = last_own.end.clone()?;
    let is_unheard = |turn: &TurnRecord| match &turn.end {
        Some((_, Ending::Interrupted)) => {
            last_own.by_subagent || last_own.started_at <= turn.started_at
        }
        Some((end, _)) => turn
            .heard_at
            .is_some_and(|heard_at| *end > heard_at.max(own_end)),
        None => true,
    };
    let is_cut_short =
        ending == Ending::Completed && turns.iter().filter(|turn| turn.by_subagent).any(is_unheard);
    Some((
        ended_at,
        if is_cut_short {
            Ending::Interrupted
        } else {
            ending
        },
    ))
}

fn conclude(ending: Ending, stop: Option<&Stop>, work: &Work) -> Conclusion {
    // A stop that came too late to cut anything changes nothing.
    let was_cut = ending == Ending::Interrupted
        || work.has_goal
        || work.left_work
        || !work.turns.iter().all(TurnRecord::ended_well);
    if let Some(stop) = stop.filter(|_| was_cut) {
        return Conclusion::Stopped(stop.clone());
    }
    let failed = |cause, why| Conclusion::Failed(Stop::new(cause, why));
    match ending {
        Ending::Completed => Conclusion::Completed,
        Ending::MaxTokens => Conclusion::MaxTokens,
        Ending::Aborted => failed(Cause::Aborted, message!("op-cancelled-in-dsh")),
        Ending::Blocked => failed(Cause::Blocked, message!("op-blocked-by-dsh")),
        Ending::Failed(why) | Ending::Unavailable(why) => failed(Cause::Error, why),
        Ending::Interrupted if work.turns.is_empty() => {
            Conclusion::Interrupted(message!("op-never-started"))
        }
        Ending::Interrupted => Conclusion::Interrupted(message!("op-interrupted")),
    }
}

impl TurnRecord {
    pub fn ended_at(&self) -> Option<Time> {
        self.end.as_ref().map(|(at, _)| *at)
    }

    fn ended_well(&self) -> bool {
        matches!(self.end, Some((_, Ending::Completed | Ending::MaxTokens)))
    }
}
