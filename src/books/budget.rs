//! Budgets: how much of them is spent, the warnings, and the question that holds a typed op.

use jiff::civil::Date;

use super::{approvals, ops};
use crate::{
    ledger::{Db, Result},
    lifecycle::{OpHead, OpKey, approval::Claim, budget, limits::Period},
    model::{
        ApprovalId, BalanceWarning, BudgetReport, BudgetUse, BudgetWarning, Budgets, Limit,
        LimitKind, Money, NoticeType, Time, Usage, Verdict, secret,
    },
    tariff::in_beijing,
};

const BALANCE: &str = "balance";

/// The day's and the month's budget, as far as they are set.
fn set_of(budgets: Budgets) -> impl Iterator<Item = (LimitKind, Money)> {
    let both = [
        (LimitKind::Day, budgets.day),
        (LimitKind::Month, budgets.month),
    ];
    both.into_iter()
        .filter_map(|(kind, budget)| Some((kind, budget?)))
}

/// The first and the last day of the present day or month.
fn days_of(period: LimitKind, now: Time) -> (Date, Date) {
    let today = in_beijing(now).date();
    match period {
        LimitKind::Month => (today.first_of_month(), today.last_of_month()),
        _ => (today, today),
    }
}

fn usage_in(db: Db, period: LimitKind, now: Time) -> Result<Usage> {
    let (first, last) = days_of(period, now);
    db.usage().between(first, last)
}

pub fn report(db: Db, budgets: Budgets, now: Time) -> Result<BudgetReport> {
    let use_of = |period, limit| {
        let usage = usage_in(db, period, now)?;
        Result::Ok(BudgetUse { limit, usage })
    };
    Ok(BudgetReport {
        day: use_of(LimitKind::Day, budgets.day)?,
        month: use_of(LimitKind::Month, budgets.month)?,
        max_cost: budgets.op,
        peak_until: db.tariffs.peak_until(now),
    })
}

pub(super) fn periods(db: Db, budgets: Budgets, now: Time) -> Result<Vec<Period>> {
    let period = |(kind, budget)| {
        let spent = usage_in(db, kind, now)?.cost.unwrap_or_default();
        Ok(Period {
            kind,
            budget,
            spent,
        })
    };
    set_of(budgets).map(period).collect()
}

/// A new day, or a budget that was changed, has a warning of its own.
fn warning_key(period: LimitKind, budget: Money, now: Time) -> String {
    format!("{} {budget}", days_of(period, now).0)
}

pub(super) fn warned(db: Db, budgets: Budgets, now: Time) -> Result<Vec<LimitKind>> {
    let mut warned = Vec::new();
    for (period, budget) in set_of(budgets) {
        if db.meta().warning(period.as_str())? == Some(warning_key(period, budget, now)) {
            warned.push(period);
        }
    }
    Ok(warned)
}

/// Does nothing if the warning is not due, or has been given.
pub fn warn(db: Db, budgets: Budgets, kind: LimitKind, now: Time) -> Result<()> {
    let is_due = |period: &Period| period.kind == kind && budget::calls_for_warning(period);
    let due = periods(db, budgets, now)?.into_iter().find(is_due);
    let Some(Period { budget, spent, .. }) = due else {
        return Ok(());
    };
    if warned(db, budgets, now)?.contains(&kind) {
        return Ok(());
    }
    let key = warning_key(kind, budget, now);
    db.meta().set_warning(kind.as_str(), Some(&key))?;
    let warning = BudgetWarning {
        period: kind,
        limit: budget,
        spent,
    };
    db.notices()
        .publish(NoticeType::BudgetReached, kind.as_str(), &warning)
}

/// Warns once, until the balance has been above the mark again or the mark is changed.
pub fn note_balance(db: Db, balance: f64, low_balance: Money) -> Result<()> {
    let key = (balance < f64::from(low_balance)).then(|| low_balance.to_string());
    if key == db.meta().warning(BALANCE)? {
        return Ok(());
    }
    db.meta().set_warning(BALANCE, key.as_deref())?;
    if key.is_none() {
        return db.notices().withdraw(BALANCE);
    }
    let warning = BalanceWarning {
        balance,
        low_balance,
    };
    db.notices()
        .publish(NoticeType::BalanceLow, BALANCE, &warning)
}

/// The limits that an op's person has let it go past.
pub(super) fn passed_by(db: Db, op: &OpHead) -> Result<Vec<LimitKind>> {
    let session_id = op.session_id.clone().unwrap_or_default();
    let mut passed = Vec::new();
    for (asker, limits) in db.approvals().passed_limits(&session_id)? {
        let kinds = limits.iter().map(|limit| limit.kind);
        passed.extend(kinds.filter(|kind| asker == op.key || budget::is_passed_for_session(*kind)));
    }
    Ok(passed)
}

pub(super) fn ops_being_asked(db: Db) -> Result<Vec<OpKey>> {
    let questions = db.approvals().open_budget_questions()?;
    Ok(questions.into_iter().map(|(_, op)| op).collect())
}

/// Several of an op's steps may reach a limit at once, and its person is asked once for them all.
pub fn ask(db: Db, op: OpKey, mut limits: Vec<Limit>, now: Time) -> Result<()> {
    let head = db.ops().head(op)?;
    let passed = passed_by(db, &head)?;
    limits.retain(|limit| !passed.contains(&limit.kind));
    let is_settled = limits.is_empty() || head.halted_by().is_some() || !db.turns().has_open(op)?;
    if is_settled || ops_being_asked(db)?.contains(&op) {
        return Ok(());
    }
    let id = ApprovalId::from(secret::new_id("budget"));
    db.approvals()
        .insert_budget_question(&id, op, &limits, now)?;
    approvals::announce(db, &id, NoticeType::ApprovalRequested, now).map(drop)
}

/// Does nothing if the question has been decided or withdrawn.
pub fn decide(db: Db, id: &ApprovalId, claim: Claim, now: Time) -> Result<()> {
    let verdict = claim.decision.outcome.unwrap_or(Verdict::Rejected);
    if db.approvals().set_claim(id, Some(claim))?.is_none() {
        return Ok(());
    }
    approvals::resolve(db, id, verdict.into(), None, now)?;
    if verdict == Verdict::Rejected
        && let Some((op, asked)) = db.approvals().op_of(id)?.zip(db.approvals().get(id)?)
        && let Some(limit) = asked.limits.first()
    {
        ops::stop(db, op, budget::stop_at(limit), now)?;
    }
    Ok(())
}
