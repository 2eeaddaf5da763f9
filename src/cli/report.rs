//! The report on an op, for a person or an agent to check.

use super::{Exit, client::Client, print};
use crate::model::{
    Approval, ApprovalKind, Language, Money, Op, OpStatus, Standing, StopReason, Usage,
};

const LISTED_FILES: usize = 50;

#[derive(clap::Args)]
pub struct Style {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// The report's language [default: the locale's]
    #[arg(long, ignore_case = true)]
    lang: Option<Language>,
    /// Suggest a new session above this many tokens of context; 0 never does
    #[arg(long, value_name = "TOKENS", default_value_t = 200_000)]
    context_warn_tokens: u32,
    /// Show at most this many of the latest tool calls, up to 100
    #[arg(long, value_name = "N", default_value_t = 40)]
    max_tool_lines: usize,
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
    pub fn language(&self) -> Language {
        self.lang.unwrap_or_else(Language::of_system)
    }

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
        let answer = answer.map(|summary| {
            format!(
                "## {}\n{}",
                self.language().pick("回答", "Answer"),
                summary.text
            )
        });
        let sections = [
            Some(self.facts(op, &command)),
            self.background(op, &command),
            self.tool_calls(op),
            answer,
            self.evidence(op, &command),
            next_steps,
        ];
        let sections: Vec<_> = sections.into_iter().flatten().collect();
        print::line(&sections.join("\n\n"))
    }

    fn facts(&self, op: &Op, command: &str) -> String {
        let language = self.language();
        let continued = if op.continued {
            language.pick("继续", "continued")
        } else {
            language.pick("新会话", "new")
        };
        let mut lines = Vec::new();
        let mut row = |zh, en, value: &str| {
            lines.push(format!("{}: {value}", language.pick(zh, en)));
        };

        let took = op.duration_ms.map(|ms| print::duration(Some(ms)));
        row("状态", "Status", &with_note(ending(op, language), took));
        if let Some(error) = &op.error {
            row("原因", "Error", error);
        }
        if let Some(wait) = op.describe_wait(language) {
            row("排队", "Queue", &wait);
        }
        for note in &op.notes {
            row("注意", "Note", note);
        }
        row("任务", "Op", &with_note(&op.op_id, op.model.as_ref()));
        if let Some(session_id) = &op.session_id {
            row("会话", "Session", &format!("{session_id} ({continued})"));
        }
        row("用量", "Usage", &usage(&op.usage, language));
        if let Some(tokens) = op.context_tokens {
            row("上下文", "Context", &self.context(tokens));
        }
        row("费用", "Cost", &cost(op, language));
        if let Some(cwd) = &op.cwd {
            row("目录", "Folder", &with_note(cwd, op.permission_mode));
        }
        if let Some(project) = op
            .project
            .as_ref()
            .filter(|project| op.cwd.as_ref() != Some(project))
        {
            row("项目", "Project", project);
        }
        row(
            "日志",
            "Log",
            &format!("{command} ops {} --events", op.op_id),
        );
        lines.join("\n")
    }

    fn context(&self, tokens: i64) -> String {
        let large = self.context_warn_tokens > 0 && tokens > self.context_warn_tokens.into();
        let hint = self.language().pick(
            "，已经很大，下次建议加 --new-session",
            ", which is large; consider --new-session next time",
        );
        format!(
            "{} tokens{}",
            print::count(tokens),
            if large { hint } else { "" }
        )
    }

    /// After the answer, which is only a claim.
    fn evidence(&self, op: &Op, command: &str) -> Option<String> {
        let mut sections = op.describe_evidence(self.language(), LISTED_FILES);
        if let Some(changes) = op.changes.as_ref().filter(|changes| changes.file_count > 0)
            && let Some(section) = sections.first_mut()
        {
            let actions: &[&str] = match changes.state {
                Standing::InProject => &["undo"],
                Standing::InWorktree => &["apply", "undo"],
                Standing::Undone => &["apply"],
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
        let language = self.language();
        let mut lines = vec![format!(
            "## {}",
            language.pick("仍在后台运行", "Still running")
        )];
        lines.extend(
            op.background
                .iter()
                .map(|work| format!("- {}: {}", work.kind, work.brief)),
        );
        lines.push(format!(
            "{} {command} cancel {}",
            language.pick("结束它们：", "To end them:"),
            op.op_id
        ));
        Some(lines.join("\n"))
    }

    fn tool_calls(&self, op: &Op) -> Option<String> {
        if op.tool_call_count <= 0 {
            return None;
        }
        let language = self.language();
        let mut lines = vec![format!(
            "## {} ({})",
            language.pick("工具调用", "Tool calls"),
            op.tool_call_count
        )];
        let first_shown = op.tool_calls.len().saturating_sub(self.max_tool_lines);
        let shown = &op.tool_calls[first_shown..];
        for call in shown {
            let failure = call.describe_failure(language);
            let failed = failure
                .map(|failure| format!(" [{failure}]"))
                .unwrap_or_default();
            lines.push(format!("- {}: {}{failed}", call.name, call.brief));
        }
        let more = op.tool_call_count - shown.len() as i64;
        if more > 0 {
            lines.push(language.pick(
                format!("… 此前另有 {more} 次"),
                format!("… and {more} earlier"),
            ));
        }
        Some(lines.join("\n"))
    }

    fn next_steps(&self, op: &Op, command: &str) -> Option<String> {
        let language = self.language();
        let steps = |approval: &Approval| {
            let id = &approval.approval_id;
            let commands = match approval.kind {
                ApprovalKind::Approval => {
                    format!("  {command} approve {id}\n  {command} approve {id} --reject")
                }
                ApprovalKind::Question => format!("  {command} answer {id} QUESTION_ID=ANSWER"),
            };
            format!(
                "## {}\n{}\n\n{commands}\n",
                language.pick("等待决定", "Waiting for a decision"),
                approval.describe(language)
            )
        };
        let asked = op
            .pending_approvals
            .iter()
            .map(steps)
            .collect::<Vec<_>>()
            .join("\n");
        let wait = language.pick("然后继续等待：", "Then go on waiting:");
        (!asked.is_empty()).then(|| format!("{asked}\n{wait}\n  {command} ops {} --wait", op.op_id))
    }
}

fn with_note(value: &str, note: Option<impl std::fmt::Display>) -> String {
    match note {
        Some(note) => format!("{value} · {note}"),
        None => value.to_owned(),
    }
}

fn usage(usage: &Usage, language: Language) -> String {
    let requests = print::count(usage.requests);
    let input = usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens;
    let input = print::count(input);
    let hits = print::count(usage.cache_read_tokens);
    let rate = print::hit_rate(usage);
    let output = print::count(usage.output_tokens);
    language.pick(
        format!(
            "{requests} 次请求 · 输入 {input} tokens，缓存命中 {hits}（{rate}）· 输出 {output}"
        ),
        format!(
            "{requests} requests · input {input} tokens, cache hits {hits} ({rate}) · \
             output {output}"
        ),
    )
}

fn ending(op: &Op, language: Language) -> &'static str {
    let (zh, en) = match (op.status, op.stop_reason) {
        (OpStatus::Running, _) if op.queued => ("排队中", "queued"),
        (OpStatus::Running, _) if !op.pending_approvals.is_empty() => {
            ("等待决定", "needs a decision")
        }
        (OpStatus::Running, _) => ("运行中", "running"),
        (OpStatus::Interrupted, _) => ("已中断", "interrupted"),
        (_, Some(StopReason::MaxTokens)) => (
            "已完成，但回答达到长度上限",
            "done, but the answer hit the token limit",
        ),
        (OpStatus::Ok, _) => ("已完成", "done"),
        (_, Some(StopReason::Aborted)) => ("已取消", "cancelled"),
        (_, Some(StopReason::Timeout)) => ("超时", "timed out"),
        (_, Some(StopReason::Budget)) => ("超出预算", "over budget"),
        (_, Some(StopReason::Blocked)) => ("已阻止", "blocked"),
        _ => ("失败", "failed"),
    };
    language.pick(zh, en)
}

