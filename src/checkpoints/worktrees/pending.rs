//! All that an apply would bring from a worktree into its project. Lists, diffs, undo and apply are
//! all made from this, so what is reviewed is what lands. It blocks.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use super::{
    contents::{Contents, version_in},
    copy::{Record, Worktree},
};
use crate::{
    changes::{Rules, below, git::History},
    checkpoints::recording::Recording,
    lifecycle::files::{
        Span, Version,
        fold::Edit,
        plan::{Spans, Versions},
    },
};

/// By paths from the root.
pub struct Pending {
    pub work: Spans,
    /// What git ignores, which lands only when asked. A folder of output is here as a whole.
    pub ignored: Spans,
    /// Repositories that the agent has made or cloned.
    pub repositories: Vec<PathBuf>,
    /// What `work` is measured against.
    pub base: Versions,
    /// What the copy has, without new ignored files.
    pub now: Versions,
}

impl Worktree<'_> {
    /// `recording` is of its ops. The caller keeps the store's blobs.
    pub fn pending(self, recording: Option<&Recording>) -> anyhow::Result<Pending> {
        let (mut base, record) = (self.base()?, self.record()?);
        let contents = Contents::of(self.root, &base, self.recorder)?;
        self.correct(&mut base, &contents, &record, recording)?;
        let (mut ours, mut theirs) = (Rules::of(self.root), Rules::of(self.project));
        let mut work = contents.spans_from(&base);
        // By both sets of rules, since the agent may have changed the copy's.
        let mut is_ignored = |path: &Path, span: &Span| {
            let is_folder = !span.is_listed();
            span.before.unstored().is_some()
                || ours.ignores(&below(self.root, path), is_folder)
                    && theirs.ignores(&below(self.project, path), is_folder)
        };
        let mut ignored =
            Spans::from_iter(work.extract_if(.., |path, span| is_ignored(path, span)));
        // Nothing is lost with a file that was lent or that `setup` made.
        ignored.retain(|_, span| span.after.is_listed());
        for span in ignored
            .values_mut()
            .filter(|span| span.before.unstored().is_some())
        {
            span.before = Version::Absent;
        }
        let new = |(path, after)| {
            (
                path,
                Span {
                    before: Version::Absent,
                    after,
                },
            )
        };
        ignored.extend(contents.ignored.into_iter().map(new));
        let mut repositories = contents.repositories;
        repositories.retain(|path| record.mirrors.iter().all(|it| it.path != *path));
        Ok(Pending {
            work,
            ignored,
            repositories,
            base,
            now: contents.versions,
        })
    }

    /// They follow from the recording, which says nothing of the copy once its ops have left it.
    pub fn store_corrections(self, recording: &Recording) -> anyhow::Result<()> {
        if !self.is_filled()? {
            return Ok(());
        }
        let (stored, corrected) = (self.base()?, self.pending(Some(recording))?.base);
        let mut differing = corrected
            .iter()
            .filter(|(path, it)| version_in(&stored, path) != **it);
        self.store().write(|tables| {
            differing.try_for_each(|(path, it)| tables.set_in_base(self.root, path, *it))
        })
    }

    /// git may have moved the copy's files off the base, in ways that are no work of the agent's.
    fn correct(
        self,
        base: &mut Versions,
        contents: &Contents,
        record: &Record,
        recording: Option<&Recording>,
    ) -> anyhow::Result<()> {
        let changed = contents.spans_from(base);
        for mirror in record.mirrors.iter().filter(|it| it.borrows.is_some()) {
            // What is wrong with it is said when its commits are to land.
            let Ok(Some(pair)) = self.pair(mirror) else {
                continue;
            };
            let history = History {
                pair: &pair,
                store: self.store(),
            };
            let is_deeper = |path: &Path| {
                let mut others = record.mirrors.iter().map(|it| &it.path);
                others.any(|other| path.starts_with(other) && !mirror.path.starts_with(other))
            };
            let own = changed
                .iter()
                .filter(|(path, span)| span.is_listed() && !is_deeper(path));
            let own = own.filter_map(|(path, _)| path.strip_prefix(&mirror.path).ok());
            let mut corrector = Corrector {
                history,
                worktree: self,
                folder: &mirror.path,
                base,
            };
            corrector.leave_out_dropped_work(own.collect(), &contents.versions, recording)?;
            corrector.follow_merged_commits(&contents.versions)?;
        }
        Ok(())
    }
}

