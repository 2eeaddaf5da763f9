//! Whether a step may run, and with how much permission. Typed and delegated ops differ only in
//! their facts.

use super::{
    OpHead, OpKey, Stop, budget,
    limits::{self, Period, Spend},
    loan, queue,
    world::LiveOp,
};
use crate::model::{Limit, LimitKind, Message, Money, PermissionMode, Time, step::Step};

pub struct Facts {
    /// `None` if the ledger cannot be read.
    pub records: Option<Records>,
    pub log: Log,
    /// Whether dsh's events are reaching a ledger that can be written.
    pub is_observed: bool,
    /// Since this gateway started.
    pub has_sent_an_op: bool,
    /// What the guard has told of, and `records` may not have yet.
    pub unbooked: Unbooked,
    pub now: Time,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Unbooked {
    pub cost: Money,
    /// One of them has no price or no usage.
    pub has_unknown: bool,
}

/// What the ledger has on a step's session. It may lag behind the session's log.
#[derive(Debug, Default)]
pub struct Records {
    /// Whether an op was ever delegated to the session, or to one that it descends from.
    pub has_delegated_past: bool,
    /// Whether a delegated op may have work in it now.
    pub has_delegated_work: bool,
    /// The op that the step's prompt names.
    pub prompted: Option<LiveOp>,
    /// The op of the ledger's open turn, or for a turn that nothing prompted the op before it.
    pub in_turn: Option<LiveOp>,
    /// Whether a later prompt could still take the ledger's open turn for another op.
    pub is_turn_claimable: bool,
    pub is_lent: bool,
    pub is_parent_lent: bool,
    /// As the log last showed it. The step tells it too, unless this dsh does not.
    pub logged_mode: Option<PermissionMode>,
    pub periods: Vec<Period>,
    /// For a step that is paid, under a budget.
    pub spending: Option<Spending>,
    /// All that are at work, if the step is a tool of an op that has ended.
    pub others: Vec<LiveOp>,
}

/// What decides whether a typed op may make a request.
#[derive(Debug, Default)]
pub struct Spending {
    pub max_cost: Option<Money>,
    /// The cost is that of `in_turn`. The rest is of the step's own model and session.
    pub spend: Spend,
    /// Whether `in_turn` is the op of the step's own turn. A title's may be over.
    pub is_in_its_turn: bool,
    pub passed: Vec<LimitKind>,
    pub ops_being_asked: Vec<OpKey>,
}

impl Records {
    pub fn head_of(&self, op: OpKey) -> Option<&OpHead> {
        let known = self.prompted.iter().chain(&self.in_turn);
        known.map(|live| &live.head).find(|head| head.key == op)
    }
}

/// How far the ledger is known to have read the session's log.
#[derive(Clone, Debug, PartialEq)]
pub enum Log {
    Unchecked,
    /// As far as an earlier step of this turn.
    ReadInThisTurn,
    Read,
    Unreadable(Message),
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Run {
        /// If it is known. A typed op's turn may run before the ledger has heard of it.
        op: Option<OpKey>,
        /// To give the session first.
        mode: Option<PermissionMode>,
    },
    /// It is not this op's turn to write in its project yet.
    Hold(OpKey),
    /// Its person is to be asked whether it may go past these.
    Ask(OpKey, Vec<Limit>),
    /// For its person's answer, or for the end of the turn that they have stopped.
    Wait,
    /// Ask again once the ledger has what the guard has told of.
    Book,
    /// It has reached a budget, and there is no op to ask about.
    Decline(Message),
    /// The op is to stop for this reason, unless it is stopped already.
    Refuse(OpKey, Stop),
    /// It may be a delegated op's, so every such op of its session is to stop.
    RefuseBlindly(Message),
    /// Ask again once the log is read or has proved unreadable. A person is not kept waiting for
    /// a second try.
    ReadLog { may_retry: bool },
}

enum TurnOwner<'a> {
    Op(&'a LiveOp),
    Person,
    Unknown,
}

pub fn verdict(step: &Step, facts: &Facts) -> Verdict {
    let verdict = by_owner(step, facts);
    let Some(records) = &facts.records else {
        return verdict;
    };
    let is_typed = |op: OpKey| records.head_of(op).is_some_and(|it| it.order.is_none());
    match verdict {
        Verdict::Run { op, .. } if op.is_none_or(is_typed) => {
            at_budget(step, records, facts).unwrap_or(verdict)
        }
        Verdict::Refuse(op, _) if is_typed(op) && step.model.is_some() => Verdict::Wait,
        _ => verdict,
    }
}

/// What a typed op's step has to wait for, if anything.
fn at_budget(step: &Step, records: &Records, facts: &Facts) -> Option<Verdict> {
    let spending = records.spending.as_ref()?;
    let reached =
        |more, spend| budget::reached_with(more, spending.max_cost, &records.periods, spend);
    let is_op_needed = spending.max_cost.is_some() || !spending.ops_being_asked.is_empty();
    if !is_op_needed && reached(facts.unbooked.cost, spending.spend).is_empty() {
        return None;
    }
    let is_followed = facts.log == Log::ReadInThisTurn && !records.is_turn_claimable;
    let op = match facts.log {
        Log::Unreadable(_) => None,
        Log::Read => records.in_turn.as_ref(),
        _ if is_followed => records.in_turn.as_ref(),
        _ => return Some(Verdict::ReadLog { may_retry: true }),
    };
    let Some(op) = op.filter(|_| spending.is_in_its_turn) else {
        let of_no_op = Spend {
            cost: Money(0),
            ..spending.spend
        };
        let mut limits = reached(facts.unbooked.cost, of_no_op).into_iter();
        let limit = limits.find(|limit| limit.kind != LimitKind::Op)?;
        return Some(Verdict::Decline(budget::stop_at(&limit).why));
    };
    if op.head.halted_by().is_some() || spending.ops_being_asked.contains(&op.head.key) {
        return Some(Verdict::Wait);
    }
    let unpassed = |more| {
        let mut limits = reached(more, spending.spend);
        limits.retain(|limit| !spending.passed.contains(&limit.kind));
        limits
    };
    let mut limits = unpassed(facts.unbooked.cost);
    if limits.is_empty() {
        return None;
    }
    if facts.unbooked.cost > Money(0) {
        return Some(Verdict::Book);
    }
    for limit in limits.iter_mut().filter(|limit| limit.limit.is_none()) {
        limit.model = step.model.as_ref().map(|it| it.model.clone());
    }
    Some(Verdict::Ask(op.head.key, limits))
}

fn by_owner(step: &Step, facts: &Facts) -> Verdict {
    let records = facts.records.as_ref();
    let is_lent = records.is_some_and(|it| it.is_lent);
    let mode = step.mode.or(records.and_then(|it| it.logged_mode));
    match (owner(step, facts), &facts.log) {
        (TurnOwner::Op(op), _) => of_op(step, op, mode, is_lent, facts),
        (TurnOwner::Person, _) => Verdict::Run {
            op: None,
            mode: loan::lowered_mode(mode, None, is_lent),
        },
        (TurnOwner::Unknown, Log::Unreadable(_)) if is_surely_a_persons(step, records) => {
            // A fork's loan is in the log that cannot be read.
            let may_be_lent = is_lent || records.is_some_and(|it| it.is_parent_lent);
            let highest = mode.or(Some(PermissionMode::DangerFullAccess));
            Verdict::Run {
                op: None,
                mode: loan::lowered_mode(highest, None, may_be_lent),
            }
        }
        (TurnOwner::Unknown, Log::Unreadable(cause)) => Verdict::RefuseBlindly(cause.clone()),
        (TurnOwner::Unknown, _) => Verdict::ReadLog {
            // A new subagent's log is unreadable for a moment.
            may_retry: step.is_subagent || !is_surely_a_persons(step, records),
        },
    }
}

fn owner<'a>(step: &Step, facts: &'a Facts) -> TurnOwner<'a> {
    let Some(records) = &facts.records else {
        return match facts.has_sent_an_op {
            true => TurnOwner::Unknown,
            false => TurnOwner::Person,
        };
    };
    let by_the_log = records.in_turn.as_ref();
    let by_the_log = by_the_log.map_or(TurnOwner::Person, TurnOwner::Op);
    match facts.log {
        Log::Read => by_the_log,
        _ if !records.has_delegated_past => TurnOwner::Person,
        Log::Unreadable(_) => TurnOwner::Unknown,
        _ if !facts.is_observed => TurnOwner::Unknown,
        _ => match without_reading(step, records, &facts.log) {
            // What the latest reply cost is then only in the log.
            Some(op) if has_budget(op, records) && !step.is_metered => TurnOwner::Unknown,
            Some(op) => TurnOwner::Op(op),
            None => TurnOwner::Unknown,
        },
    }
}

