//! The tools, with the descriptions that the model reads.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Client, params, schema};

/// A tool for an agent, as MCP describes one.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "AgentTool")]
pub struct Tool {
    pub name: &'static str,
    pub description: String,
    /// A JSON Schema with no references or unions.
    pub input_schema: Value,
    pub annotations: Annotations,
}

/// What a call may do, for a client that decides whether to ask its person first.
#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "AgentToolAnnotations")]
pub struct Annotations {
    read_only_hint: bool,
    destructive_hint: bool,
    idempotent_hint: bool,
    open_world_hint: bool,
}

const READS: Annotations = Annotations {
    read_only_hint: true,
    destructive_hint: false,
    idempotent_hint: true,
    open_world_hint: false,
};
const ASKS_PROVIDER: Annotations = Annotations {
    open_world_hint: true,
    ..READS
};
const STOPS_WORK: Annotations = Annotations {
    read_only_hint: false,
    ..READS
};
const MOVES_FILES: Annotations = Annotations {
    destructive_hint: true,
    ..STOPS_WORK
};
const REWINDS: Annotations = Annotations {
    idempotent_hint: false,
    ..MOVES_FILES
};
const DIRECTS_DSH: Annotations = Annotations {
    idempotent_hint: false,
    open_world_hint: true,
    ..MOVES_FILES
};

pub fn offered_to(client: Client) -> Vec<Tool> {
    match client {
        Client::Mcp => all(),
        Client::Hana => all().into_iter().filter_map(for_hana).collect(),
    }
}

fn all() -> Vec<Tool> {
    vec![
        Tool::new::<params::Run>(
            "dsh_run",
            DIRECTS_DSH,
            "Give a task to dsh, a coding agent that reads and edits files and runs commands in a \
             folder.",
        ),
        Tool::new::<params::Wait>(
            "dsh_wait",
            READS,
            "Wait until an op, or the first of several, ends or needs a decision.",
        ),
        Tool::new::<params::Approve>(
            "dsh_approve",
            DIRECTS_DSH,
            "Allow or reject what dsh asks to do. Judge the real arguments, not the stated reason.",
        ),
        Tool::new::<params::Answer>(
            "dsh_answer",
            DIRECTS_DSH,
            "Answer a question that dsh asks.",
        ),
        Tool::new::<params::Steer>(
            "dsh_steer",
            DIRECTS_DSH,
            "Add an instruction to an op that is running or queued.",
        ),
        Tool::new::<params::Cancel>(
            "dsh_cancel",
            STOPS_WORK,
            "Stop an op and all that it set off. Changes that it has made stay until dsh_undo.",
        ),
        Tool::new::<params::Resume>(
            "dsh_resume",
            DIRECTS_DSH,
            "Go on with an op that failed, ran out of time or was interrupted, and with the ops that \
             it blocked.",
        ),
        Tool::new::<params::Diff>(
            "dsh_diff",
            READS,
            "Show what an op changed, as a unified diff.",
        ),
        Tool::new::<params::Move>(
            "dsh_undo",
            MOVES_FILES,
            "Take back what an op changed. Files in doubt are left alone, and on a conflict with \
             later edits nothing is done.",
        ),
        Tool::new::<params::Apply>(
            "dsh_apply",
            MOVES_FILES,
            "Merge an op's changes into its project, from its worktree or after dsh_undo.",
        ),
        Tool::new::<params::Rewind>(
            "dsh_rewind",
            REWINDS,
            "Undo an op and the later ones of its session, and get a session that remembers only \
             what came before.",
        ),
        Tool::new::<params::Ops>(
            "dsh_ops",
            READS,
            "List ops, newest first, or show one with its output.",
        ),
        Tool::new::<params::Search>(
            "dsh_search",
            READS,
            "Find earlier dsh sessions by their prompts, answers and titles.",
        ),
        Tool::new::<params::Usage>(
            "dsh_usage",
            ASKS_PROVIDER,
            "Show what dsh has cost in a month, and what is left on the account.",
        ),
    ]
}

