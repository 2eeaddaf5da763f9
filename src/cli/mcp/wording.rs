//! Ops as text for a model. Every id that it needs for its next call is in the text.

use crate::{
    cli::{
        ops::{TASK_CHARS, standing},
        print,
    },
    model::{ApprovalKind, Op, OpStatus, Standing, Usage, UsageReport},
    text,
};

/// In characters. Clients cut or refuse a result of much more than 25,000 tokens.
const PAGE: usize = 16_000;
pub const MAX_RESULT: usize = PAGE + 1000;
const LISTED_FILES: usize = 30;

/// `tool` is what to call again for another page.
pub fn page_of(text: &str, page: Option<usize>, tool: &str) -> String {
    let (page, pages) = (
        page.unwrap_or(1).max(1),
        text.chars().count().div_ceil(PAGE).max(1),
    );
    let part: String = text
        .chars()
        .skip((page - 1).saturating_mul(PAGE))
        .take(PAGE)
        .collect();
    match pages {
        1 if page == 1 => part,
        _ if page < pages => format!(
            "{part}\n\n(Page {page} of {pages}. For more, call {tool} with page: {}.)",
            page + 1
        ),
        _ => format!("{part}\n\n(Page {page} of {pages}.)"),
    }
}

pub fn describe_first_page(op: &Op, is_with_person: bool) -> String {
    page_of(
        &describe(op, None, is_with_person),
        None,
        "dsh_ops with this opId and",
    )
}

pub fn describe_usage(report: &UsageReport) -> String {
    let line = |name: &str, usage: &Usage| {
        format!(
            "{name}: {} · {} requests",
            print::cost(usage),
            usage.requests
        )
    };
    let mut lines = vec![line("total", &report.total)];
    lines.extend(
        report
            .stale
            .then(|| "These figures are stale, and may be too low.".to_owned()),
    );
    lines.extend(
        report
            .groups
            .iter()
            .map(|group| line(&group.key, &group.usage)),
    );
    lines.join("\n")
}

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

/// The answer comes last, since it may run to further pages.
pub fn describe(op: &Op, full_output: Option<String>, is_with_person: bool) -> String {
    let mut lines = vec![
        format!("opId: {}", op.op_id),
        format!("sessionId: {}", op.session_id.as_deref().unwrap_or("-")),
        format!("folder: {}", op.cwd.as_deref().unwrap_or("-")),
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
    lines.extend(op.describe_wait().map(|wait| format!("queued: it {wait}")));
    lines.extend(op.notes.iter().map(|note| format!("note: {note}")));
    for work in &op.background {
        lines.push(format!(
            "still running, until dsh_cancel: {} {}",
            work.kind, work.brief
        ));
    }
    lines.extend(
        is_with_person
            .then(|| "dsh needs a decision from the user, whom dsh_wait asks.".to_owned()),
    );
    for approval in op.pending_approvals.iter().filter(|_| !is_with_person) {
        let tool = if approval.kind == ApprovalKind::Question {
            "dsh_answer"
        } else {
            "dsh_approve"
        };
        lines.push(format!(
            "\ndsh needs a decision. Call {tool} with approvalId: {}\n{}",
            approval.approval_id,
            approval.describe()
        ));
    }
    if op.status == OpStatus::Running && (op.pending_approvals.is_empty() || is_with_person) {
        lines.push("Call dsh_wait with this opId for the result.".to_owned());
    }
    if op.status != OpStatus::Running {
        lines.push("To follow up, give this sessionId to dsh_run.".to_owned());
    }
    lines.extend(
        op.changes
            .as_ref()
            .filter(|changes| changes.file_count > 0)
            .map(|changes| {
                let actions = match changes.state {
                    Standing::InProject => "dsh_undo takes them back",
                    Standing::InWorktree => {
                        "dsh_apply merges them into the project, and dsh_undo drops them"
                    }
                    Standing::Undone => "dsh_apply brings them back",
                };
                format!("dsh_diff shows the changes; {actions}.")
            }),
    );
    lines.extend(
        op.describe_evidence(LISTED_FILES)
            .iter()
            .map(|section| format!("\n{section}")),
    );
    if let Some(output) = full_output {
        lines.push(format!("\n## Output\n{output}"));
    } else if let Some(summary) = &op.summary {
        lines.push(format!("\n## Answer\n{}", summary.text));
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
