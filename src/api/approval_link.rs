//! The page that a notice links to. Anyone who reads the topic or the group has the link, so by itself it only shows
//! and rejects. With `allow-from-link` it also allows that one call.

use axum::{
    Extension, Json,
    extract::{Path, State},
    response::{IntoResponse, Response},
};
use http::{Method, StatusCode, request::Parts};
use serde::Serialize;

use super::{
    App, Shared,
    extract::{Body, Id},
};
use crate::{
    api::pages,
    gate::Visitor,
    lifecycle::approval::BY_TIMEOUT,
    model::{Approval, ApprovalKind, Decision, ErrorCode, Problem, Verdict},
    notify::approval_url::{self, Grant},
};

/// Present if the browser is also logged in.
type Paired = Option<Extension<Visitor>>;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct View {
    approval: Approval,
    /// Whether the notifier's `details = false` keeps what was asked from this viewer.
    hidden: bool,
    /// Whether this viewer may allow the call once. Anything more takes a paired device.
    may_allow: bool,
    paired: bool,
}

fn grant(app: &App, token: &str) -> Result<Grant, Problem> {
    app.signer
        .open(token)
        .ok_or_else(|| Problem::new(ErrorCode::BadLink, t!("approval-link-invalid")))
}

fn view(mut approval: Approval, grant: &Grant, paired: bool) -> View {
    let hidden = !paired && !grant.sees_details;
    if hidden {
        approval = Approval {
            task: None,
            project: None,
            cwd: None,
            args: Default::default(),
            reason: None,
            questions: None,
            ..approval
        };
    }
    if !paired {
        approval.decided_by.take_if(|by| by != BY_TIMEOUT);
        approval.decision = None;
    }
    let link_allows = grant.may_allow && approval.kind != ApprovalKind::Question;
    View {
        may_allow: (paired || link_allows) && approval.is_known_whole(),
        approval,
        hidden,
        paired,
    }
}

pub async fn page(State(app): Shared, Id(token): Id) -> Result<Response, Problem> {
    grant(&app, &token)?;
    Ok(pages::approval(&format!(
        "{}{token}/assets",
        approval_url::PATH
    )))
}

pub async fn asset(
    State(app): Shared,
    Path((token, name)): Path<(String, String)>,
) -> Result<Response, Problem> {
    grant(&app, &token)?;
    pages::asset(&name)
}

pub async fn state(
    State(app): Shared,
    paired: Paired,
    Id(token): Id,
) -> Result<Json<View>, Problem> {
    let grant = grant(&app, &token)?;
    Ok(Json(view(
        app.ops.approvals.approval(&grant.approval_id).await?,
        &grant,
        paired.is_some(),
    )))
}

impl View {
    /// A reason or an answer reaches the agent as the user's own words, and allowing for the op
    /// covers later calls. A link alone does none of these.
    fn permits(&self, decision: &Decision) -> bool {
        if self.paired {
            return self.may_allow || decision.outcome == Some(Verdict::Rejected);
        }
        let is_only = |verdict: Verdict| *decision == Decision::from(verdict);
        // At a budget the two ways of allowing mean the same.
        let goes_on = self.approval.kind == ApprovalKind::Budget && is_only(Verdict::AllowedForOp);
        is_only(Verdict::Rejected) || (self.may_allow && (is_only(Verdict::AllowedOnce) || goes_on))
    }
}

pub async fn decide(
    State(app): Shared,
    paired: Paired,
    Id(token): Id,
    Body(decision): Body<Decision, 65_536>,
) -> Result<Json<View>, Problem> {
    let grant = grant(&app, &token)?;
    let asked = app.ops.approvals.approval(&grant.approval_id).await?;
    let shown = view(asked, &grant, paired.is_some());
    if !shown.permits(&decision) {
        let detail = match shown.may_allow {
            true => t!("approval-link-limited-outcomes"),
            false => t!("approval-link-rejects-only"),
        };
        return Err(Problem::new(ErrorCode::PairingRequired, detail));
    }
    let by = paired.as_ref().map_or_else(
        || format!("a {} link", grant.via),
        |visitor| visitor.identity.name(),
    );
    let decided = app
        .ops
        .approvals
        .decide(&grant.approval_id, decision, &by)
        .await
        .map_err(|problem| match paired {
            Some(_) => problem,
            None => for_link_holder(problem, &grant),
        })?;
    Ok(Json(view(decided, &grant, paired.is_some())))
}

/// Who decided, and in what words, is not for whoever holds the link.
fn for_link_holder(problem: Problem, grant: &Grant) -> Problem {
    let Some(decided) = problem.approval else {
        return problem;
    };
    let detail = match decided.decided_by.as_deref() {
        None | Some(BY_TIMEOUT) => problem.detail,
        Some(_) => t!("approval-already-decided").into(),
    };
    Problem {
        approval: Some(Box::new(view(*decided, grant, false).approval)),
        ..Problem::new(problem.code, detail)
    }
}

/// Whether a request is [`decide`] or its preflight: the one thing that another site's page, such
/// as ntfy's web app, may ask.
pub fn is_decision(request: &Parts) -> bool {
    let token = request.uri.path().strip_prefix(approval_url::PATH);
    matches!(request.method, Method::POST | Method::OPTIONS)
        && token.is_some_and(|token| !token.contains('/'))
}

pub async fn preflight() -> impl IntoResponse {
    let allowed = [
        ("access-control-allow-methods", "POST"),
        ("access-control-allow-headers", "content-type"),
        ("access-control-allow-private-network", "true"),
    ];
    (StatusCode::NO_CONTENT, allowed)
}
