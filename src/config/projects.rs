//! A `[[project]]` entry: what that project's delegated ops get unless they say otherwise.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::values::Seconds;
use crate::model::{Money, OpRequest, PermissionMode};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Project {
    pub path: PathBuf,
    /// For worktrees alone, since the project itself is set up already.
    pub setup: Option<String>,
    /// For ops that may write, since any other leaves the project as it found it.
    pub check: Option<String>,
    pub check_rounds: Option<u32>,
    pub max_cost: Option<Money>,
    pub timeout: Option<Seconds>,
    pub model: Option<String>,
}

impl Project {
    /// The innermost that holds a folder, which has no link in its path. It blocks.
    pub fn of<'a>(folder: &Path, projects: &'a [Self]) -> Option<&'a Self> {
        let holding = projects.iter().filter_map(|project| {
            let real = dunce::canonicalize(&project.path).ok()?;
            folder
                .starts_with(&real)
                .then(|| (real.iter().count(), project))
        });
        holding
            .max_by_key(|(depth, _)| *depth)
            .map(|(_, project)| project)
    }

    pub fn fill_in(&self, request: &mut OpRequest) {
        let is_blank =
            |field: &Option<String>| field.as_ref().is_none_or(|it| it.trim().is_empty());
        // An empty `setup` or `check` asks for none.
        if request.check.is_none() && request.permission_mode != Some(PermissionMode::ReadOnly) {
            request.check.clone_from(&self.check);
        }
        request.check_rounds = request.check_rounds.or(self.check_rounds);
        if request.worktree && request.setup.is_none() {
            request.setup.clone_from(&self.setup);
        }
        if is_blank(&request.model) && is_blank(&request.provider) {
            request.model.clone_from(&self.model);
        }
        request.max_cost = request.max_cost.or(self.max_cost);
        let timeout = self.timeout.map(|Seconds(span)| span.as_secs_f64());
        request.timeout = request.timeout.filter(|it| *it != 0.0).or(timeout);
    }
}
