//! A step: one request to the model or one tool call, which waits for the gateway's verdict.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{OpId, PermissionMode, Session, SessionId, log::Model};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    pub session_id: SessionId,
    pub parent_id: Option<SessionId>,
    pub is_subagent: bool,
    /// dsh's number for its turn, within the session.
    pub turn: Option<i64>,
    /// Whether it is the turn's first step.
    #[serde(default)]
    pub opens_turn: bool,
    /// If a prompt began the turn, the id that its sender gave it.
    pub prompt_id: Option<OpId>,
    /// The session's folder, in which its sandbox lets it write.
    pub workspace: PathBuf,
    /// The session's, before any verdict has changed it.
    pub mode: Option<PermissionMode>,
    /// `None` for a request to the model.
    pub tool: Option<ToolCall>,
    /// Set when the guard asks once more, as a request is about to leave. It does that for a
    /// typed op under a budget, since by then dsh's page shows the prompt and the model is known.
    pub model: Option<Model>,
    /// Set when the guard asks again, having run the `setup` that it was given.
    pub setup: Option<CommandOutcome>,
    /// Whether the guard has told of every call that ended before this step.
    #[serde(default)]
    pub is_metered: bool,
}

/// Of a command that the gateway had the guard run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CommandOutcome {
    /// `None` if it was killed, or could not start.
    pub exit_code: Option<i64>,
    /// The end of what it printed.
    pub output: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolCall {
    pub name: String,
    pub call_id: Option<String>,
    /// Those that its arguments name, made absolute.
    pub paths: Vec<PathBuf>,
    pub effect: Effect,
    /// The start of what it runs.
    pub command: Option<String>,
    /// The mode that it asks for. dsh runs it in that one once that is allowed, or not at all.
    pub requested_mode: Option<String>,
    /// Whether it makes requests that the provider bills, as a web search does.
    #[serde(default)]
    pub is_paid: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    None,
    /// It writes the paths that it names, and no others.
    Paths,
    /// It may run commands.
    Commands,
}

/// Where a tool call with an effect stands.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// It has not begun, or its person is being asked.
    Waiting,
    Running,
    /// It runs in the mode that it asked for.
    Allowed,
    /// Only what it has started is running.
    Background,
    Over,
}

/// Where a step may write from inside the sandbox.
#[derive(Debug, PartialEq)]
pub enum Writes<'a> {
    /// Or it has full access.
    Nowhere,
    Paths(&'a [PathBuf]),
    Workspace,
}

impl CommandOutcome {
    pub fn has_passed(&self) -> bool {
        self.exit_code == Some(0)
    }
}

impl Step {
    pub fn session(&self) -> Session {
        Session {
            parent: self.parent_id.clone(),
            is_subagent: self.is_subagent,
            ..Session::with_id(self.session_id.clone())
        }
    }

    /// Whether its turn could begin with no prompt from a person or a caller.
    pub fn needs_no_prompt(&self) -> bool {
        self.is_subagent || self.prompt_id.is_none()
    }

    /// Whether it spends money the moment that it is let through.
    pub fn is_paid(&self) -> bool {
        self.model.is_some() || self.tool.as_ref().is_some_and(|tool| tool.is_paid)
    }

    /// Whether the guard will tell of its end.
    pub fn has_effect(&self) -> bool {
        self.tool
            .as_ref()
            .is_some_and(|tool| tool.effect != Effect::None)
    }

    /// Whether it is a tool that can write in `mode`, or asks for a mode in which it can.
    pub fn can_write(&self, mode: Option<PermissionMode>) -> bool {
        let asks_for_more = self
            .tool
            .as_ref()
            .is_some_and(|it| it.requested_mode.is_some());
        self.has_effect() && (asks_for_more || mode != Some(PermissionMode::ReadOnly))
    }

    /// `given` is the mode that the verdict sets first, if it sets one.
    pub fn sandboxed_writes(&self, given: Option<PermissionMode>) -> Writes<'_> {
        let Some(tool) = &self.tool else {
            return Writes::Nowhere;
        };
        let full_access = PermissionMode::DangerFullAccess;
        let asks_for_it = tool.requested_mode.as_deref() == Some(full_access.as_str());
        match (given.or(self.mode), tool.effect) {
            (mode, _) if mode == Some(full_access) || asks_for_it => Writes::Nowhere,
            (Some(PermissionMode::ReadOnly), _) if tool.requested_mode.is_none() => Writes::Nowhere,
            (_, Effect::None) => Writes::Nowhere,
            (_, Effect::Paths) => Writes::Paths(&tool.paths),
            (_, Effect::Commands) => Writes::Workspace,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_writes_from_the_sandbox_unless_it_cannot_write_or_has_full_access() {
        use PermissionMode::{DangerFullAccess as Full, ReadOnly, WorkspaceWrite as Write};
        for (mode, given, requested, effect, expected) in [
            (Some(Write), None, None, Effect::Commands, Writes::Workspace),
            (Some(Write), None, None, Effect::Paths, Writes::Paths(&[])),
            (Some(Write), None, None, Effect::None, Writes::Nowhere),
            (
                Some(Write),
                None,
                Some(Full),
                Effect::Commands,
                Writes::Nowhere,
            ),
            (
                Some(ReadOnly),
                None,
                None,
                Effect::Commands,
                Writes::Nowhere,
            ),
            (
                Some(ReadOnly),
                None,
                Some(Write),
                Effect::Commands,
                Writes::Workspace,
            ),
            (Some(Full), None, None, Effect::Commands, Writes::Nowhere),
            (
                Some(Full),
                Some(Write),
                None,
                Effect::Commands,
                Writes::Workspace,
            ),
            (None, None, None, Effect::Commands, Writes::Workspace),
        ] {
            let tool = Some(ToolCall {
                name: "tool".into(),
                call_id: None,
                paths: Vec::new(),
                effect,
                command: None,
                is_paid: false,
                requested_mode: requested.map(|mode: PermissionMode| mode.to_string()),
            });
            let step = Step {
                mode,
                tool,
                ..Step::default()
            };
            assert_eq!(step.sandboxed_writes(given), expected, "{step:?} {given:?}");
        }
    }
}