/// For one repository. Its paths are from that repository's `folder`.
struct Corrector<'a> {
    history: History<'a>,
    worktree: Worktree<'a>,
    folder: &'a Path,
    base: &'a mut Versions,
}

impl Corrector<'_> {
    /// The copy began with the user's uncommitted work. Where the agent has stashed or reset that,
    /// it worked from the commit, and the work must stay in the project.
    fn leave_out_dropped_work(
        &mut self,
        changed: BTreeSet<&Path>,
        now: &Versions,
        recording: Option<&Recording>,
    ) -> anyhow::Result<()> {
        let Some(start) = self.history.start() else {
            return Ok(());
        };
        let stashes = self.history.stashed_commits();
        for path in changed {
            let whole = self.folder.join(path);
            let given = version_in(self.base, &whole);
            let edits =
                recording.map_or(&[][..], |it| it.edits_at(&self.worktree.root.join(&whole)));
            let by_git =
                |command: &Option<String>| command.as_ref().is_some_and(|it| it.contains("git"));
            if stashes.is_empty() && !edits.iter().any(|edit| by_git(&edit.command)) {
                continue;
            }
            let committed = self.history.version(start, path, given)?;
            let users = Span {
                before: committed,
                after: given,
            };
            // `None` where the same lines have been changed in another way.
            let has_users_work = |version: Version| {
                let merged = users.onto(version, &mut self.worktree.store())?;
                anyhow::Ok(merged.map(|merged| merged == version))
            };
            if users.is_empty() || has_users_work(version_in(now, &whole))? == Some(true) {
                continue;
            }
            let at_head =
                self.history
                    .version(self.history.head().unwrap_or(start), path, given)?;
            let mut is_dropped = false;
            for Edit { span, command, .. } in edits {
                let is_wholesale = by_git(command) && !names(command, path);
                is_dropped = match has_users_work(span.after)? {
                    // As after `git stash pop`.
                    Some(true) => false,
                    Some(false) => {
                        is_dropped || is_wholesale && has_users_work(span.before)? != Some(false)
                    }
                    None => is_dropped || is_wholesale && span.after == at_head,
                };
            }
            for stash in &stashes {
                let stashed = self.history.version(*stash, path, given)?;
                is_dropped |= stashed != Version::Absent && has_users_work(stashed)? == Some(true);
            }
            if is_dropped {
                self.base.insert(whole, committed);
            }
        }
        Ok(())
    }

    /// What the agent has merged from the project is in the project already.
    fn follow_merged_commits(&mut self, now: &Versions) -> anyhow::Result<()> {
        let Some((start, merged)) = self.history.start().zip(self.history.merged_commit()) else {
            return Ok(());
        };
        for path in self.history.changed(start, merged)? {
            let whole = self.folder.join(&path);
            let given = version_in(self.base, &whole);
            let like = if given.is_listed() {
                given
            } else {
                version_in(now, &whole)
            };
            let commits = Span {
                before: self.history.version(start, &path, like)?,
                after: self.history.version(merged, &path, like)?,
            };
            let moved = commits.onto(given, &mut self.worktree.store())?;
            self.base.insert(whole, moved.unwrap_or(commits.after));
        }
        Ok(())
    }
}

/// A command that names the file, such as `rm notes.txt && git status`, meant to change it, unless it
/// also sweeps the whole folder.
fn names(command: &Option<String>, path: &Path) -> bool {
    const SWEEPING: [&str; 4] = ["stash", "reset", "clean", "."];
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let command = command.as_deref().unwrap_or_default();
    let words = Vec::from_iter(command.split(|letter: char| " /;&|'\"\n".contains(letter)));
    words.contains(&&*name) && !SWEEPING.iter().any(|word| words.contains(word))
}