/// The op, where no event that the ledger has yet to read could make it another.
fn without_reading<'a>(step: &Step, records: &'a Records, log: &Log) -> Option<&'a LiveOp> {
    let has_its_prompt = |op: &&LiveOp| {
        let is_running = op.head.state.running_since().is_some();
        is_its_prompt(step, op) && is_running && op.session_id == step.session_id
    };
    // Whether a person's full access is lent may depend on a change that is not read yet.
    let has_full_access = step
        .mode
        .is_none_or(|it| it == PermissionMode::DangerFullAccess);
    let is_settled = |op: &&LiveOp| {
        let is_followed = *log == Log::ReadInThisTurn && !records.is_turn_claimable;
        is_followed && (op.head.order.is_some() || !has_full_access)
    };
    let prompted = records.prompted.as_ref().filter(has_its_prompt);
    let in_turn = records.in_turn.as_ref().filter(is_settled);
    prompted.filter(|_| step.mode.is_some()).or(in_turn)
}

fn has_budget(op: &LiveOp, records: &Records) -> bool {
    let order = op.head.order.as_ref();
    order.is_some_and(|order| order.max_cost.is_some() || !records.periods.is_empty())
}

fn is_its_prompt(step: &Step, op: &LiveOp) -> bool {
    step.prompt_id.as_ref() == Some(&op.head.id)
}

