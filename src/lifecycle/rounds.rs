//! What follows once dsh has come to rest on a delegated op: its end, its check, or another prompt.
//!
//! A round is one prompt of the gateway's and all the turns that it sets off. An op has several if
//! its check fails, if the model is out of reach for a while, or if it is resumed.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use serde::{Deserialize, Serialize};

use super::{Cause, Conclusion, OpKey, Order, Stop, order::CheckOrder};
use crate::{
    model::{JobId, Time, step::CommandOutcome},
    text,
};

const FIRST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);
/// For how long a model that gives no reply is tried.
pub const OUTAGE_LIMIT: Duration = Duration::from_secs(6 * 3600);

/// The ledger stores it as JSON.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rounds {
    /// When each turn of the earlier rounds began.
    pub settled_turns: Vec<Time>,
    /// Set between two rounds.
    pub next: Option<Next>,
    /// When the latest prompt after the first was sent.
    pub prompted_at: Option<Time>,
    /// What was added to it while it waited to be resumed.
    pub additions: Vec<String>,
    pub resumed_at: Option<Time>,
    /// Since it was sent or resumed.
    pub checks_run: u32,
    pub last_check: Option<CommandOutcome>,
    /// The op was stopped while its check ran.
    pub was_check_cut: bool,
    pub outage: Option<Outage>,
    /// The op whose failure has kept it from starting.
    pub blocked_by: Option<OpKey>,
    /// Its jobs that it does not wait for, since they serve on a port.
    pub servers: Vec<JobId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Next {
    Check { has_hit_max_tokens: bool },
    Prompt { reason: Reason, due_at: Time },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Reason {
    Outage,
    CheckFailed,
    Resumed,
}

/// A run of rounds in which the model gave no reply.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outage {
    pub tries: usize,
    /// How many replies the op had had when it began.
    pub replies: usize,
}

/// How dsh has left a round.
pub struct Rest {
    pub conclusion: Conclusion,
    /// dsh has given up on a fault that passes by itself.
    pub is_outage: bool,
    /// The gateway was holding its next request until the peak hours are over.
    pub was_held: bool,
    /// In all its rounds.
    pub replies: usize,
    pub stop: Option<Stop>,
}

impl Rounds {
    /// Returns the op's conclusion, unless something is to follow.
    pub fn after_turns(&mut self, order: &Order, rest: Rest, now: Time) -> Option<Conclusion> {
        let outage = self.outage.take().filter(|it| it.replies == rest.replies);
        self.was_check_cut = self.is_checking() && rest.stop.is_some();
        self.next = match &rest.conclusion {
            Conclusion::Completed | Conclusion::MaxTokens if order.check.is_some() => {
                let has_hit_max_tokens = rest.conclusion == Conclusion::MaxTokens;
                Some(Next::Check { has_hit_max_tokens })
            }
            Conclusion::Failed(failure) if rest.is_outage => {
                let tries = outage.map_or(0, |it| it.tries);
                let Some(pause) = pause_after(tries) else {
                    self.next = None;
                    let hours = OUTAGE_LIMIT.as_secs() / 3600;
                    let why = message!("op-outage-lasted", hours, why = failure.why);
                    return Some(Conclusion::Failed(Stop::new(Cause::Error, why)));
                };
                self.outage = Some(Outage {
                    tries: tries + 1,
                    replies: rest.replies,
                });
                Some(prompt(Reason::Outage, now + pause))
            }
            // Nothing of it was under way, so nothing is cut off.
            Conclusion::Interrupted(_) if rest.was_held => Some(prompt(Reason::Resumed, now)),
            _ => None,
        };
        match (self.next, rest.stop) {
            (None, _) => Some(rest.conclusion),
            (Some(_), None) => None,
            (Some(_), Some(stop)) => Some(Conclusion::Stopped(stop)),
        }
    }

    /// The same, once its check has run.
    pub fn after_check(
        &mut self,
        check: &CheckOrder,
        outcome: CommandOutcome,
        now: Time,
    ) -> Option<Conclusion> {
        let Some(Next::Check { has_hit_max_tokens }) = self.next else {
            return None;
        };
        let has_passed = outcome.has_passed();
        self.checks_run += 1;
        self.last_check = Some(outcome);
        self.next = None;
        if has_passed && has_hit_max_tokens {
            return Some(Conclusion::MaxTokens);
        }
        if has_passed {
            return Some(Conclusion::Completed);
        }
        if self.checks_run >= check.rounds {
            let why = message!("op-check-failed", rounds = self.checks_run);
            return Some(Conclusion::Failed(Stop::new(Cause::CheckFailed, why)));
        }
        self.next = Some(prompt(Reason::CheckFailed, now));
        None
    }

