//! Approvals and ops as plain text, the same in a terminal, a tool result and a push.

use serde_json::Value;

use super::{Approval, Language, Obstacle, Op, Question, ToolCall};

impl Approval {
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
