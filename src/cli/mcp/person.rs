//! Puts a decision to the client's person, where the client can do that. The model may decide only
//! what the person has left to it.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use rmcp::{Peer, RoleServer, model::ElicitResult};
use serde_json::Value;

use super::{Call, form};
use crate::{
    cli::{approvals, client::Client},
    model::{Actor, Approval, ApprovalId, Op},
};

#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// Sent as a request. A person may take longer over it than one call lasts.
    Open,
    /// Closed with no decision, which leaves it to the model.
    Closed,
}

#[derive(Clone, Default)]
pub struct Person(Arc<Mutex<HashMap<ApprovalId, Form>>>);

impl Person {
    /// Whether it is the person's to decide, even if they have not been asked yet.
    pub fn decides(&self, approval: &Approval, call: &Call) -> bool {
        shows_forms(call)
            && approval.outcome.is_none()
            && self.0.lock().get(&approval.approval_id) != Some(&Form::Closed)
    }

    /// The first thing that an op needs from the person.
    pub fn next_in<'a>(&self, op: &'a Op, call: &Call) -> Option<&'a Approval> {
        let mut pending = op.pending_approvals.iter();
        pending.find(|approval| self.decides(approval, call))
    }

    /// Sends the form as a request, unless it is open already.
    pub fn send_form(&self, approval: &Approval, call: &Call, client: &Client) {
        let id = approval.approval_id.clone();
        {
            let mut forms = self.0.lock();
            if forms.contains_key(&id) {
                return;
            }
            forms.insert(id.clone(), Form::Open);
        }
        let (person, approval) = (self.clone(), approval.clone());
        let (peer, client) = (call.peer.clone(), client.clone());
        tokio::spawn(async move {
            let Ok(result) = elicit(&peer, &approval).await else {
                person.0.lock().insert(id, Form::Closed);
                return;
            };
            if person.act_on(result, &approval, &client).await.is_err() {
                // If it is still pending, the person is asked again.
                person.0.lock().remove(&id);
            }
        });
    }

    /// Takes the form that came back with a call. Without one, the person is asked again.
    pub async fn take_form(&self, id: &str, answer: &Value, client: &Client) -> anyhow::Result<()> {
        let Ok(result) = serde_json::from_value(answer.clone()) else {
            return Ok(());
        };
        let approval = approvals::find(client, id).await?;
        self.act_on(result, &approval, client).await
    }

    async fn act_on(
        &self,
        result: ElicitResult,
        approval: &Approval,
        client: &Client,
    ) -> anyhow::Result<()> {
        let id = &approval.approval_id;
        let Some(decision) = form::decision_in(result, approval)? else {
            self.0.lock().insert(id.clone(), Form::Closed);
            return Ok(());
        };
        let client = client.clone().acting_as(Actor::McpPerson);
        approvals::decide(&client, id, &decision).await.map(drop)
    }
}

/// A client that names no mode of elicitation shows forms.
fn shows_forms(call: &Call) -> bool {
    let modes = call
        .client_capabilities()
        .and_then(|offered| offered.elicitation);
    modes.is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
}

async fn elicit(peer: &Peer<RoleServer>, approval: &Approval) -> anyhow::Result<ElicitResult> {
    let request = serde_json::from_value(form::request_for(approval))?;
    Ok(peer.create_elicitation(request).await?)
}
