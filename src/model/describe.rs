//! An approval as plain text, the same in a terminal, a tool result and a push.

use serde_json::Value;

use super::{Approval, Language, Question};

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
