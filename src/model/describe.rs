//! Approvals and ops as plain text, the same in a terminal, a tool result and a push.

use serde_json::Value;

use super::{Approval, Changes, Language, Obstacle, Op, Question, Standing, ToolCall};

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
    pub fn describe(&self, language: Language) -> String {
        if let Some(questions) = &self.questions {
            return questions
                .iter()
                .map(Question::describe)
                .collect::<Vec<_>>()
                .join("\n");
        }
        let tool = self.tool_name.as_deref().unwrap_or("?");
        let mut lines = vec![format!("{}: {tool}", language.pick("工具", "tool"))];
        lines.extend(
            self.cwd
                .as_deref()
                .map(|cwd| field(language.pick("目录", "folder"), cwd)),
        );
        match &self.args {
            Value::Null => lines.push(language.pick("参数: 未知", "arguments: unknown").to_owned()),
            Value::Object(args) => lines.extend(args.iter().map(|(name, value)| match value {
                Value::String(text) => field(name, text),
                other => field(name, &other.to_string()),
            })),
            other => lines.push(field(
                language.pick("参数", "arguments"),
                &other.to_string(),
            )),
        }
        lines.extend(
            self.reason
                .as_deref()
                .map(|reason| field(language.pick("声称的理由", "stated reason"), reason)),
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
    /// What to check its answer against, as headed lists: changes, failures and expired approvals.
    pub fn describe_evidence(&self, language: Language, max_files: usize) -> Vec<String> {
        let section = |heading: &str, lines: Vec<String>| {
            (!lines.is_empty()).then(|| format!("## {heading}\n- {}", lines.join("\n- ")))
        };
        let failure = |call: &ToolCall| {
            format!(
                "{} [{}]",
                call.brief,
                call.describe_failure(language).unwrap_or_default()
            )
        };
        let sections = [
            self.changes
                .as_ref()
                .map(|changes| changes.describe(language, max_files)),
            section(
                language.pick("失败的命令", "Commands that failed"),
                self.failed_commands.iter().map(failure).collect(),
            ),
            section(
                language.pick("无人处理而过期的请求", "Approvals that expired"),
                self.expired_approvals.clone(),
            ),
        ];
        sections.into_iter().flatten().collect()
    }

    /// What it waits for, if it is queued.
    pub fn describe_wait(&self, language: Language) -> Option<String> {
        let ahead = self.queued_behind.as_deref().unwrap_or_default();
        Some(match self.queued_for? {
            Obstacle::Op => language.pick(
                format!("等待 {ahead} 结束"),
                format!("waits for {ahead} to end"),
            ),
            Obstacle::Person => language.pick(
                format!("等待有人在 dsh 页面发起的一轮（{ahead}），等待时间计入超时"),
                format!("waits for a person's turn ({ahead}), which counts against its timeout"),
            ),
            Obstacle::Dsh => language.pick("等待 dsh", "waits for dsh").to_owned(),
        })
    }
}

impl ToolCall {
    /// What went wrong, if anything.
    pub fn describe_failure(&self, language: Language) -> Option<String> {
        match self.exit_code {
            _ if self.not_run => Some(
                language
                    .pick("未获批准，未执行", "not allowed, not run")
                    .to_owned(),
            ),
            _ if self.failed != Some(true) => None,
            Some(code) => Some(format!("{} {code}", language.pick("退出码", "exit code"))),
            None => Some(language.pick("失败", "failed").to_owned()),
        }
    }
}

impl Changes {
    pub fn describe(&self, language: Language, max_files: usize) -> String {
        let standing = match self.state {
            Standing::InProject => "",
            Standing::InWorktree => language.pick("，仅在副本中", ", in the worktree only"),
            Standing::Undone => language.pick("，已撤销", ", undone"),
        };
        let mut lines = vec![format!(
            "## {} ({}{standing})",
            language.pick("改动的文件", "Changed files"),
            self.file_count
        )];
        for file in self.files.iter().take(max_files) {
            let counts = file
                .added
                .zip(file.deleted)
                .map(|(added, deleted)| format!("+{added} -{deleted}"));
            let counts = counts.unwrap_or_else(|| language.pick("二进制", "binary").to_owned());
            lines.push(format!(
                "- {} {} ({counts})",
                file.status,
                file.path.replace('\n', "\\n")
            ));
        }
        let more = self
            .file_count
            .saturating_sub(max_files.min(self.files.len()));
        if more > 0 {
            lines.push(language.pick(format!("… 另有 {more} 个"), format!("… and {more} more")));
        }
        lines.extend(
            self.detail
                .as_ref()
                .map(|why| format!("{}: {why}", language.pick("不完整", "Incomplete"))),
        );
        lines.join("\n")
    }
}
