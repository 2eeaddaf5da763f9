//! Reads and decides approvals through the API, for every command that does so.

use super::client::{Client, segment};
use crate::model::{self, Approval, Decision, Question};

/// A reply that is an option's label, in any letter case, chooses it. Anything else is free text.
pub fn answer_to(question: &Question, replies: &[&str]) -> model::Answer {
    let mut selected = Vec::new();
    let mut custom = Vec::new();
    for reply in replies.iter().map(|reply| reply.trim()) {
        let labels = || question.options.iter().map(|option| &option.label);
        let exact = labels().find(|label| *label == reply);
        let in_any_case = labels().find(|label| label.to_lowercase() == reply.to_lowercase());
        match exact.or(in_any_case) {
            Some(label) => selected.push(label.clone()),
            None => custom.push(reply),
        }
    }
    model::Answer {
        id: question.id.clone(),
        selected,
        custom: (!custom.is_empty()).then(|| custom.join(" ")),
    }
}

pub async fn find(client: &Client, id: &str) -> anyhow::Result<Approval> {
    let route = format!("approvals/{}", segment(id));
    client.json(client.get(&route)).await
}

pub async fn decide(client: &Client, id: &str, decision: &Decision) -> anyhow::Result<Approval> {
    let route = format!("approvals/{}", segment(id));
    client.json(client.post(&route).json(decision)).await
}
