//! A copy begins with the user's uncommitted work. This tells what it means when a file there no
//! longer has that: the agent may have set it aside, or have meant to take it out. It blocks.

use std::path::Path;

use gix::ObjectId;

use crate::{
    changes::git::History,
    lifecycle::files::{Span, Version, fold::Edit},
};

/// git's commands that put files back as they were committed.
const RESETTING: [&str; 6] = ["reset", "checkout", "restore", "stash", "clean", "switch"];

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    /// It is still there, or the agent has edited it as it would any other line.
    Kept,
    /// git has swept it away, and the agent worked from this. It must stay in the project.
    SetAside(Version),
    /// A command took it out, which may be the very fix or a slip. Only the user can say.
    InDoubt,
}

pub struct UsersFile<'a> {
    /// From its repository's folder.
    pub path: &'a Path,
    /// As the copy got it.
    pub given: Version,
    pub now: Version,
    /// Oldest first.
    pub edits: &'a [Edit],
    /// An earlier op has left it in doubt.
    pub was_in_doubt: bool,
}

impl UsersFile<'_> {
    pub fn fate(
        &self,
        history: &History,
        start: ObjectId,
        stashes: &[ObjectId],
    ) -> anyhow::Result<Fate> {
        let by_command = self.edits.iter().any(|edit| edit.command.is_some());
        if stashes.is_empty() && !by_command && !self.was_in_doubt {
            return Ok(Fate::Kept);
        }
        let committed = history.version(start, self.path, self.given)?;
        let users = Span {
            before: committed,
            after: self.given,
        };
        // `None` where the same lines have been changed in another way.
        let has_it = |version: Version| {
            let mut store = history.store;
            anyhow::Ok(
                users
                    .onto(version, &mut store)?
                    .map(|merged| merged == version),
            )
        };
        if users.is_empty() || has_it(self.now)? == Some(true) {
            return Ok(Fate::Kept);
        }
        for stash in stashes {
            let stashed = history.version(*stash, self.path, self.given)?;
            if stashed != Version::Absent && has_it(stashed)? == Some(true) {
                return Ok(Fate::SetAside(committed));
            }
        }
        let mut fate = if self.was_in_doubt {
            Fate::InDoubt
        } else {
            Fate::Kept
        };
        for Edit { span, command, .. } in self.edits {
            let (had_it, has_it) = (has_it(span.before)?, has_it(span.after)?);
            let words = words_of(command.as_deref().unwrap_or_default());
            // Putting back this one file, and no more, is a wish about that file.
            let is_aimed = self.now == committed && self.is_named_in(&words);
            fate = match has_it {
                // As after `git stash pop`.
                Some(true) => Fate::Kept,
                _ if had_it == Some(false) || command.is_none() => fate,
                _ if resets(&words) && !is_aimed => Fate::SetAside(committed),
                Some(false) => Fate::InDoubt,
                None => fate,
            };
        }
        Ok(fate)
    }

    fn is_named_in(&self, words: &[&str]) -> bool {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        words.contains(&&*name)
    }
}

fn words_of(command: &str) -> Vec<&str> {
    let words = command.split(|letter: char| " /\\;&|'\"\n".contains(letter));
    words.filter(|word| !word.is_empty()).collect()
}

fn resets(words: &[&str]) -> bool {
    let makes_branch = |index: usize| matches!(words.get(index + 1), Some(&("-b" | "-qb" | "-c")));
    let mut verbs = words.iter().enumerate();
    words.contains(&"git")
        && verbs.any(|(index, word)| RESETTING.contains(word) && !makes_branch(index))
}
