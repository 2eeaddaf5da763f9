//! Approvals and ops as plain text, the same in a terminal, a tool result and a push.

use serde_json::Value;

use super::{Approval, Obstacle, Op, OpStatus, Question, ToolCall, Usage};

impl Approval {
    /// On one line, for a list.
    pub fn in_brief(&self) -> String {
        let question = self
            .questions
            .iter()
            .flatten()
            .next()
            .map(|first| first.question.clone());
        let args = self.args["command"]
            .as_str()
            .map_or_else(|| self.args.to_string(), str::to_owned);
        let call = || format!("{}: {args}", self.tool_name.as_deref().unwrap_or("?"));
        crate::text::one_line(&question.unwrap_or_else(call), 160)
    }

    /// Every argument is shown whole, since a decision rests on it.
    pub fn describe(&self) -> String {
        if let Some(questions) = &self.questions {
            return questions
                .iter()
                .map(Question::describe)
                .collect::<Vec<_>>()
                .join("\n");
        }
        let tool = self.tool_name.as_deref().unwrap_or("?");
        let mut lines = vec![format!("{}: {tool}", t!("approval-tool-label"))];
        lines.extend(
            self.cwd
                .as_deref()
                .map(|cwd| field(&t!("approval-folder-label"), cwd)),
        );
        match &self.args {
            Value::Null => lines.push(t!("approval-arguments-unknown")),
            Value::Object(args) => lines.extend(args.iter().map(|(name, value)| match value {
                Value::String(text) => field(name, text),
                other => field(name, &other.to_string()),
            })),
            other => lines.push(field(&t!("approval-arguments-label"), &other.to_string())),
        }
        lines.extend(
            self.reason
                .as_deref()
                .map(|reason| field(&t!("approval-reason-label"), reason)),
        );
        crate::text::visible(&lines.join("\n"))
    }
}

/// Later lines are marked, so that a value cannot pass for another field.
fn field(name: &str, value: &str) -> String {
    format!("{name}: {value}").replace('\n', "\n  | ")
}

impl Question {
    pub fn describe(&self) -> String {
        let options = (1..)
            .zip(&self.options)
            .map(|(n, option)| match &option.description {
                Some(description) => format!("  {n}. {} ({description})", option.label),
                None => format!("  {n}. {}", option.label),
            });
        let lines = [format!("[{}] {}", self.id, self.question)]
            .into_iter()
            .chain(self.detail.clone())
            .chain(options);
        crate::text::visible(&lines.collect::<Vec<_>>().join("\n"))
    }
}

impl Op {
    /// The status, made more exact where the op allows.
    pub fn standing(&self) -> &'static str {
        match self.status {
            OpStatus::Running if self.queued => "queued",
            OpStatus::Running if !self.pending_approvals.is_empty() => "waiting",
            OpStatus::Error => self.stop_reason.map_or("error", |reason| reason.as_str()),
            status => status.as_str(),
        }
    }

    /// What to check its answer against, as headed lists: changes, failures and expired approvals.
    pub fn describe_evidence(&self, max_files: usize) -> Vec<String> {
        let section = |heading: &str, lines: Vec<String>| {
            (!lines.is_empty()).then(|| format!("## {heading}\n- {}", lines.join("\n- ")))
        };
        let failure = |call: &ToolCall| {
            format!(
                "{} [{}]",
                call.brief,
                call.describe_failure().unwrap_or_default()
            )
        };
        let sections = [
            self.changes
                .as_ref()
                .map(|changes| changes.describe(max_files)),
            section(
                &t!("evidence-failed-commands"),
                self.failed_commands.iter().map(failure).collect(),
            ),
            section(
                &t!("evidence-expired-approvals"),
                self.expired_approvals.clone(),
            ),
        ];
        sections.into_iter().flatten().collect()
    }

    /// What it waits for, if it is queued.
    pub fn describe_wait(&self) -> Option<String> {
        let ahead = self.queued_behind.as_deref().unwrap_or_default();
        Some(match self.queued_for? {
            Obstacle::Op => t!("queued-behind-op", ahead),
            Obstacle::Person => t!("queued-behind-person", ahead),
            Obstacle::Dsh => t!("queued-for-dsh"),
        })
    }
}

impl Usage {
    /// A `+` marks a cost that leaves unpriced requests out.
    pub fn describe_cost(&self) -> String {
        let Some(cost) = self.cost else {
            return t!("push-cost-unpriced");
        };
        let mark = if self.unpriced_requests > 0 { "+" } else { "" };
        format!("¥{:.4}{mark}", f64::from(cost))
    }
}

impl ToolCall {
    /// What went wrong, if anything.
    pub fn describe_failure(&self) -> Option<String> {
        match self.exit_code {
            _ if self.not_run => Some(t!("call-not-allowed")),
            _ if self.failed != Some(true) => None,
            Some(code) => Some(format!("{} {code}", t!("call-exit-code"))),
            None => Some(t!("status-failed")),
        }
    }
}
