//! Fills a worktree from its project, or from the result of another. It blocks.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use serde_json::json;

use super::{
    contents::{Contents, version_in},
    copy::{Record, Worktree},
};
use crate::{
    changes::{self, Present, copy, git},
    lifecycle::files::{
        Version,
        plan::{Files, Spans, Versions},
    },
    model::secret,
    platform,
};

/// The guard reads it.
const MANIFEST: &str = "manifest.json";
/// A sandbox that covers the project with its copy shows the original dependencies here.
const LINK_TO_PROJECT: &str = "project";
const INCLUDE_FILE: &str = ".worktreeinclude";
/// git ignores the hooks that husky installs, and without them would run none.
const INSTALLED_HOOKS: &str = ".husky/_";

/// Work that is still in another worktree of the same project.
pub struct Origin<'a> {
    pub worktree: Worktree<'a>,
    /// What an apply of it would change.
    pub work: Spans,
    pub in_doubt: BTreeSet<PathBuf>,
}

impl Worktree<'_> {
    /// Returns whether its commands could run the project's code through what they are lent.
    pub fn fill(self, origin: Option<Origin>, hidden: &[PathBuf]) -> anyhow::Result<bool> {
        let (store, _blobs) = (self.store(), self.store().keep_blobs());
        store.write(|tables| tables.remove_worktree(self.root))?;
        self.recorder.remove_tree(self.root)?;
        copy::remove(&self.parts())?;
        platform::create_private_dir(&self.parts())?;

        let project = self.project_now(hidden)?;
        let (mut base, mut files) = (project.versions.clone(), project.versions);
        if let Some(Origin { worktree, work, .. }) = &origin {
            base = worktree.base()?;
            base.extend(work.iter().map(|(path, span)| (path.clone(), span.before)));
            files = base.clone();
            files.extend(work.iter().map(|(path, span)| (path.clone(), span.after)));
        }
        let included = self.included(&project.ignored, hidden)?;
        for versions in [&mut base, &mut files] {
            for (path, version) in &included {
                versions.entry(path.clone()).or_insert(*version);
            }
            versions.retain(|_, it| *it != Version::Absent && it.unstored().is_none());
        }
        copy::fill(self.root, &files, store)?;
        let mut dependencies = Vec::from_iter(project.dependencies.into_keys());
        let is_in_the_copy =
            |folder: &Path| folder.parent().is_some_and(|it| files.contains_key(it));
        dependencies.retain(|folder| is_in_the_copy(folder) && !files.contains_key(folder));
        let lent = self.parts().join(LINK_TO_PROJECT);
        // Some disks take no links, and a project with nothing to lend needs none.
        if !dependencies.is_empty() {
            platform::files::link_folder(self.project, &lent)?;
        }
        for folder in &dependencies {
            copy::lend_packages((self.project, &lent), self.root, folder)?;
        }
        files.retain(|path, _| !included.contains_key(path));
        let record = self.make_repositories(&project.repositories, &files, origin.as_ref())?;
        self.write_manifest(&dependencies, &record)?;

        store.write(|tables| {
            tables.set_worktree_record(self.root, &record)?;
            if let Some(Origin { worktree, work, .. }) = &origin {
                for (earlier, path, version) in tables.inherited_by(worktree.root)? {
                    tables.inherit(self.root, &earlier, &path, version)?;
                }
                for (path, span) in work {
                    tables.inherit(self.root, worktree.root, path, span.after)?;
                }
            }
            base.iter()
                .try_for_each(|(path, it)| tables.set_in_base(self.root, path, *it))
        })?;
        let is_python = ["pyproject.toml", "setup.py"]
            .map(Path::new)
            .iter()
            .any(|it| files.contains_key(*it));
        Ok(is_python || !dependencies.is_empty())
    }

    pub(super) fn project_now(self, hidden: &[PathBuf]) -> anyhow::Result<Contents> {
        let mut contents = Contents::of(self.project, &Versions::new(), self.recorder)?;
        contents
            .versions
            .retain(|path, _| !self.is_hidden(path, hidden));
        contents
            .dependencies
            .retain(|path, _| !self.is_hidden(path, hidden));
        Ok(contents)
    }

    /// A hidden folder that holds the whole project is no secret to whoever works there.
    fn is_hidden(self, path: &Path, hidden: &[PathBuf]) -> bool {
        let mut inside = hidden.iter().flat_map(|it| it.strip_prefix(self.project));
        inside.any(|it| it.parent().is_some() && path.starts_with(it))
    }

    /// The ignored files that `.worktreeinclude` names, with their folders.
    fn included(self, ignored: &Versions, hidden: &[PathBuf]) -> anyhow::Result<Versions> {
        let patterns = changes::Patterns::in_file(&self.project.join(INCLUDE_FILE));
        let is_named = |file: &Path| {
            file.starts_with(INSTALLED_HOOKS) || patterns.as_ref().is_some_and(|it| it.names(file))
        };
        let (mut present, mut included) = (Present::new(self.store()), Versions::new());
        for path in ignored
            .keys()
            .filter(|path| patterns.is_some() || is_named(path))
        {
            for (file, version) in present.all_below(self.project, path)? {
                if !version.is_listed() || !is_named(&file) || self.is_hidden(&file, hidden) {
                    continue;
                }
                for path in file.ancestors().filter(|it| it.parent().is_some()) {
                    let version = present.version(&self.project.join(path), None)?;
                    included.insert(path.to_owned(), version);
                }
            }
        }
        Ok(included)
    }

    fn make_repositories(
        self,
        repositories: &[PathBuf],
        files: &Versions,
        origin: Option<&Origin>,
    ) -> anyhow::Result<Record> {
        let name = secret::new_id("dsh")[..12].replace('_', "-");
        let (roots, mut mirrors) = ((self.project, self.root), Vec::new());
        // One that git ignores is not in the copy.
        let copied = repositories
            .iter()
            .filter(|it| files.contains_key(*it) && it.to_str().is_some());
        for (number, path) in copied.enumerate() {
            let link = self.parts().join(format!("objects-{number}"));
            let branch = path.parent().is_none().then_some(name.as_str());
            mirrors.extend(git::mirror(roots, path, &link, branch)?);
        }
        mirrors.sort_by(|one, other| one.path.cmp(&other.path));
        if mirrors
            .first()
            .is_none_or(|top| top.path.parent().is_some())
        {
            mirrors.insert(
                0,
                git::begin_history(self.root, &name, files, self.store())?,
            );
        }
        if let Some(Origin { worktree, .. }) = origin {
            for earlier in worktree
                .record()?
                .mirrors
                .iter()
                .filter(|it| it.borrows.is_some())
            {
                if let Some(mirror) = mirrors.iter_mut().find(|it| it.path == earlier.path)
                    && let Some((earlier, mut new)) =
                        worktree.pair(earlier)?.zip(self.pair(mirror)?)
                {
                    git::take_over(&earlier, &mut new)?;
                    *mirror = new.mirror;
                }
            }
        }
        Ok(Record {
            name,
            mirrors,
            in_doubt: origin.map(|it| it.in_doubt.clone()).unwrap_or_default(),
            ..Record::default()
        })
    }

    fn write_manifest(self, dependencies: &[PathBuf], record: &Record) -> anyhow::Result<()> {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let links = record.mirrors.iter().filter_map(|it| it.borrows.as_deref());
        let manifest = json!({
            "project": text(self.project),
            "dependencies": Vec::from_iter(dependencies.iter().map(|it| text(it))),
            "lent": text(&self.parts().join(LINK_TO_PROJECT)),
            "objects": Vec::from_iter(links.map(text)),
        });
        Ok(fs::write(
            self.parts().join(MANIFEST),
            manifest.to_string(),
        )?)
    }

    /// What `setup` has made is no work of the agent's, and can be made again.
    pub fn take_in_setup(self, before: &Versions, has_succeeded: bool) -> anyhow::Result<()> {
        let _blobs = self.store().keep_blobs();
        let (base, mut record) = (self.base()?, self.record()?);
        let now = self.everything(&base)?;
        let changed = now.spans_from(before);
        record.is_set_up = has_succeeded;
        self.store().write(|tables| {
            tables.set_worktree_record(self.root, &record)?;
            for (path, span) in &changed {
                // Work that was there before it stays work.
                if version_in(&base, path) == span.before {
                    tables.set_in_base(self.root, path, span.after)?;
                }
            }
            Ok(())
        })
    }

    /// With the ignored files among the `versions`. Those in folders of output are not stored.
    pub fn everything(self, base: &Versions) -> anyhow::Result<Contents> {
        let mut contents = Contents::of(self.root, base, self.recorder)?;
        let mut present = Present::new(self.store());
        for (path, version) in std::mem::take(&mut contents.ignored) {
            if version.blob().is_some() {
                contents.versions.insert(path, version);
            } else {
                let inside = present.all_below(self.root, &path)?.into_iter();
                contents
                    .versions
                    .extend(inside.filter(|(_, it)| it.is_listed()));
            }
        }
        Ok(contents)
    }
}
