//! Ops as text for a model. Every id that it needs for its next call is in the text.

use crate::{
    cli::{
        ops::{TASK_CHARS, standing},
        print,
    },
    model::{ApprovalKind, Language, Op, OpStatus},
    text,
};

pub fn describe_list(ops: &[Op]) -> String {
    let mut lines = vec![format!(
        "{} ops (opId · status · time · sessionId · task)",
        ops.len()
    )];
    for op in ops {
        let status = standing(op);
        let took = print::duration(op.duration_ms);
        let session = op.session_id.as_deref().unwrap_or("-");
        let task = text::one_line(&op.task, TASK_CHARS);
        lines.push(format!(
            "{} · {status} · {took} · {session} · {task}",
            op.op_id
        ));
    }
    lines.join("\n")
}

pub fn describe(op: &Op, full_output: Option<String>) -> String {
    let mut lines = vec![
        format!("opId: {}", op.op_id),
        format!("sessionId: {}", op.session_id.as_deref().unwrap_or("-")),
        format!(
            "status: {} · {} · {} requests · {}",
            standing(op),
            print::duration(op.duration_ms),
            op.usage.requests,
            print::cost(&op.usage)
        ),
    ];
    if let Some(reason) = op.stop_reason {
        lines.push(format!("stopReason: {reason}"));
    }
    if let Some(error) = &op.error {
        lines.push(format!("error: {error}"));
    }
    lines.extend(
        op.describe_wait(Language::En)
            .map(|wait| format!("queued: it {wait}")),
    );
    lines.extend(op.notes.iter().map(|note| format!("note: {note}")));
    for work in &op.background {
        lines.push(format!(
            "still running, until dsh_cancel: {} {}",
            work.kind, work.brief
        ));
    }
    for approval in &op.pending_approvals {
        let tool = if approval.kind == ApprovalKind::Question {
            "dsh_answer"
        } else {
            "dsh_approve"
        };
        lines.push(format!(
            "\ndsh needs a decision. Call {tool} with approvalId: {}\n{}",
            approval.approval_id,
            approval.describe(Language::En)
        ));
    }
    if op.status == OpStatus::Running && op.pending_approvals.is_empty() {
        lines.push("Call dsh_wait with this opId for the result.".to_owned());
    }
    if let Some(output) = full_output {
        lines.push(format!("\n{output}"));
    } else if let Some(summary) = &op.summary {
        lines.push(format!("\n{}", summary.text));
        let shown_length = summary.text.encode_utf16().count() as i64;
        if summary.full_length > shown_length {
            lines.push(format!(
                "\n(dsh_ops with opId and fullOutput gives all {} characters.)",
                summary.full_length
            ));
        }
    }
    lines.join("\n")
}