    /// An op that has had no reply gets its task again.
    pub fn resume(&mut self, has_begun: bool, has_failed_its_check: bool, now: Time) {
        let reason = match has_failed_its_check {
            true => Reason::CheckFailed,
            false => Reason::Resumed,
        };
        *self = Self {
            next: has_begun.then(|| prompt(reason, now)),
            resumed_at: Some(now),
            settled_turns: std::mem::take(&mut self.settled_turns),
            last_check: self.last_check.take(),
            ..Self::default()
        };
    }

    pub fn is_checking(&self) -> bool {
        matches!(self.next, Some(Next::Check { .. }))
    }

    pub fn is_due_a_prompt(&self, now: Time) -> bool {
        matches!(self.next, Some(Next::Prompt { due_at, .. }) if due_at <= now)
    }

    /// When the model is tried again, if that is what it waits for.
    pub fn retries_at(&self) -> Option<Time> {
        match self.next? {
            Next::Prompt {
                reason: Reason::Outage,
                due_at,
            } => Some(due_at),
            _ => None,
        }
    }

    /// What the agent is told to begin the next round, if that is not its first.
    pub fn next_prompt(&self, order: &Order) -> Option<String> {
        let Next::Prompt { reason, .. } = self.next? else {
            return None;
        };
        let failed_check = order.check.as_ref().zip(self.last_check.as_ref());
        let opening = match (reason, failed_check) {
            (Reason::CheckFailed, Some((check, outcome))) => after_failed_check(check, outcome),
            (Reason::Outage, _) => AFTER_OUTAGE.to_owned(),
            _ => AFTER_STOP.to_owned(),
        };
        let follows_its_end = self.resumed_at.is_some() && self.prompted_at.is_none();
        let mut parts = vec![opening];
        parts.extend(follows_its_end.then(|| BACKGROUND_ENDED.to_owned()));
        parts.extend(self.additions.clone());
        Some(parts.join("\n\n"))
    }
}

const AFTER_OUTAGE: &str = "The model was out of reach for a while. Go on with the task from where \
    you were. Do not repeat a tool call whose result you have.";
pub const AFTER_STOP: &str = "Your work was stopped before it was done. Go on with the task from \
    where you were. A tool call that has no result may have run in part, so look before you repeat it.";

const BACKGROUND_ENDED: &str = "Any background job or schedule that you had started for this task \
    has been ended. Start it again if it is still needed.";
/// The session has all of it further up.
const RECALLED_CHARS: usize = 1000;

pub fn recalling(task: &str, prompt: &str) -> String {
    let start = indented(&text::cut(task, RECALLED_CHARS));
    format!("This is about an earlier task, and not the latest. It was:\n\n{start}\n\n{prompt}")
}

/// So that no line of it can pass for one of ours.
fn indented(text: &str) -> String {
    format!("    {}", text.replace('\n', "\n    "))
}

fn after_failed_check(check: &CheckOrder, outcome: &CommandOutcome) -> String {
    let ending = match outcome.exit_code {
        Some(code) => format!("failed with exit code {code}"),
        None => "did not finish".to_owned(),
    };
    format!(
        "The task is not done: its check {ending}. The check is:\n\n{}\n\nThe end of its output:\n\n\
         {}\n\nMend the cause. Do not weaken the check or the tests to make it pass.",
        indented(&check.command),
        indented(&outcome.output)
    )
}

fn prompt(reason: Reason, due_at: Time) -> Next {
    Next::Prompt { reason, due_at }
}

/// `None` once the pauses add up to the limit.
fn pause_after(tries: usize) -> Option<Duration> {
    let pauses = ExponentialBuilder::new()
        .with_min_delay(FIRST_PAUSE)
        .with_max_delay(LONGEST_PAUSE)
        .with_total_delay(Some(OUTAGE_LIMIT))
        .without_max_times();
    pauses.build().nth(tries)
}
