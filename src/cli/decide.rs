//! `approve` and `answer`: list what waits for a decision, and decide it.

use super::{
    BadUsage, Exit,
    approvals::{answer_to, decide, find},
    client::Client,
    follow, print, report,
};
use crate::model::{Approval, ApprovalList, Decision, Question, Verdict};

#[derive(clap::Args)]
pub struct Approve {
    approval_id: Option<String>,
    /// [default: allowed-once]
    outcome: Option<Verdict>,
    /// The same as the outcome `rejected`
    #[arg(long, requires = "approval_id", conflicts_with = "outcome")]
    reject: bool,
    /// Also allow exactly the same call again, for as long as its op runs
    #[arg(long, requires = "approval_id", conflicts_with_all = ["outcome", "reject", "reason"])]
    for_op: bool,
    /// Reject it, and tell the agent why
    #[arg(
        long,
        value_name = "TEXT",
        requires = "approval_id",
        allow_hyphen_values = true
    )]
    reason: Option<String>,
    #[command(flatten)]
    then: Then,
}

#[derive(clap::Args)]
struct Then {
    /// Go on waiting for the op, and exit as `run` would
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    style: report::Style,
}

#[derive(clap::Args)]
pub struct Answer {
    approval_id: String,
    /// An option's label or free text. With several questions, QUESTION_ID=TEXT for each. Repeat to
    /// choose several.
    #[arg(required = true, value_name = "ANSWER")]
    answers: Vec<String>,
    #[command(flatten)]
    then: Then,
}

impl Approve {
    pub async fn run(self, client: &Client) -> anyhow::Result<Exit> {
        let Some(id) = self.approval_id else {
            list(client, self.then.style.json).await?;
            return Ok(Exit::Done);
        };
        let implied = match self.reject || self.reason.is_some() {
            true => Verdict::Rejected,
            false if self.for_op => Verdict::AllowedForOp,
            false => Verdict::AllowedOnce,
        };
        let decision = Decision {
            reason: self.reason,
            ..self.outcome.unwrap_or(implied).into()
        };
        self.then
            .follow(client, &decide(client, &id, &decision).await?)
            .await
    }
}

impl Answer {
    pub async fn run(self, client: &Client) -> anyhow::Result<Exit> {
        let approval = find(client, &self.approval_id).await?;
        let questions = approval
            .questions
            .ok_or_else(|| BadUsage(t!("answer-given-to-approval")))?;
        let mut replies = vec![Vec::new(); questions.len()];
        for given in &self.answers {
            let (index, text) = question_for(given, &questions)?;
            replies[index].push(text);
        }
        let answers: Vec<_> = questions
            .iter()
            .zip(replies)
            .filter(|(_, replies)| !replies.is_empty())
            .map(|(question, replies)| answer_to(question, &replies))
            .collect();
        let decision = Decision::from(answers);
        let decided = decide(client, &self.approval_id, &decision).await?;
        self.then.follow(client, &decided).await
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
    Err(BadUsage(t!("answer-needs-question-id", forms)))
}

impl Then {
    async fn follow(&self, client: &Client, decided: &Approval) -> anyhow::Result<Exit> {
        let outcome = decided.outcome.map_or("", |outcome| outcome.as_str());
        let description = format!("{outcome}: {}", decided.describe());
        let Some(op_id) = decided.op_id.as_ref().filter(|_| self.wait) else {
            if self.style.json {
                print::json(decided)?
            } else {
                print::line(&description)?
            }
            return Ok(Exit::Done);
        };
        print::aside(&description);
        let op = follow::until_attention(client, op_id).await?;
        self.style.print(&op, client)?;
        Ok(report::exit_for(&op))
    }
}

async fn list(client: &Client, json: bool) -> anyhow::Result<()> {
    let list: ApprovalList = client.json(client.get("approvals")).await?;
    if json {
        return print::json(&list);
    }
    if list.approvals.is_empty() {
        return print::line(&t!("no-pending-approvals"));
    }
    let describe = |approval: &Approval| {
        let description = approval.describe();
        format!("{}\n{description}", approval.approval_id)
    };
    let described: Vec<_> = list.approvals.iter().map(describe).collect();
    print::line(&described.join("\n\n"))
}