/// A tool as Hana's agent has it, if it has it at all.
fn for_hana(mut tool: Tool) -> Option<Tool> {
    match tool.name {
        "dsh_wait" | "dsh_answer" | "dsh_usage" => return None,
        "dsh_run" => {
            tool.description +=
                " It runs in the background, and you are woken when it ends or needs a decision.";
            // The package would read these files past Hana's own rules for what its agent may read.
            tool.remove("attachments");
            tool.describe(
                "cwd",
                "Absolute path of the project folder. Needed unless a default is set or a session \
                 is resumed.",
            );
            tool.describe(
                "wait",
                "True blocks until the op ends or needs a decision. Only for short tasks.",
            );
        }
        "dsh_approve" => {
            tool.description += " For a question, give `answers` in place of `outcome`.";
            let answering = schema::of::<params::Answer>();
            tool.input_schema["properties"]["answers"] = answering["properties"]["answers"].clone();
            tool.input_schema["required"] = json!(["opId", "approvalId"]);
        }
        "dsh_ops" => {
            tool.remove("fullOutput");
            tool.remove("page");
        }
        "dsh_diff" => tool.remove("page"),
        _ => {}
    }
    // Hana's tools ignore an argument that they do not know.
    tool.input_schema
        .as_object_mut()?
        .shift_remove("additionalProperties");
    Some(tool)
}

impl Tool {
    fn new<P: JsonSchema>(name: &'static str, annotations: Annotations, description: &str) -> Self {
        Self {
            name,
            description: description.to_owned(),
            input_schema: schema::of::<P>(),
            annotations,
        }
    }

    fn describe(&mut self, parameter: &str, description: &str) {
        self.input_schema["properties"][parameter]["description"] = description.into();
    }

    fn remove(&mut self, parameter: &str) {
        if let Some(parameters) = self.input_schema["properties"].as_object_mut() {
            parameters.shift_remove(parameter);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn schema_of(client: Client, name: &str) -> Value {
        let tool = offered_to(client)
            .into_iter()
            .find(|tool| tool.name == name);
        tool.expect(name).input_schema
    }

    #[test]
    fn hanas_released_tools_keep_their_parameters_and_require_no_more() {
        for (name, required, optional) in [
            (
                "dsh_run",
                "task",
                "cwd timeout wait worktree agentPreset reasoningEffort sessionId provider model",
            ),
            ("dsh_approve", "opId approvalId", "outcome answers"),
            ("dsh_steer", "opId text", ""),
            ("dsh_cancel", "", "opId sessionId"),
            ("dsh_diff", "opId", ""),
            ("dsh_undo", "opId", ""),
            ("dsh_apply", "opId", ""),
            ("dsh_ops", "", "status limit opId"),
            ("dsh_search", "query", ""),
        ] {
            let schema = schema_of(Client::Hana, name);
            let required: Vec<_> = required.split_whitespace().collect();
            let now_required = schema.get("required").cloned().unwrap_or(json!([]));
            assert_eq!(now_required, json!(required), "{name}");
            for parameter in required.into_iter().chain(optional.split_whitespace()) {
                let kind = &schema["properties"][parameter]["type"];
                assert!(kind.is_string(), "{name} lacks {parameter}");
            }
        }
    }

    #[test]
    fn every_client_can_limit_an_op_and_allow_a_call_for_all_of_it() {
        for client in [Client::Mcp, Client::Hana] {
            let run = &schema_of(client, "dsh_run")["properties"];
            assert_eq!(run["maxCost"]["type"], "number");
            assert_eq!(run["permissionMode"]["enum"][0], "read-only");
            let outcomes = &schema_of(client, "dsh_approve")["properties"]["outcome"]["enum"];
            let outcomes = outcomes.as_array().unwrap();
            assert!(outcomes.contains(&json!("allowed-for-op")));
        }
    }

    #[test]
    fn no_description_names_a_tool_that_the_client_lacks() {
        for client in [Client::Mcp, Client::Hana] {
            let offered = offered_to(client);
            let text = serde_json::to_string(&offered).unwrap();
            for Tool { name, .. } in all() {
                let is_offered = offered.iter().any(|tool| tool.name == name);
                assert_eq!(text.contains(name), is_offered, "{client:?}, {name}");
            }
        }
    }
}