/// A person's prompt began the turn, or no delegated op has work in its session.
fn is_surely_a_persons(step: &Step, records: Option<&Records>) -> bool {
    match (
        step.prompt_id.as_ref().filter(|_| !step.is_subagent),
        records,
    ) {
        (Some(_), Some(records)) => records.prompted.is_none(),
        (Some(prompt_id), None) => !prompt_id.could_be_ours(),
        (None, records) => records.is_some_and(|it| !it.has_delegated_work),
    }
}

fn of_op(
    step: &Step,
    op: &LiveOp,
    mode: Option<PermissionMode>,
    is_lent: bool,
    facts: &Facts,
) -> Verdict {
    let periods = facts.records.as_ref().map_or(&[][..], |it| &it.periods);
    let halt = op.head.halted_by();
    if let Some(stop) = halt.or_else(|| limits::reached(op, periods, facts.now)) {
        return Verdict::Refuse(op.head.key, stop);
    }
    if let Some(order) = &op.head.order {
        let Unbooked { cost, has_unknown } = facts.unbooked;
        let at_worst = Spend {
            has_unpriced: has_unknown,
            ..op.spend
        };
        if !budget::reached_with(cost, order.max_cost, periods, at_worst).is_empty() {
            return Verdict::Book;
        }
    }
    let others = facts.records.iter().flat_map(|it| &it.others);
    if step.can_write(mode) && queue::must_yield(op, others) {
        return Verdict::Hold(op.head.key);
    }
    let given = op.head.mode();
    // A person's prompt that was left in dsh's queue may have run in another mode in between.
    let opens_the_op = step.opens_turn && is_its_prompt(step, op);
    let opening = given.filter(|given| opens_the_op && mode.is_some_and(|mode| mode != *given));
    Verdict::Run {
        op: Some(op.head.key),
        mode: loan::lowered_mode(mode, given, is_lent).or(opening),
    }
}
