//! The report on an op, for a person or an agent to check.

use super::{Exit, client::Client, print};
use crate::model::{Approval, ApprovalKind, Money, Op, OpStatus, Standing, StopReason, Usage};

const LISTED_FILES: usize = 50;
const CONTEXT_WARN_TOKENS: u32 = 200_000;
const TOOL_LINES: usize = 40;

#[derive(clap::Args)]
pub struct Style {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Give tokens, prices and the session in full
    #[arg(long, short)]
    verbose: bool,
    /// Suggest a new session above this many tokens of context; 0 never does
    #[arg(long, value_name = "TOKENS", default_value_t = CONTEXT_WARN_TOKENS)]
    context_warn_tokens: u32,
    /// Show at most this many of the latest tool calls, up to 100
    #[arg(long, value_name = "N", default_value_t = TOOL_LINES)]
    max_tool_lines: usize,
}

impl Default for Style {
    fn default() -> Self {
        Self {
            json: false,
            verbose: false,
            context_warn_tokens: CONTEXT_WARN_TOKENS,
            max_tool_lines: TOOL_LINES,
        }
    }
}

pub fn exit_for(op: &Op) -> Exit {
    exit_for_ending(op.status, op.stop_reason)
}

/// A command returns on a running op only when that op needs a decision.
fn exit_for_ending(status: OpStatus, stop_reason: Option<StopReason>) -> Exit {
    match (status, stop_reason) {
        (OpStatus::Running, _) => Exit::NeedsDecision,
        (OpStatus::Ok, _) => Exit::Done,
        (_, Some(StopReason::Timeout | StopReason::Budget)) => Exit::OverLimit,
        (_, Some(StopReason::Aborted)) => Exit::Cancelled,
        _ => Exit::Failed,
    }
}

impl Style {
    /// With `--json`, what to do about a pending decision goes to standard error.
    pub fn print(&self, op: &Op, client: &Client) -> anyhow::Result<()> {
        let command = client.command();
        let next_steps = self.next_steps(op, &command);
        if self.json {
            if let Some(steps) = &next_steps {
                print::aside(steps);
            }
            return print::json(op);
        }
        let answer = op
            .summary
            .as_ref()
            .filter(|summary| !summary.text.is_empty());
        let answer = answer.map(|summary| format!("## {}\n{}", t!("report-answer"), summary.text));
        let sections = [
            Some(outcome(op, &command)),
            self.evidence(op, &command),
            self.background(op, &command),
            answer,
            self.tool_calls(op),
            Some(if self.verbose {
                self.bookkeeping(op, &command)
            } else {
                self.footer(op)
            }),
            next_steps,
        ];
        let sections: Vec<_> = sections.into_iter().flatten().collect();
        print::line(&sections.join("\n\n"))
    }

    /// The ids and the figures, on two lines.
    fn footer(&self, op: &Op) -> String {
        let session = session(op).map(|session| format!("{}: {session}", t!("report-session")));
        let ids = [Some(format!("{}: {}", t!("report-op"), op.op_id)), session];
        let requests = t!("report-requests", requests = op.usage.all_requests());
        let large = op.context_tokens.filter(|tokens| self.is_large(*tokens));
        let figures = [
            Some(format!(
                "{}: {}",
                t!("report-cost"),
                op.usage.describe_cost()
            )),
            saving(op),
            Some(requests),
            op.model.clone(),
            large.map(|tokens| format!("{}: {}", t!("report-context"), self.context(tokens))),
        ];
        let line =
            |parts: &[Option<String>]| Vec::from_iter(parts.iter().flatten().cloned()).join(" · ");
        format!("{}\n{}", line(&ids), line(&figures))
    }

    fn bookkeeping(&self, op: &Op, command: &str) -> String {
        let mut lines = Vec::new();
        let mut row = |label: String, value: &str| {
            lines.push(format!("{label}: {value}"));
        };

        row(t!("report-op"), &with_note(&op.op_id, op.model.as_ref()));
        if let Some(session) = session(op) {
            row(t!("report-session"), &session);
        }
        row(t!("report-usage"), &usage(&op.usage));
        if let Some(tokens) = op.context_tokens {
            row(t!("report-context"), &self.context(tokens));
        }
        row(t!("report-cost"), &with_note(&cost(op), saving(op)));
        if let Some(cwd) = &op.cwd {
            row(t!("report-folder"), &with_note(cwd, op.permission_mode));
        }
        if let Some(project) = op
            .project
            .as_ref()
            .filter(|project| op.cwd.as_ref() != Some(project))
        {
            row(t!("report-project"), project);
        }
        row(
            t!("report-log"),
            &format!("{command} ops {} --events", op.op_id),
        );
        lines.join("\n")
    }

