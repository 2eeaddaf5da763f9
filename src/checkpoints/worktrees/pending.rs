//! All that an apply would bring from a worktree into its project. Lists, diffs, undo and apply are
//! all made from this, so what is reviewed is what lands. It blocks.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use super::{
    contents::{Contents, version_in},
    copy::{Record, Worktree},
    users_work::{Fate, UsersFile},
};
use crate::{
    changes::{Rules, below, folders, git::History},
    checkpoints::recording::Recording,
    lifecycle::files::{
        Span, Version,
        plan::{Spans, Versions},
    },
};

/// By paths from the root.
pub struct Pending {
    pub work: Spans,
    /// Those of them that take back uncommitted work of the user's, and land only when asked.
    pub in_doubt: BTreeSet<PathBuf>,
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
        let in_doubt = self.correct(&mut base, &contents, &record, recording)?;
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
        let is_own = |(path, _): &(PathBuf, Version)| {
            let folder = self.root.join(path);
            !self.project.join(path).exists()
                && !folders::is_disposable(&folder)
                && crate::changes::copy::has_files(&folder)
        };
        ignored.extend(contents.dependencies.into_iter().filter(is_own).map(new));
        let mut repositories = contents.repositories;
        repositories.retain(|path| record.mirrors.iter().all(|it| it.path != *path));
        Ok(Pending {
            work,
            in_doubt,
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
        let (stored, pending) = (self.base()?, self.pending(Some(recording))?);
        let mut differing =
            (pending.base.iter()).filter(|(path, it)| version_in(&stored, path) != **it);
        let record = Record {
            in_doubt: pending.in_doubt,
            ..self.record()?
        };
        self.store().write(|tables| {
            tables.set_worktree_record(self.root, &record)?;
            differing.try_for_each(|(path, it)| tables.set_in_base(self.root, path, *it))
        })
    }

    /// git may have moved the copy's files off the base, in ways that are no work of the agent's.
    /// Returns the files of which that is in doubt.
    fn correct(
        self,
        base: &mut Versions,
        contents: &Contents,
        record: &Record,
        recording: Option<&Recording>,
    ) -> anyhow::Result<BTreeSet<PathBuf>> {
        let (changed, mut in_doubt) = (contents.spans_from(base), BTreeSet::new());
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
            in_doubt.extend(corrector.leave_out_users_work(
                own.collect(),
                &contents.versions,
                record,
                recording,
            )?);
            corrector.follow_merged_commits(&contents.versions)?;
        }
        // A file that has been moved has the user's work at its new place.
        let arrived = BTreeSet::from_iter(
            changed
                .values()
                .filter(|it| !it.before.is_listed())
                .filter_map(|it| it.after.blob()),
        );
        in_doubt.retain(|path| {
            let gone = changed
                .get(path)
                .filter(|span| span.after == Version::Absent);
            !gone
                .and_then(|span| span.before.blob())
                .is_some_and(|blob| arrived.contains(&blob))
        });
        Ok(in_doubt)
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
    /// Moves the base where the agent has set that work aside. Returns the files in doubt.
    fn leave_out_users_work(
        &mut self,
        changed: BTreeSet<&Path>,
        now: &Versions,
        record: &Record,
        recording: Option<&Recording>,
    ) -> anyhow::Result<Vec<PathBuf>> {
        let Some(start) = self.history.start() else {
            return Ok(Vec::new());
        };
        let (stashes, mut in_doubt) = (self.history.stashed_commits(), Vec::new());
        for path in changed {
            let whole = self.folder.join(path);
            let file = UsersFile {
                path,
                given: version_in(self.base, &whole),
                now: version_in(now, &whole),
                edits: recording.map_or(&[], |it| it.edits_at(&self.worktree.root.join(&whole))),
                was_in_doubt: record.in_doubt.contains(&whole),
            };
            match file.fate(&self.history, start, &stashes)? {
                Fate::Kept => {}
                Fate::SetAside(committed) => drop(self.base.insert(whole, committed)),
                Fate::InDoubt => in_doubt.push(whole),
            }
        }
        Ok(in_doubt)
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
