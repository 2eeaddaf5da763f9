//! `approve` and `answer`.

use super::{
    BadUsage,
    client::{Client, segment},
    print,
};
use crate::model::{self, Approval, ApprovalList, Decision, Language, Question, Verdict};

#[derive(clap::Args)]
pub struct Approve {
    approval_id: Option<String>,
    #[arg(default_value_t = Verdict::AllowedOnce)]
    outcome: Verdict,
    /// The same as the outcome `rejected`
    #[arg(long, requires = "approval_id", conflicts_with = "outcome")]
    reject: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct Answer {
    approval_id: String,
    /// An option's label or free text. With several questions, QUESTION_ID=TEXT for each. Repeat to choose several.
    #[arg(required = true, value_name = "ANSWER")]
    answers: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Approve {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        let Some(id) = self.approval_id else {
            return list(client, self.json).await;
        };
        let outcome = Some(if self.reject {
            Verdict::Rejected
        } else {
            self.outcome
        });
        report(
            &decide(
                client,
                &id,
                &Decision {
                    outcome,
                    answers: None,
                },
            )
            .await?,
            self.json,
        )
    }
}

impl Answer {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        let approval = find(client, &self.approval_id).await?;
        let questions = approval
            .questions
            .ok_or_else(|| BadUsage("that is an approval, not a question; use `approve`".into()))?;
        let mut replies = vec![Vec::new(); questions.len()];
        for given in &self.answers {
            let named = given
                .split_once('=')
                .and_then(|(id, text)| Some((questions.iter().position(|it| it.id == id)?, text)));
            let ids = || {
                questions
                    .iter()
                    .map(|question| format!("{}=…", question.id))
                    .collect::<Vec<_>>()
                    .join(" ")
            };
            let (at, text) = named
                .or((questions.len() == 1).then_some((0, given)))
                .ok_or_else(|| {
                    BadUsage(format!("say which question each answer is for: {}", ids()))
                })?;
            replies[at].push(text);
        }
        let answered = questions
            .iter()
            .zip(replies)
            .filter(|(_, replies)| !replies.is_empty());
        let answers = Some(
            answered
                .map(|(question, replies)| answer_to(question, &replies))
                .collect(),
        );
        report(
            &decide(
                client,
                &self.approval_id,
                &Decision {
                    outcome: None,
                    answers,
                },
            )
            .await?,
            self.json,
        )
    }
}

/// A reply that is an option's label, in any letter case, chooses it. Anything else is free text.
pub fn answer_to(question: &Question, replies: &[&str]) -> model::Answer {
    let (mut selected, mut custom) = (Vec::new(), Vec::new());
    for reply in replies.iter().map(|reply| reply.trim()) {
        let labels = || question.options.iter().map(|option| &option.label);
        match labels()
            .find(|label| *label == reply)
            .or_else(|| labels().find(|label| label.to_lowercase() == reply.to_lowercase()))
        {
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
    client
        .json(client.get(&format!("approvals/{}", segment(id))))
        .await
}

pub async fn decide(client: &Client, id: &str, decision: &Decision) -> anyhow::Result<Approval> {
    client
        .json(
            client
                .post(&format!("approvals/{}", segment(id)))
                .json(decision),
        )
        .await
}

fn report(decided: &Approval, json: bool) -> anyhow::Result<()> {
    let outcome = decided.outcome.map_or("", |outcome| outcome.as_str());
    if json {
        print::json(decided)
    } else {
        print::line(&format!(
            "{outcome}: {}",
            decided.describe(Language::of_system())
        ))
    }
}

async fn list(client: &Client, json: bool) -> anyhow::Result<()> {
    let list: ApprovalList = client.json(client.get("approvals")).await?;
    if json {
        return print::json(&list);
    }
    let described = list
        .approvals
        .iter()
        .map(|it| format!("{}\n{}", it.approval_id, it.describe(Language::of_system())));
    let described = described.collect::<Vec<_>>().join("\n\n");
    print::line(if described.is_empty() {
        "Nothing is waiting for a decision."
    } else {
        &described
    })
}
