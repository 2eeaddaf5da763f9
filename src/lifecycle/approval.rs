//! The rules of approvals and questions.

use std::collections::HashSet;

use serde_json::Value;

use super::WEB_CALLER;
use crate::model::{Answer, Approval, ApprovalKind, Decision, Outcome, Question, Verdict};

/// Who is said to have decided when nobody did.
pub const BY_TIMEOUT: &str = "timeout";
const NOBODY_ANSWERED: &str = "Nobody answered in time. This is not consent: \
    go on only with what needs no answer, and say what is still open.";

/// A decision that the gateway has sent, or is about to.
#[derive(Clone, Debug, PartialEq)]
pub struct Claim {
    pub decision: Decision,
    pub by: String,
}

/// Who decided, and the decision where it is known.
#[derive(Debug, PartialEq)]
pub struct Credit {
    pub by: String,
    pub decision: Option<Decision>,
}

/// Silence never approves.
pub fn answer_of_silence(approval: &Approval) -> Decision {
    let Some(questions) = &approval.questions else {
        return Decision::from(Verdict::Rejected);
    };
    let unanswered = |question: &Question| Answer {
        id: question.id.clone(),
        selected: Vec::new(),
        custom: Some(NOBODY_ANSWERED.to_owned()),
    };
    Decision::from(questions.iter().map(unanswered).collect::<Vec<_>>())
}

/// Whose decision counted. dsh takes the first answer from anywhere, so ours did only if the log
/// agrees with it. `logged` is a question's answers, where the log shows them.
pub fn credit(outcome: Outcome, claim: Option<Claim>, logged: Option<Decision>) -> Option<Credit> {
    if matches!(outcome, Outcome::Cancelled | Outcome::Unavailable) {
        return None;
    }
    let counted = |claim: &Claim| match claim.decision.outcome {
        Some(verdict) => Outcome::from(verdict) == outcome,
        None => logged
            .as_ref()
            .is_none_or(|logged| *logged == claim.decision),
    };
    Some(match claim.filter(counted) {
        Some(Claim { decision, by }) => Credit {
            by,
            decision: Some(decision),
        },
        None => Credit {
            by: WEB_CALLER.to_owned(),
            decision: logged,
        },
    })
}

/// Which open call asks these questions, by its place among their arguments; dsh does not say. It is
/// the one that has them, or else, as when a plan is put up for review, the latest that has none.
pub fn asker(open_calls: &[Value], questions: &[Question]) -> Option<usize> {
    let first_question = questions.first().map(|first| first.question.as_str());
    let has_them = |args: &Value| args["questions"][0]["question"].as_str() == first_question;
    let has_none = |args: &Value| args["questions"].is_null();
    open_calls
        .iter()
        .position(has_them)
        .or_else(|| open_calls.iter().rposition(has_none))
}

/// Checks a decision against what was asked, and puts answers in the questions' order, as dsh wants.
pub fn fit(decision: Decision, approval: &Approval) -> Result<Decision, String> {
    if decision.reason.is_some() && decision.outcome != Some(Verdict::Rejected) {
        return Err(t!("reason-needs-rejection"));
    }
    if decision.outcome == Some(Verdict::AllowedForOp)
        && approval.kind != ApprovalKind::Budget
        && (approval.args.is_null() || approval.op_id.is_none())
    {
        return Err(t!("grant-needs-known-arguments"));
    }
    match (approval.kind, decision) {
        (
            ApprovalKind::Approval | ApprovalKind::Budget,
            decision @ Decision {
                outcome: Some(_),
                answers: None,
                ..
            },
        ) => Ok(decision),
        (ApprovalKind::Approval | ApprovalKind::Budget, _) => Err(t!("approval-needs-outcome")),
        (
            ApprovalKind::Question,
            Decision {
                outcome: None,
                answers: Some(answers),
                ..
            },
        ) => {
            let questions = approval.questions.as_deref().unwrap_or_default();
            Ok(Decision::from(fit_answers(&answers, questions)?))
        }
        (ApprovalKind::Question, _) => Err(t!("question-needs-answers")),
    }
}

fn fit_answers(answers: &[Answer], questions: &[Question]) -> Result<Vec<Answer>, String> {
    let ids: Vec<_> = questions
        .iter()
        .map(|question| question.id.as_str())
        .collect();
    let one_each = || t!("answers-must-match-questions", ids = ids.join(", "));
    if answers.len() != questions.len() {
        return Err(one_each());
    }
    let answer_to = |question: &Question| {
        let answer = answers.iter().find(|answer| answer.id == question.id);
        fit_answer(answer.ok_or_else(one_each)?.clone(), question)
    };
    questions.iter().map(answer_to).collect()
}

fn fit_answer(mut answer: Answer, question: &Question) -> Result<Answer, String> {
    let id = &question.id;
    let labels: Vec<_> = question
        .options
        .iter()
        .map(|option| &option.label)
        .collect();
    if let Some(unknown) = answer.selected.iter().find(|label| !labels.contains(label)) {
        return Err(t!(
            "answer-option-unknown",
            unknown,
            id,
            labels = format!("{labels:?}")
        ));
    }
    let mut seen = HashSet::new();
    answer.selected.retain(|label| seen.insert(label.clone()));
    answer.custom = answer.custom.filter(|text| !text.trim().is_empty());
    if question.multi_select {
        return Ok(answer);
    }
    if answer.selected.len() > 1 {
        return Err(t!("answer-takes-one-option", id));
    }
    // dsh takes an option or free text, so an option with a note goes as text that holds both.
    if let Some(note) = &mut answer.custom
        && let Some(label) = answer.selected.pop()
    {
        *note = format!("{label}\n\n{note}");
    }
    Ok(answer)
}
