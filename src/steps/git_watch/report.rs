//! What the user and the agent are told of a finding.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use crate::{
    git_control::{Findings, MAX_FOLDERS},
    model::{Note, Session},
    text,
};

const LISTED_CHARS: usize = 500;
const HOW_TO_ASK: &str = "If the task needs that, ask for sandbox_permissions \
    \"danger-full-access\", and the user will decide.";

/// For the agent.
pub fn refusal(path: &Path) -> String {
    format!(
        "{} is one of git's control files, which dsh-gateway keeps file tools from changing, since \
         they can make git run a program outside the sandbox. Use git's own commands. {HOW_TO_ASK}",
        path.display()
    )
}

/// For the agent.
pub(super) fn notice(taken_back: &BTreeSet<String>) -> String {
    format!(
        "[dsh-gateway has taken back these changes, since git would run them outside the sandbox: \
         {}. {HOW_TO_ASK} Stop your background jobs first.]",
        listed(taken_back)
    )
}

/// What the user has yet to hear.
pub struct Report {
    pub session: Option<Session>,
    pub(super) findings: Findings,
    pub(super) quarantine: PathBuf,
    pub(super) is_too_wide: bool,
}

impl Report {
    pub fn of_working_hooks(session: Option<Session>, hooks: Vec<String>) -> Self {
        Self {
            session,
            findings: Findings {
                working_hooks: hooks.into_iter().collect(),
                ..Findings::default()
            },
            quarantine: PathBuf::new(),
            is_too_wide: false,
        }
    }

    pub fn notes(&self) -> Vec<Note> {
        let Findings {
            taken_back,
            left,
            working_hooks,
        } = &self.findings;
        let mut notes = Vec::new();
        if self.is_too_wide {
            notes.push(message!("git-watch-folder-too-wide", limit = MAX_FOLDERS));
        }
        if !working_hooks.is_empty() {
            notes.push(message!(
                "working-hooks-changed",
                files = listed(working_hooks)
            ));
        }
        if !left.is_empty() {
            notes.push(message!("git-control-not-repaired", files = listed(left)));
        }
        if !taken_back.is_empty() {
            let (files, folder) = (listed(taken_back), self.quarantine.display());
            notes.push(message!("git-control-repaired", files, folder));
        }
        notes.into_iter().map(Note::Remark).collect()
    }
}

fn listed(names: &BTreeSet<String>) -> String {
    text::cut(
        &Vec::from_iter(names.iter().cloned()).join(", "),
        LISTED_CHARS,
    )
}