fn cost(op: &Op, language: Language) -> String {
    let usage = &op.usage;
    let detail = &op.cost_detail;
    let Some(total) = usage.cost else {
        return language
            .pick(
                "未定价（没有该模型的价格）",
                "unpriced (no price is known for this model)",
            )
            .to_owned();
    };
    let [total, hit, miss, output] =
        [total, detail.hit, detail.miss, detail.output].map(|amount: Money| format!("¥{amount}"));
    let tariff = match detail.peak_requests {
        0 => language.pick("闲时价", "off-peak").to_owned(),
        peak if peak == usage.requests => language.pick("高峰价", "peak").to_owned(),
        peak => language.pick(
            format!("{peak} 次按高峰价，其余按闲时价"),
            format!("{peak} requests at peak, the rest off-peak"),
        ),
    };
    let checked = &detail.prices_checked;
    let unpriced = usage.unpriced_requests;
    let unmetered = usage.unmetered_requests;
    let mut parts = vec![
        language.pick(
            format!("{total}（命中 {hit} + 未命中 {miss} + 输出 {output}）"),
            format!("{total} (hit {hit} + miss {miss} + output {output})"),
        ),
        tariff,
        language.pick(
            format!("价格核对于 {checked}"),
            format!("prices checked {checked}"),
        ),
    ];
    if unpriced > 0 {
        parts.push(language.pick(
            format!("另有 {unpriced} 次未定价"),
            format!("{unpriced} more unpriced"),
        ));
    }
    if unmetered > 0 {
        parts.push(language.pick(
            format!("另有 {unmetered} 次 dsh 未报用量"),
            format!("{unmetered} more unmetered"),
        ));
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
