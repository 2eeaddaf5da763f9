//! A copy of a project for an op to work in, with a repository of its own.

use std::{fs, path::Path};

use super::{Folder, Snapshot, git::Git};
use crate::platform;

/// What tools make again by themselves. Any other ignored file may be work.
const REMADE: [&str; 18] = [
    "node_modules",
    "target",
    "dist",
    "build",
    "out",
    "coverage",
    "__pycache__",
    ".venv",
    "venv",
    ".cache",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".gradle",
    ".next",
    ".turbo",
    ".tox",
    ".DS_Store",
];

impl Folder<'_> {
    /// Makes this empty folder a copy of `project`, of which `snapshot` was taken.
    pub fn fill(&self, project: &Path, snapshot: &Snapshot) -> anyhow::Result<()> {
        self.git()?
            .args(["read-tree", "--reset", "-u", &snapshot.tree])
            .run()?;
        for (path, mode) in &snapshot.permissions {
            platform::set_permissions(&self.root.join(path), Some(*mode))?;
        }
        fs::write(
            self.index.with_extension("permissions"),
            serde_json::to_vec(&snapshot.permissions)?,
        )?;
        if self
            .begin_repository(|| self.borrow_history(project))
            .is_err()
        {
            self.begin_repository(|| {
                self.own_git()?.args(["add", "--all", "--force"]).run()?;
                self.own_git()?
                    .args(["commit", "--allow-empty", "--message=The project as it was"])
                    .run()
            })?;
        }
        Ok(())
    }

    /// Never once an agent has had the copy, and could have configured its repository.
    fn own_git(&self) -> anyhow::Result<Git> {
        Git::within(&self.root)
    }

    fn begin_repository(
        &self,
        give_history: impl FnOnce() -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let _ = fs::remove_dir_all(self.root.join(".git"));
        self.own_git()?
            .args(["init", "--template=", "--initial-branch=worktree", "."])
            .run()?;
        give_history()
    }

    /// The copy reads the project's objects where they are, and starts at its commit.
    fn borrow_history(&self, project: &Path) -> anyhow::Result<()> {
        let ask = |question| {
            Git::within(project)?
                .env("GIT_DIR", &project.join(".git"))
                .args(["rev-parse", question])
                .line()
        };
        let (head, theirs) = (ask("HEAD")?, project.join(ask("--git-common-dir")?));
        let ours = self.root.join(".git");
        fs::write(
            ours.join("objects/info/alternates"),
            format!("{}\n", theirs.join("objects").display()),
        )?;
        if fs::symlink_metadata(theirs.join("shallow")).is_ok_and(|found| found.is_file()) {
            fs::copy(theirs.join("shallow"), ours.join("shallow"))?;
        }
        self.own_git()?.args(["update-ref", "HEAD", &head]).run()?;
        self.own_git()?.args(["read-tree", "HEAD"]).run()
    }

    /// Removes the copy, unless it has files that `saved` lacks. Those are returned.
    pub fn remove_if_saved(self, saved: &Snapshot) -> anyhow::Result<Vec<String>> {
        let now = self.snapshot([])?;
        let mut unsaved = self
            .git()?
            .args([
                "ls-files",
                "-z",
                "-o",
                "-i",
                "--directory",
                "--exclude-standard",
            ])
            .records()?;
        let is_remade = |path: &str| {
            path.split('/')
                .any(|name| REMADE.contains(&name) || name.ends_with(".pyc"))
        };
        // git also names a folder that holds only ignored things.
        let parents: Vec<_> = unsaved
            .iter()
            .filter(|folder| {
                folder.ends_with('/')
                    && unsaved
                        .iter()
                        .any(|path| path != *folder && path.starts_with(*folder))
            })
            .cloned()
            .collect();
        unsaved.retain(|path| !is_remade(path) && !parents.contains(path));
        unsaved.extend(self.store.delta(&saved.tree, &now.tree)?.into_keys());
        unsaved.extend(now.skipped.into_keys());
        if unsaved.is_empty() {
            fs::remove_dir_all(&self.root)?;
            for extension in ["", "permissions", "ignores"] {
                let _ = fs::remove_file(self.index.with_extension(extension));
            }
        }
        Ok(unsaved)
    }
}