    fn is_large(&self, context_tokens: i64) -> bool {
        self.context_warn_tokens > 0 && context_tokens > self.context_warn_tokens.into()
    }

    fn context(&self, tokens: i64) -> String {
        let large = self.is_large(tokens);
        let hint = t!("report-context-large");
        format!(
            "{} tokens{}",
            print::count(tokens),
            if large { &hint } else { "" }
        )
    }

    /// Before the answer, which is only a claim.
    fn evidence(&self, op: &Op, command: &str) -> Option<String> {
        let mut sections = op.describe_evidence(LISTED_FILES);
        if let Some(changes) = op.changes.as_ref().filter(|changes| changes.has_files())
            && let Some(section) = sections.first_mut()
        {
            let actions: &[&str] = match changes.state {
                Standing::InProject => &["undo"],
                Standing::InWorktree => &["apply", "undo"],
                Standing::InBranch | Standing::Undone => &["apply"],
            };
            *section += &format!("\n$ {command} ops {} --diff", op.op_id);
            section.extend(
                actions
                    .iter()
                    .map(|action| format!("\n$ {command} {action} {}", op.op_id)),
            );
        }
        (!sections.is_empty()).then(|| sections.join("\n\n"))
    }

    fn background(&self, op: &Op, command: &str) -> Option<String> {
        op.background.first()?;
        let mut lines = vec![format!("## {}", t!("report-background-heading"))];
        lines.extend(
            op.background
                .iter()
                .map(|work| format!("- {}: {}", work.kind, work.brief)),
        );
        lines.push(format!(
            "{} {command} cancel {}",
            t!("report-background-how-to-end"),
            op.op_id
        ));
        Some(lines.join("\n"))
    }

    fn tool_calls(&self, op: &Op) -> Option<String> {
        if op.tool_call_count <= 0 {
            return None;
        }
        let mut lines = vec![format!(
            "## {} ({})",
            t!("report-tool-calls"),
            op.tool_call_count
        )];
        let first_shown = op.tool_calls.len().saturating_sub(self.max_tool_lines);
        let shown = &op.tool_calls[first_shown..];
        for call in shown {
            let failure = call.describe_failure();
            let failed = failure
                .map(|failure| format!(" [{failure}]"))
                .unwrap_or_default();
            lines.push(format!("- {}: {}{failed}", call.name, call.brief));
        }
        let more = op.tool_call_count - shown.len() as i64;
        if more > 0 {
            lines.push(t!("report-earlier-calls", more));
        }
        Some(lines.join("\n"))
    }

    fn next_steps(&self, op: &Op, command: &str) -> Option<String> {
        let steps = |approval: &Approval| {
            let id = &approval.approval_id;
            let commands = match approval.kind {
                ApprovalKind::Approval | ApprovalKind::Budget => {
                    format!("  {command} approve {id}\n  {command} approve {id} --reject")
                }
                ApprovalKind::Question => format!("  {command} answer {id} QUESTION_ID=ANSWER"),
            };
            format!(
                "## {}\n{}\n\n{commands}\n",
                t!("report-pending-heading"),
                approval.describe()
            )
        };
        let asked = op
            .pending_approvals
            .iter()
            .map(steps)
            .collect::<Vec<_>>()
            .join("\n");
        let wait = t!("report-how-to-keep-waiting");
        (!asked.is_empty()).then(|| format!("{asked}\n{wait}\n  {command} ops {} --wait", op.op_id))
    }
}

/// How it ended, what its check showed, and what to do about that.
fn outcome(op: &Op, command: &str) -> String {
    let took = op.duration_ms.map(|ms| crate::text::duration(Some(ms)));
    let mut lines = vec![format!(
        "{}: {}",
        t!("report-status"),
        with_note(&ending(op), took)
    )];
    lines.extend(op.describe_check(LISTED_FILES));
    // The line on the check has said it.
    let error = op
        .error
        .iter()
        .filter(|_| op.stop_reason != Some(StopReason::CheckFailed));
    lines.extend(error.map(|error| format!("{}: {error}", t!("report-error"))));
    lines.extend(
        op.describe_wait()
            .map(|wait| format!("{}: {wait}", t!("report-queue"))),
    );
    lines.extend(
        op.parent
            .iter()
            .map(|parent| t!("report-scheduled-by", parent)),
    );
    lines.extend(
        op.notes
            .iter()
            .map(|note| format!("{}: {note}", t!("report-note"))),
    );
    if op.can_resume && op.stop_reason != Some(StopReason::Aborted) {
        let is_over_budget = op.stop_reason == Some(StopReason::Budget);
        let flag = if is_over_budget {
            " --max-cost CNY"
        } else {
            ""
        };
        lines.push(format!("$ {command} resume {}{flag}", op.op_id));
    }
    lines.join("\n")
}

