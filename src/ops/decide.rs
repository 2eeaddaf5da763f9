//! Answers an approval or a question, and reports what dsh's log says came of it.

use std::time::Duration;

use super::edges::Edges;
use crate::{
    books,
    health::Feature,
    ledger::Db,
    lifecycle::approval::{self, Claim},
    model::{
        Approval, ApprovalId, ApprovalKind, Decision, ErrorCode, Outcome, Problem, Ticket, Time,
    },
    platform::Locks,
};

/// Covers a reconnect to dsh.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(5);
const CONFIRMATION_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Approvals {
    edges: Edges,
    /// So that of two answers at once, the second finds the approval decided.
    locks: Locks<ApprovalId>,
}

impl Approvals {
    pub(super) fn new(edges: Edges) -> Self {
        Self {
            edges,
            locks: Locks::default(),
        }
    }

    /// By its id, or by the start of that. Those that are decided count, so that a start never comes
    /// to mean another approval.
    pub async fn approval(&self, id: &ApprovalId) -> Result<Approval, Problem> {
        let wanted = id.clone();
        let found = self.edges.ledger.read(move |db| {
            if let Some(exact) = db.approvals().get(&wanted)? {
                return Ok(vec![exact]);
            }
            let fitting = db.approvals().beginning_with(&wanted)?;
            fitting
                .iter()
                .filter_map(|id| db.approvals().get(id).transpose())
                .collect()
        });
        match <[_; 1]>::try_from(found.await?) {
            Ok([only]) => Ok(only),
            Err(none) if none.is_empty() => Err(Problem::new(
                ErrorCode::UnknownApproval,
                t!("approval-unknown", id),
            )),
            Err(several) => {
                let fitting = Vec::from_iter(several.iter().map(|it| &*it.approval_id)).join(", ");
                Err(Problem::new(
                    ErrorCode::BadRequest,
                    t!("approval-id-ambiguous", id, fitting),
                ))
            }
        }
    }

    pub async fn decide(
        &self,
        id: &ApprovalId,
        decision: Decision,
        by: &str,
    ) -> Result<Approval, Problem> {
        let id = &self.approval(id).await?.approval_id;
        let _alone = self.locks.lock(id).await;
        let asked = self.approval(id).await?;
        let decision = approval::fit(decision, &asked)
            .map_err(|why| Problem::new(ErrorCode::BadAnswer, why))?;
        if asked.outcome.is_some() {
            return Err(already_decided(asked));
        }
        let feature = match asked.kind {
            ApprovalKind::Approval => Feature::Approvals,
            ApprovalKind::Question => Feature::Questions,
            ApprovalKind::Budget => return self.decide_at_budget(id, decision, by).await,
        };
        self.edges.compatibility.permit(feature).await?;
        let client = self.edges.client_within(CLIENT_TIMEOUT).await?;

        // First, so that the agent reads it together with the rejection.
        if let Some((reason, op_id)) = decision
            .reason
            .as_ref()
            .filter(|reason| !reason.trim().is_empty())
            .zip(asked.op_id.as_ref())
        {
            let text = format!("I rejected `{}`. {reason}", asked.in_brief());
            let op = self.edges.find(op_id.clone()).await?;
            let session_id = self.edges.head(op).await?.session_id.unwrap_or_default();
            self.edges.tell(op, op_id, &session_id, &text).await?;
        }
        // Stored first, so that the outcome can be credited even after a restart.
        let claim = Claim {
            decision: decision.clone(),
            by: by.to_owned(),
        };
        if let Some(ticket) = self.set_claim(id, Some(claim)).await?
            && !client
                .answer(&ticket, &asked.session_id, id, &decision)
                .await?
        {
            self.set_claim(id, None).await?;
        }
        as_decided_by(self.until_decided(id).await?, by)
    }

    /// The question is the gateway's own, so the ledger has the last word.
    async fn decide_at_budget(
        &self,
        id: &ApprovalId,
        decision: Decision,
        by: &str,
    ) -> Result<Approval, Problem> {
        let claim = Claim {
            decision,
            by: by.to_owned(),
        };
        let asked = id.clone();
        let decide = move |db: Db| books::budget::decide(db, &asked, claim, Time::now());
        self.edges.ledger.write(decide).await?;
        as_decided_by(self.approval(id).await?, by)
    }

    async fn set_claim(
        &self,
        id: &ApprovalId,
        claim: Option<Claim>,
    ) -> Result<Option<Ticket>, Problem> {
        let id = id.clone();
        Ok(self
            .edges
            .ledger
            .write(move |db| db.approvals().set_claim(&id, claim))
            .await?)
    }

    async fn until_decided(&self, id: &ApprovalId) -> Result<Approval, Problem> {
        let id = id.clone();
        let decided = self.edges.ledger.until(move |db| {
            Ok(db
                .approvals()
                .get(&id)?
                .filter(|asked| asked.outcome.is_some()))
        });
        let Ok(decided) = tokio::time::timeout(CONFIRMATION_TIMEOUT, decided).await else {
            let detail = t!("decision-unconfirmed");
            return Err(Problem::new(ErrorCode::Unconfirmed, detail));
        };
        Ok(decided?)
    }
}

fn as_decided_by(decided: Approval, by: &str) -> Result<Approval, Problem> {
    match decided.decided_by.as_deref() == Some(by) {
        true => Ok(decided),
        false => Err(already_decided(decided)),
    }
}

fn already_decided(approval: Approval) -> Problem {
    let outcome = approval.outcome.map_or("decided", Outcome::as_str);
    let detail = match approval.decided_by.as_deref() {
        Some(approval::BY_TIMEOUT) => t!("approval-expired"),
        Some(by) => {
            let by = t!("decided-by-suffix", by);
            t!("approval-already-decided-as", outcome, by)
        }
        None => t!("approval-withdrawn"),
    };
    Problem {
        approval: Some(Box::new(approval)),
        ..Problem::new(ErrorCode::AlreadyDecided, detail)
    }
}
