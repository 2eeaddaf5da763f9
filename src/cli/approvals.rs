//! `approve` and `answer`: list what waits for a decision, and decide it.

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
    /// An option's label or free text. With several questions, QUESTION_ID=TEXT for each. Repeat to
    /// choose several.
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
        let outcome = if self.reject {
            Verdict::Rejected
        } else {
            self.outcome
        };
        let decision = Decision {
            outcome: Some(outcome),
            answers: None,
        };
        let decided = decide(client, &id, &decision).await?;
        report(&decided, self.json)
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
            let (index, text) = question_for(given, &questions)?;
            replies[index].push(text);
        }
        let answers = questions
            .iter()
            .zip(replies)
            .filter(|(_, replies)| !replies.is_empty())
            .map(|(question, replies)| answer_to(question, &replies))
            .collect();
        let decision = Decision {
            outcome: None,
            answers: Some(answers),
        };
        let decided = decide(client, &self.approval_id, &decision).await?;
        report(&decided, self.json)
    }
}

/// Splits `QUESTION_ID=TEXT` into the question's index and the text. A lone question needs no id.
fn question_for<'a>(given: &'a str, questions: &[Question]) -> Result<(usize, &'a str), BadUsage> {
    if let Some((id, text)) = given.split_once('=')
        && let Some(index) = questions.iter().position(|question| question.id == id)
    {
        return Ok((index, text));
    }
    if questions.len() == 1 {
        return Ok((0, given));
    }
    let forms: Vec<_> = questions
        .iter()
        .map(|question| format!("{}=…", question.id))
        .collect();
    let forms = forms.join(" ");
    Err(BadUsage(format!(
        "say which question each answer is for: {forms}"
    )))
}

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

fn report(decided: &Approval, json: bool) -> anyhow::Result<()> {
    if json {
        return print::json(decided);
    }
    let outcome = decided.outcome.map_or("", |outcome| outcome.as_str());
    let description = decided.describe(Language::of_system());
    print::line(&format!("{outcome}: {description}"))
}

async fn list(client: &Client, json: bool) -> anyhow::Result<()> {
    let list: ApprovalList = client.json(client.get("approvals")).await?;
    if json {
        return print::json(&list);
    }
    if list.approvals.is_empty() {
        return print::line("Nothing is waiting for a decision.");
    }
    let describe = |approval: &Approval| {
        let description = approval.describe(Language::of_system());
        format!("{}\n{description}", approval.approval_id)
    };
    let described: Vec<_> = list.approvals.iter().map(describe).collect();
    print::line(&described.join("\n\n"))
}