fn session(op: &Op) -> Option<String> {
    let standing = match op.continued {
        true => t!("report-session-continued"),
        false => t!("report-session-new"),
    };
    Some(format!("{} ({standing})", op.session_id.as_ref()?))
}

fn saving(op: &Op) -> Option<String> {
    op.saved
        .map(|saved| t!("report-saved", saved = saved.in_brief()))
}

fn with_note(value: &str, note: Option<impl std::fmt::Display>) -> String {
    match note {
        Some(note) => format!("{value} · {note}"),
        None => value.to_owned(),
    }
}

fn usage(usage: &Usage) -> String {
    let requests = print::count(usage.all_requests());
    let input = usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens;
    let input = print::count(input);
    let hits = print::count(usage.cache_read_tokens);
    let rate = print::hit_rate(usage);
    let output = print::count(usage.output_tokens);
    t!("report-usage-figures", requests, input, hits, rate, output)
}

fn ending(op: &Op) -> String {
    match (op.status, op.stop_reason) {
        (OpStatus::Running, _) if op.queued => t!("status-queued"),
        (OpStatus::Running, _) if !op.pending_approvals.is_empty() => {
            t!("status-needs-decision")
        }
        (OpStatus::Running, _) => t!("status-running"),
        (OpStatus::Interrupted, _) => t!("status-interrupted"),
        (_, Some(StopReason::MaxTokens)) => t!("status-max-tokens"),
        (OpStatus::Ok, _) if !op.expired_approvals.is_empty() => t!("status-done-in-part"),
        (OpStatus::Ok, _) => t!("status-done"),
        (_, Some(StopReason::CheckFailed)) => t!("status-check-failed"),
        (_, Some(StopReason::Aborted)) => t!("status-cancelled"),
        (_, Some(StopReason::Timeout)) => t!("status-timed-out"),
        (_, Some(StopReason::Budget)) => t!("status-over-budget"),
        (_, Some(StopReason::Blocked)) => t!("status-blocked"),
        _ => t!("status-failed"),
    }
}

fn cost(op: &Op) -> String {
    let usage = &op.usage;
    let detail = &op.cost_detail;
    let unmetered = usage.unmetered_requests;
    let Some(total) = usage.cost else {
        let more = (unmetered > 0).then(|| t!("cost-unmetered-count", unmetered));
        return with_note(&t!("cost-unpriced"), more);
    };
    if usage.requests == 0 && unmetered > 0 {
        return t!("cost-all-unmetered", unmetered);
    }
    let [total, hit, miss, output] =
        [total, detail.hit, detail.miss, detail.output].map(|amount: Money| format!("¥{amount}"));
    let tariff = match detail.peak_requests {
        0 => t!("cost-off-peak"),
        peak if peak == usage.requests => t!("cost-peak"),
        peak => t!("cost-partly-peak", peak),
    };
    let checked = &detail.prices_checked;
    let unpriced = usage.unpriced_requests;
    let breakdown = match detail.fees {
        Money(0) => t!("cost-breakdown", total, hit, miss, output),
        fees => t!("cost-breakdown-with-fees", total, hit, miss, output, fees),
    };
    let mut parts = vec![breakdown, tariff, t!("cost-prices-checked", checked)];
    if unpriced > 0 {
        parts.push(t!("cost-unpriced-count", unpriced));
    }
    if unmetered > 0 {
        parts.push(t!("cost-unmetered-count", unmetered));
    }
    parts.join(" · ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exit_code_tells_how_an_op_ended() {
        for (status, stop_reason, code) in [
            (OpStatus::Ok, None, 0),
            (OpStatus::Ok, Some(StopReason::MaxTokens), 0),
            (OpStatus::Error, None, 1),
            (OpStatus::Interrupted, None, 1),
            (OpStatus::Running, None, 3),
            (OpStatus::Error, Some(StopReason::Timeout), 4),
            (OpStatus::Error, Some(StopReason::Budget), 4),
            (OpStatus::Error, Some(StopReason::Aborted), 130),
        ] {
            let exit = exit_for_ending(status, stop_reason);
            assert_eq!(exit as u8, code, "{status:?}, {stop_reason:?}");
        }
    }
}
