//! The report on an op, for a person or an agent to check.

use super::{Exit, client::Client, print};
use crate::model::{Approval, ApprovalKind, Language, Money, Op, OpStatus, StopReason};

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
    match (op.status, op.stop_reason) {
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
            next_steps.iter().for_each(|steps| print::aside(steps));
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
            self.tool_calls(op),
            answer,
            next_steps,
        ];
        print::line(
            &sections
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join("\n\n"),
        )
    }

    fn facts(&self, op: &Op, command: &str) -> String {
        let language = self.language();
        let (usage, count) = (&op.usage, print::count);
        let (requests, hits, output) = (
            count(usage.requests),
            count(usage.cache_read_tokens),
            count(usage.output_tokens),
        );
        let (input, rate) = (
            count(usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens),
            print::hit_rate(usage),
        );
        let continued = if op.continued {
            language.pick("继续", "continued")
        } else {
            language.pick("新会话", "new")
        };
        let with = |first: &str, second: Option<String>| {
            second.map_or(first.to_owned(), |second| format!("{first} · {second}"))
        };
        let rows = [
            (("状态", "Status"), Some(with(ending(op, language), op.duration_ms.map(|ms| print::duration(Some(ms)))))),
            (("原因", "Error"), op.error.clone()),
            (("任务", "Op"), Some(with(&op.op_id, op.model.clone()))),
            (("会话", "Session"), op.session_id.as_ref().map(|id| format!("{id} ({continued})"))),
            (
                ("用量", "Usage"),
                Some(language.pick(
                    format!("{requests} 次请求 · 输入 {input} tokens，缓存命中 {hits}（{rate}）· 输出 {output}"),
                    format!("{requests} requests · input {input} tokens, cache hits {hits} ({rate}) · output {output}"),
                )),
            ),
            (("上下文", "Context"), op.context_tokens.map(|tokens| self.context(tokens))),
            (("费用", "Cost"), Some(cost(op, language))),
            (("目录", "Folder"), op.cwd.as_ref().map(|cwd| with(cwd, op.permission_mode.map(|mode| mode.to_string())))),
            (("日志", "Log"), Some(format!("{command} ops {} --events", op.op_id))),
        ];
        let lines = rows
            .into_iter()
            .filter_map(|((zh, en), value)| Some(format!("{}: {}", language.pick(zh, en), value?)));
        lines.collect::<Vec<_>>().join("\n")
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

    fn tool_calls(&self, op: &Op) -> Option<String> {
        let language = self.language();
        let mut lines = vec![format!(
            "## {} ({})",
            language.pick("工具调用", "Tool calls"),
            op.tool_call_count
        )];
        for call in op
            .tool_calls
            .iter()
            .skip(op.tool_calls.len().saturating_sub(self.max_tool_lines))
        {
            let failed = if call.failed == Some(true) {
                language.pick(" [失败]", " [failed]")
            } else {
                ""
            };
            lines.push(format!("- {}: {}{failed}", call.name, call.brief));
        }
        let more = op.tool_call_count - (lines.len() as i64 - 1);
        lines.extend((more > 0).then(|| {
            language.pick(
                format!("… 此前另有 {more} 次"),
                format!("… and {more} earlier"),
            )
        }));
        (op.tool_call_count > 0).then(|| lines.join("\n"))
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
        _ => ("失败", "failed"),
    };
    language.pick(zh, en)
}

fn cost(op: &Op, language: Language) -> String {
    let (usage, detail) = (&op.usage, &op.cost_detail);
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
    let (checked, unpriced, unmetered) = (
        &detail.prices_checked,
        usage.unpriced_requests,
        usage.unmetered_requests,
    );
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
    parts.extend((unpriced > 0).then(|| {
        language.pick(
            format!("另有 {unpriced} 次未定价"),
            format!("{unpriced} more unpriced"),
        )
    }));
    parts.extend((unmetered > 0).then(|| {
        language.pick(
            format!("另有 {unmetered} 次 dsh 未报用量"),
            format!("{unmetered} more unmetered"),
        )
    }));
    parts.join(" · ")
}
