//! Approvals and ops as plain text, the same in a terminal, a tool result and a push.

use serde_json::Value;

use super::{
    Approval, ApprovalKind, Limit, LimitKind, Money, Obstacle, Op, OpCheck, OpStatus, Question,
    Retry, RetryCause, ToolCall, Usage,
};

impl Approval {
    /// Whether all that an Allow would let happen is known.
    pub fn is_known_whole(&self) -> bool {
        self.kind == ApprovalKind::Budget || !self.args.is_null()
    }

    /// On one line, for a list.
    pub fn in_brief(&self) -> String {
        if let Some(limit) = self.limits.first() {
            return crate::text::one_line(&limit.describe(), 160);
        }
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
        if self.kind == ApprovalKind::Budget {
            let lines = self.limits.iter().map(Limit::describe);
            let lines: Vec<_> = lines.chain([t!("budget-choice")]).collect();
            return crate::text::visible(&lines.join("\n"));
        }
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
        let is_elsewhere = |project: &&String| {
            let cwd = self.cwd.as_deref().unwrap_or_default();
            !std::path::Path::new(cwd).starts_with(project)
        };
        if let Some(project) = self.project.as_ref().filter(is_elsewhere) {
            lines.push(field(&t!("report-project"), project));
        }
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

impl Limit {
    pub fn describe(&self) -> String {
        let [limit, spent] = [self.limit, self.spent].map(Option::unwrap_or_default);
        let (limit, spent) = (limit.to_string(), spent.in_brief());
        let model = self.model.as_deref().unwrap_or("?");
        match self.kind {
            LimitKind::Op => t!("limit-op", spent, limit),
            LimitKind::Day => t!("limit-day", spent, limit),
            LimitKind::Month => t!("limit-month", spent, limit),
            LimitKind::Unpriced => t!("limit-unpriced", model),
            LimitKind::Unmetered => t!("limit-unmetered"),
        }
    }
}

impl Money {
    /// To the fen, or to four decimals for less than one yuan.
    pub fn in_brief(self) -> String {
        let yuan = f64::from(self);
        let decimals = if yuan < 1.0 { 4 } else { 2 };
        format!("{yuan:.decimals$}")
    }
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
            OpStatus::Running if self.waits_until.is_some() => "paused",
            OpStatus::Running if self.retry.is_some() => "retrying",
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
            self.check.as_ref().and_then(OpCheck::describe_failure),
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

    /// What its check showed, and whether it has changed tests.
    pub fn describe_check(&self, max_files: usize) -> Vec<String> {
        let lines = |check: &OpCheck| {
            [
                Some(check.describe()),
                check.describe_changed_tests(max_files),
            ]
        };
        self.check.iter().flat_map(lines).flatten().collect()
    }

    /// What it waits for, if anything.
    pub fn describe_wait(&self) -> Option<String> {
        if let Some(retry) = self.retry {
            return Some(retry.describe());
        }
        let ahead = self.queued_behind.as_deref().unwrap_or_default();
        let time = self.waits_until.map(super::Time::local).unwrap_or_default();
        Some(match self.queued_for? {
            Obstacle::Op => t!("queued-behind-op", ahead),
            Obstacle::Person => t!("queued-behind-person", ahead),
            Obstacle::Dsh => t!("queued-for-dsh"),
            Obstacle::Time if self.queued => t!("queued-until", time),
            Obstacle::Time => t!("queued-for-off-peak", time),
            Obstacle::Model => t!("queued-for-model", time),
            Obstacle::Budget => t!("queued-at-budget"),
        })
    }
}

impl Retry {
    fn describe(self) -> String {
        let mut why = match self.cause {
            RetryCause::RateLimit => t!("retry-cause-rate-limit"),
            RetryCause::ServerError => t!("retry-cause-server-error"),
            RetryCause::Unreachable => t!("retry-cause-unreachable"),
            RetryCause::BadReply => t!("retry-cause-bad-reply"),
        };
        if let Some(status) = self.status {
            why = t!("retry-cause-with-status", why, status = u32::from(status));
        }
        let attempt = self.attempt;
        match self.max_attempts {
            Some(max) => t!("retrying-up-to", why, attempt, max),
            None => t!("retrying", why, attempt),
        }
    }
}

impl Usage {
    /// It says which requests the figure leaves out.
    pub fn describe_cost(&self) -> String {
        let (unpriced, unmetered) = (self.unpriced_requests, self.unmetered_requests);
        let mut parts = Vec::new();
        if let Some(cost) = self.cost.filter(|_| self.requests > 0 || unmetered == 0) {
            parts.push(format!("¥{:.4}", f64::from(cost)));
        }
        if unpriced > 0 {
            parts.push(match self.cost {
                Some(_) => t!("cost-part-unpriced", unpriced),
                None => t!("push-cost-unpriced"),
            });
        }
        if unmetered > 0 {
            parts.push(t!("cost-part-unmetered", unmetered));
        }
        parts.join(" + ")
    }

    /// All that were made, whether or not their usage is known.
    pub fn all_requests(&self) -> i64 {
        self.requests + self.unmetered_requests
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
