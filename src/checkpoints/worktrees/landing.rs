//! Brings a worktree's commits home, and removes one that holds nothing more. It blocks.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{bail, ensure};
use gix::bstr::ByteSlice;

use super::{
    contents::version_in,
    copy::{Record, Worktree},
    pending::Pending,
};
use crate::{
    changes::{
        Present, copy,
        git::{self, History},
    },
    checkpoints::recording::Recording,
    lifecycle::files::{Span, plan::Files},
    model::{ErrorCode, Problem},
};

pub const PROJECT_MARKER: &str = "the project";

/// Where a resolve puts the project's side of a file whose lines it cannot mark.
pub fn projects_side_of(path: &Path) -> PathBuf {
    path.with_added_extension("from-project")
}

impl Worktree<'_> {
    /// Puts the agent's commits, branches, tags and stashes under `refs/dsh/` in the project, unless
    /// `dry_run`. Returns their names, each after its repository's folder if that is not the root.
    pub fn land_refs(self, dry_run: bool) -> anyhow::Result<Vec<String>> {
        let Record { name, mirrors, .. } = self.record()?;
        let mut names = Vec::new();
        for mirror in &mirrors {
            let Some(pair) = self.pair(mirror)? else {
                continue;
            };
            let refs = pair.unlanded(&format!("refs/dsh/{name}/"))?;
            if !dry_run {
                pair.land(&refs)?;
            }
            let folder = mirror
                .path
                .parent()
                .map(|_| format!("{}: ", mirror.path.display()));
            let shown = |name| format!("{}{name}", folder.as_deref().unwrap_or_default());
            names.extend(refs.keys().map(shown));
        }
        Ok(names)
    }

    /// So that the agent can merge what has been committed in the project since.
    pub fn refresh_refs(self) -> anyhow::Result<()> {
        let mut record = self.record()?;
        let before = record.mirrors.clone();
        for mirror in record.mirrors.iter_mut().filter(|it| it.start.is_some()) {
            if let Some(mut pair) = self.pair(mirror)? {
                pair.refresh()?;
                *mirror = pair.mirror;
            }
        }
        match record.mirrors == before {
            true => Ok(()),
            false => self.save(&record),
        }
    }

    /// The branch has the agent's commits, and one more for the rest of its work. The user's own
    /// uncommitted work stays out of that one wherever the two can be told apart.
    pub fn land_as_branch(
        self,
        pending: &Pending,
        (name, message): (&str, &str),
        dry_run: bool,
    ) -> anyhow::Result<()> {
        self.ensure_resolved(pending)?;
        let record = self.record()?;
        let refusal = |why| Problem::new(ErrorCode::Conflict, why);
        let top = record.mirrors.first().map(|mirror| self.pair(mirror));
        let Some(pair) = top.transpose()?.flatten() else {
            bail!(refusal(message!("worktree-project-has-no-git")));
        };
        let mut store = self.store();
        let history = History { pair: &pair, store };
        let (Some(head), start) = (history.head(), history.start()) else {
            bail!(refusal(message!("worktree-project-has-no-git")));
        };
        let nested = record.mirrors.iter().skip(1).map(|it| &it.path);
        let nested = Vec::from_iter(nested.chain(&pending.repositories));
        let mut files = BTreeMap::new();
        let merge = history.unmerged_commit();
        let parent = merge.unwrap_or(head);
        // The agent may have changed a file back after committing it.
        for path in history.changed(
            merge.or(history.merged_commit()).or(start).unwrap_or(head),
            parent,
        )? {
            files.insert(path.clone(), version_in(&pending.now, &path));
        }
        for (path, span) in pending.work.iter().filter(|(_, span)| span.is_listed()) {
            ensure!(
                !nested.iter().any(|folder| path.starts_with(folder)) && !span.has_unstored(),
                refusal(message!("branch-cannot-hold", path = path.display()))
            );
            let committed = history.version(parent, path, span.after)?;
            let version = span.onto(committed, &mut store)?.unwrap_or(span.after);
            files.entry(path.clone()).or_insert(version);
        }
        let mut uncommitted = BTreeMap::new();
        for (path, after) in files {
            let before = history.version(parent, &path, after)?;
            if !(Span { before, after }).is_empty() && after.unstored().is_none() {
                uncommitted.insert(path, after);
            }
        }
        let branch = git::check_branch(&pair, name, uncommitted.keys())?;
        match dry_run {
            true => Ok(()),
            false => git::commit_to_branch(&pair, branch, (merge, &uncommitted), message, store),
        }
    }

    /// Those that still have the markers that a resolve put there, or the project's side beside them.
    pub fn unresolved(self, pending: &Pending) -> anyhow::Result<Vec<PathBuf>> {
        let mut unresolved = Vec::new();
        for path in self.record()?.conflicts {
            let blob = version_in(&pending.now, &path).blob();
            let bytes = blob.map(|blob| self.store().bytes_of(blob)).transpose()?;
            let has_marker =
                bytes.is_some_and(|it| it.contains_str(format!(">>>>>>> {PROJECT_MARKER}")));
            if has_marker || self.root.join(projects_side_of(&path)).exists() {
                unresolved.push(path);
            }
        }
        Ok(unresolved)
    }

    pub fn ensure_resolved(self, pending: &Pending) -> anyhow::Result<()> {
        let unresolved = self.unresolved(pending)?;
        let paths = Vec::from_iter(
            unresolved
                .iter()
                .map(|it| it.to_string_lossy().replace('\\', "/")),
        );
        let detail = message!("worktree-unresolved", paths = paths.join(", "));
        ensure!(
            paths.is_empty(),
            Problem {
                paths,
                ..Problem::new(ErrorCode::Conflict, detail)
            }
        );
        Ok(())
    }

    /// What it holds that is nowhere else.
    pub fn unsaved(self, recording: Option<&Recording>) -> anyhow::Result<Vec<String>> {
        if !self.is_filled()? {
            let is_unknown = copy::has_files(self.root) && !self.parts().exists();
            return Ok(Vec::from_iter(is_unknown.then(|| ".".to_owned())));
        }
        let _blobs = self.store().keep_blobs();
        let pending = self.pending(recording)?;
        let (mut present, mut files) = (Present::new(self.store()), Vec::new());
        for (path, span) in &pending.ignored {
            // Such as an included `.env` that the agent deleted, and an undo brought back.
            let is_the_projects = span.after.blob().is_some()
                && present.version(&self.project.join(path), None)?.blob() == span.after.blob();
            files.extend((span.is_listed() && !is_the_projects).then(|| path.clone()));
        }
        let work = pending.work.iter().filter(|(_, span)| span.is_listed());
        let files = files.into_iter().chain(work.map(|(path, _)| path.clone()));
        let repositories = pending.repositories.iter().map(|path| path.join(".git"));
        let shown = |path: PathBuf| Path::display(&path).to_string();
        let mut unsaved = Vec::from_iter(files.chain(repositories).map(shown));
        match self.land_refs(true) {
            Ok(refs) => unsaved.extend((!refs.is_empty()).then(|| t!("worktree-commits"))),
            Err(error) => unsaved.push(error.to_string()),
        }
        Ok(unsaved)
    }

    /// Its base goes first, so that a copy that is half gone is never taken for deletions.
    pub fn remove(self) -> anyhow::Result<()> {
        crate::platform::create_private_dir(&self.parts())?;
        self.store()
            .write(|tables| tables.remove_worktree(self.root))?;
        self.recorder.remove_tree(self.root)?;
        copy::remove(self.root)?;
        Ok(copy::remove(&self.parts())?)
    }
}
