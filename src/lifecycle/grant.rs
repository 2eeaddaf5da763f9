//! Calls that have been allowed beforehand, within one op. There are no patterns.

use serde_json::{Map, Value};

use super::OpHead;
use crate::model::Approval;

/// Arguments that only describe a call, and are ignored when calls are compared.
const DESCRIPTIVE_ARGUMENTS: [&str; 2] = ["description", "justification"];
/// Arguments that `--allow` accepts; any other needs approval.
const PLAIN_COMMAND_ARGUMENTS: [&str; 4] = [
    "command",
    "sandbox_permissions",
    "run_in_background",
    "timeoutMs",
];

fn effective_arguments(args: &Value) -> Option<Map<String, Value>> {
    let mut args = args.as_object()?.clone();
    args.retain(|name, _| !DESCRIPTIVE_ARGUMENTS.contains(&name.as_str()));
    Some(args)
}

/// Who has allowed it already, if anybody. `earlier` are those of the op that were allowed for the
/// whole op.
pub fn granted_by(asked: &Approval, op: &OpHead, earlier: &[Approval]) -> Option<String> {
    let args = effective_arguments(&asked.args)
        .filter(|_| op.state.running_since().is_some() && op.halted_by().is_none())?;
    let is_same = |granted: &&Approval| {
        granted.tool_name == asked.tool_name
            && effective_arguments(&granted.args).as_ref() == Some(&args)
    };
    if let Some(granted) = earlier.iter().find(is_same) {
        return granted.decided_by.clone();
    }
    let is_in_its_folder =
        |name: &str, value: &Value| name == "workdir" && value.as_str() == op.cwd.as_deref();
    let is_plain = args.iter().all(|(name, value)| {
        PLAIN_COMMAND_ARGUMENTS.contains(&name.as_str()) || is_in_its_folder(name, value)
    });
    let is_shell = matches!(asked.tool_name.as_deref(), Some("bash" | "pwsh"));
    let command = args
        .get("command")?
        .as_str()
        .filter(|_| is_shell && is_plain)?;
    let is_listed = op
        .order
        .as_ref()?
        .allowed_commands
        .iter()
        .any(|allowed| allowed == command);
    is_listed.then(|| op.caller.clone())
}
