//! Answers an approval or a question, and reports what dsh's log says came of it.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, PoisonError, Weak},
    time::Duration,
};

use crate::{
    compatibility::{CompatibilityGate, Feature},
    dsh::Upstream,
    ledger::{Claim, Ledger},
    model::{Answer, Approval, ApprovalKind, Decision, ErrorCode, Outcome, Question},
    problem::Problem,
    status::Status,
};

/// Covers a reconnect to dsh.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(5);
const CONFIRMATION_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Decider {
    upstream: Arc<Upstream>,
    ledger: Ledger,
    status: Status,
    compatibility: CompatibilityGate,
    /// One answer at a time for each approval, so that of two at once the second finds it decided.
    turns: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
}

impl Decider {
    pub fn new(
        upstream: Arc<Upstream>,
        ledger: Ledger,
        status: Status,
        compatibility: CompatibilityGate,
    ) -> Self {
        Self {
            upstream,
            ledger,
            status,
            compatibility,
            turns: Mutex::default(),
        }
    }

    pub async fn find(&self, id: &str) -> Result<Approval, Problem> {
        let wanted = id.to_owned();
        let found = self.ledger.read(move |db| db.approval(&wanted)).await?;
        found.ok_or_else(|| {
            Problem::new(
                ErrorCode::UnknownApproval,
                format!("there is no approval `{id}`"),
            )
        })
    }

    pub async fn decide(
        &self,
        id: &str,
        decision: Decision,
        by: &str,
    ) -> Result<Approval, Problem> {
        let turn = self.turn_for(id);
        let _turn = turn.lock().await;
        let approval = self.find(id).await?;
        let decision =
            fitted(decision, &approval).map_err(|why| Problem::new(ErrorCode::BadAnswer, why))?;
        if approval.outcome.is_some() {
            return Err(already_decided(&approval));
        }
        let is_question = approval.kind == ApprovalKind::Question;
        self.compatibility
            .permit(if is_question {
                Feature::Questions
            } else {
                Feature::Approvals
            })
            .await?;
        let client = self
            .upstream
            .client_within(CLIENT_TIMEOUT)
            .await
            .ok_or_else(|| self.status.not_ready())?;
        let claim = (id.to_owned(), decision.clone(), by.to_owned());
        if let Claim::Won { ticket } = self
            .ledger
            .write(move |db| db.claim_approval(&claim.0, &claim.1, &claim.2))
            .await?
            && !client
                .answer(&ticket, &approval.session_id, id, &decision)
                .await?
        {
            let id = id.to_owned();
            self.ledger.write(move |db| db.withdraw_claim(&id)).await?;
        }
        let decided = tokio::time::timeout(CONFIRMATION_TIMEOUT, self.outcome_of(id)).await.map_err(|_| {
            let detail = "the answer was sent, but dsh's log does not show it yet; look at the approval again";
            Problem::new(ErrorCode::Unconfirmed, detail)
        })??;
        if decided.decided_by.as_deref() == Some(by) {
            Ok(decided)
        } else {
            Err(already_decided(&decided))
        }
    }

    async fn outcome_of(&self, id: &str) -> Result<Approval, Problem> {
        let id = id.to_owned();
        Ok(self
            .ledger
            .until(move |db| {
                Ok(db
                    .approval(&id)?
                    .filter(|approval| approval.outcome.is_some()))
            })
            .await?)
    }

    fn turn_for(&self, id: &str) -> Arc<tokio::sync::Mutex<()>> {
        let mut turns = self.turns.lock().unwrap_or_else(PoisonError::into_inner);
        turns.retain(|_, turn| turn.strong_count() > 0);
        let turn = turns.get(id).and_then(Weak::upgrade).unwrap_or_default();
        turns.insert(id.to_owned(), Arc::downgrade(&turn));
        turn
    }
}

fn already_decided(approval: &Approval) -> Problem {
    let by = approval
        .decided_by
        .as_ref()
        .map(|by| format!(" by {by}"))
        .unwrap_or_default();
    let outcome = approval.outcome.map_or("decided", Outcome::as_str);
    Problem::new(
        ErrorCode::AlreadyDecided,
        format!("this was already decided: {outcome}{by}"),
    )
}

/// Checks a decision against what was asked, and puts answers in the questions' order, as dsh wants them.
fn fitted(decision: Decision, approval: &Approval) -> Result<Decision, String> {
    match (approval.kind, decision) {
        (
            ApprovalKind::Approval,
            decision @ Decision {
                outcome: Some(_),
                answers: None,
            },
        ) => Ok(decision),
        (ApprovalKind::Approval, _) => {
            Err("an approval takes `outcome`: `allowed-once` or `rejected`".into())
        }
        (
            ApprovalKind::Question,
            Decision {
                outcome: None,
                answers: Some(answers),
            },
        ) => {
            let questions = approval.questions.as_deref().unwrap_or_default();
            let ids = questions
                .iter()
                .map(|question| question.id.as_str())
                .collect::<Vec<_>>()
                .join(", ");
            let one_each = || format!("give exactly one answer to each of these questions: {ids}");
            if answers.len() != questions.len() {
                return Err(one_each());
            }
            let answers = questions.iter().map(|question| {
                fitted_answer(
                    answers
                        .iter()
                        .find(|answer| answer.id == question.id)
                        .ok_or_else(one_each)?
                        .clone(),
                    question,
                )
            });
            Ok(Decision {
                outcome: None,
                answers: Some(answers.collect::<Result<_, _>>()?),
            })
        }
        (ApprovalKind::Question, _) => {
            Err("a question takes `answers`: [{id, selected, custom}]".into())
        }
    }
}

fn fitted_answer(mut answer: Answer, question: &Question) -> Result<Answer, String> {
    let id = &question.id;
    let labels: Vec<_> = question
        .options
        .iter()
        .map(|option| &option.label)
        .collect();
    if let Some(unknown) = answer.selected.iter().find(|label| !labels.contains(label)) {
        return Err(format!(
            "`{unknown}` is not an option of `{id}`, which has {labels:?}; free text goes in `custom`"
        ));
    }
    let mut seen = HashSet::new();
    answer.selected.retain(|label| seen.insert(label.clone()));
    answer.custom = answer.custom.filter(|text| !text.trim().is_empty());
    if !question.multi_select && answer.selected.len() + usize::from(answer.custom.is_some()) > 1 {
        return Err(format!("`{id}` takes one option or free text, not several"));
    }
    Ok(answer)
}
