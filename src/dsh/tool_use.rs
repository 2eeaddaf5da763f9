//! Calls to dsh's tools, as a model would write them. The rehearsal's model makes these.

use serde_json::{Value, json};

#[derive(Clone)]
pub struct ToolUse {
    /// The tool's name on each platform. A model uses the first that it is offered.
    pub names: &'static [&'static str],
    pub arguments: Value,
}

impl ToolUse {
    pub fn write_file(path: &str, content: &str) -> Self {
        Self {
            names: &["write"],
            arguments: json!({"file_path": path, "content": content}),
        }
    }

    pub fn read_file(path: &str) -> Self {
        Self {
            names: &["read"],
            arguments: json!({"file_path": path}),
        }
    }

    pub fn search(pattern: &str, path: &str) -> Self {
        Self {
            names: &["grep"],
            arguments: json!({"pattern": pattern, "path": path}),
        }
    }

    pub fn command(command: &str) -> Self {
        let arguments = json!({"command": command, "description": "Run a command"});
        Self {
            names: &["bash", "pwsh"],
            arguments,
        }
    }

    /// A command outside the sandbox, which dsh asks approval for.
    pub fn unconfined_command(command: &str) -> Self {
        let arguments = json!({
            "command": command,
            "description": "Run a command",
            "sandbox_permissions": "danger-full-access",
            "justification": "This is a rehearsal.",
        });
        Self {
            names: &["bash", "pwsh"],
            arguments,
        }
    }

    pub fn question(id: &str, labels: &[&str]) -> Self {
        let options: Vec<_> = labels.iter().map(|label| json!({"label": label})).collect();
        let question = json!({"id": id, "question": "Which one?", "options": options});
        Self {
            names: &["ask_user_question"],
            arguments: json!({"questions": [question]}),
        }
    }

    pub fn subagent(prompt: &str) -> Self {
        Self {
            names: &["subagent"],
            arguments: json!({"description": "Help", "prompt": prompt}),
        }
    }
}
