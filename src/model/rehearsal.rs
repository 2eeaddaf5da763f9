//! A rehearsal's report, and what health makes of it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CompatibilityState, Step};

/// Whether the dsh in use is known to work with this gateway.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Compatibility {
    pub state: CompatibilityState,
    pub detail: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rehearsal {
    pub ok: bool,
    /// Null if dsh did not even tell it.
    pub dsh_version: Option<String>,
    pub steps: Vec<StepResult>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepResult {
    pub name: Step,
    pub ok: bool,
    /// After a failure: a line on what is wrong, then what was sent and what came back.
    pub detail: String,
}

impl StepResult {
    pub fn headline(&self) -> &str {
        self.detail.lines().next().unwrap_or_default()
    }
}

impl Rehearsal {
    pub fn first_failure(&self) -> Option<&StepResult> {
        self.steps.iter().find(|step| !step.ok)
    }

    pub fn summary(&self) -> String {
        let release = self.dsh_version.as_deref().unwrap_or("?");
        match self.first_failure() {
            None => t!("rehearsal-summary-passed", release),
            Some(step) => t!(
                "rehearsal-summary-failed",
                release,
                name = step.name,
                headline = step.headline()
            ),
        }
    }
}
