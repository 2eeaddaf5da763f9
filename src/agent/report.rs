//! Ops as text for a model. Every id that it needs for its next call is in the text.

use std::time::Duration;

use super::Client;
use crate::{
    model::{ApprovalKind, Obstacle, Op, OpStatus, Standing, StopReason, Time},
    text,
};

const LISTED_FILES: usize = 30;
/// How much of its task an op's line in a list shows.
const TASK_CHARS: usize = 40;
/// A healthy dsh has taken an op by then.
const TIME_TO_START: Duration = Duration::from_secs(15);

#[derive(Clone, Copy)]
pub struct Reader {
    pub client: Client,
    /// What is pending is put to the user, so the model is not told how to decide it.
    pub person_decides: bool,
}

/// How much of dsh's own answer a report has.
pub enum Answer {
    Omitted,
    Summary,
    Full(String),
}

fn is_cancelled(op: &Op) -> bool {
    op.status == OpStatus::Error && op.stop_reason == Some(StopReason::Aborted)
}

/// The API has a cancelled op as an error, which an agent would try to mend.
fn standing(op: &Op) -> &'static str {
    if is_cancelled(op) {
        "cancelled"
    } else {
        op.standing()
    }
}

/// Returns the ops that the text lists, too. A list of errors leaves out those that were cancelled.
pub fn describe_list(mut ops: Vec<Op>, of_errors: bool, client: Client) -> (String, Vec<Op>) {
    let left_out = ops
        .extract_if(.., |op| of_errors && is_cancelled(op))
        .count();
    let mut lines = vec![format!(
        "{} (opId · status · time · sessionId · task)",
        text::counted(ops.len(), "op")
    )];
    for op in &ops {
        let status = standing(op);
        let took = text::duration(op.duration_ms);
        let session = op.session_id.as_deref().unwrap_or("-");
        let task = text::one_line(&op.task, TASK_CHARS);
        let mut line = format!("{} · {status} · {took} · {session} · {task}", op.op_id);
        // Under MCP an approval may be the user's to decide, and only the op's report says whose.
        if client == Client::Hana {
            for approval in &op.pending_approvals {
                line += &format!(" · waits on approvalId {}", approval.approval_id);
            }
        }
        lines.push(line);
    }
    if left_out > 0 {
        let cancelled = text::counted(left_out, "cancelled op");
        lines.push(format!("Left out, as no error: {cancelled}."));
    }
    (lines.join("\n"), ops)
}

/// The answer comes last, since it may run to further pages.
pub fn describe(op: &Op, answer: Answer, reader: Reader) -> String {
    let mut lines = facts(op);
    lines.extend(decisions(op, reader));
    lines.extend(next_steps(op, reader));
    let evidence = op.describe_evidence(LISTED_FILES);
    lines.extend(evidence.iter().map(|section| format!("\n{section}")));
    match answer {
        Answer::Omitted => {}
        Answer::Summary => lines.extend(summary(op, reader.client)),
        Answer::Full(output) => lines.push(format!("\n## Output\n{output}")),
    }
    lines.join("\n")
}

fn facts(op: &Op) -> Vec<String> {
    let mut lines = vec![
        format!("opId: {}", op.op_id),
        format!("sessionId: {}", op.session_id.as_deref().unwrap_or("-")),
        format!("folder: {}", op.cwd.as_deref().unwrap_or("-")),
        format!(
            "status: {} · {} · {} · {}",
            standing(op),
            text::duration(op.duration_ms),
            text::counted(op.usage.all_requests(), "request"),
            op.usage.describe_cost()
        ),
    ];
    if let Some(reason) = op.stop_reason {
        lines.push(format!("stopReason: {reason}"));
    }
    if let Some(error) = &op.error {
        let label = if is_cancelled(op) { "note" } else { "error" };
        lines.push(format!("{label}: {error}"));
    }
    lines.extend(op.describe_check(LISTED_FILES));
    let is_starting =
        op.queued_for == Some(Obstacle::Dsh) && Time::now() - op.started_at < TIME_TO_START;
    let wait = op.describe_wait().filter(|_| !is_starting);
    lines.extend(wait.map(|wait| format!("queued: it {wait}")));
    lines.extend(
        op.parent
            .iter()
            .map(|parent| format!("scheduled by: {parent}")),
    );
    lines.extend(
        op.saved
            .iter()
            .map(|saved| format!("saved off-peak: ¥{}", saved.in_brief())),
    );
    lines.extend(op.notes.iter().map(|note| format!("note: {note}")));
    for work in &op.background {
        lines.push(format!(
            "still running, until dsh_cancel: {} {}",
            work.kind, work.brief
        ));
    }
    lines
}

fn decisions(op: &Op, reader: Reader) -> Vec<String> {
    if reader.person_decides {
        return vec!["dsh needs a decision from the user, whom dsh_wait asks.".to_owned()];
    }
    let mut lines = Vec::new();
    for approval in &op.pending_approvals {
        let tool = match (approval.kind, reader.client) {
            (ApprovalKind::Question, Client::Mcp) => "dsh_answer with",
            (ApprovalKind::Question, Client::Hana) => "dsh_approve with `answers` and",
            (ApprovalKind::Approval | ApprovalKind::Budget, _) => "dsh_approve with",
        };
        lines.push(format!(
            "\ndsh needs a decision. Call {tool} approvalId: {}\n{}",
            approval.approval_id,
            approval.describe()
        ));
    }
    lines
}

fn next_steps(op: &Op, reader: Reader) -> Vec<String> {
    let mut lines = Vec::new();
    if op.status == OpStatus::Running {
        let model_decides = !op.pending_approvals.is_empty() && !reader.person_decides;
        if reader.client == Client::Mcp && !model_decides {
            lines.push("Call dsh_wait with this opId for the result.".to_owned());
        }
    } else {
        if is_cancelled(op) {
            lines.push("It was cancelled. Do not start it again unless the user asks.".to_owned());
        } else if op.can_resume {
            lines.push("Once the cause is mended, dsh_resume goes on with it.".to_owned());
        }
        lines.push("To follow up, give this sessionId to dsh_run.".to_owned());
    }
    if let Some(changes) = op.changes.as_ref().filter(|changes| changes.has_files()) {
        let actions = match changes.state {
            Standing::InProject => "dsh_undo takes them back",
            Standing::InWorktree => {
                "dsh_apply merges them into the project, and dsh_undo drops them"
            }
            Standing::InBranch => "dsh_apply brings them into the project's files too",
            Standing::Undone => "dsh_apply brings them back",
        };
        lines.push(format!("dsh_diff shows the changes; {actions}."));
    }
    lines
}

fn summary(op: &Op, client: Client) -> Option<String> {
    let summary = op.summary.as_ref()?;
    let mut text = format!("\n## Answer\n{}", summary.text);
    let shown_length = summary.text.encode_utf16().count() as i64;
    if summary.full_length > shown_length {
        let arguments = match client {
            Client::Mcp => "opId and fullOutput",
            Client::Hana => "opId",
        };
        let length = summary.full_length;
        text += &format!("\n\n(dsh_ops with {arguments} gives all {length} characters.)");
    }
    Some(text)
}
