//! What a project or its copy holds now, sorted by what a worktree does with each part. It blocks.

use std::path::{Path, PathBuf};

use crate::{
    changes::{self, Present, Rules, below, folders},
    checkpoints::recorder::Recorder,
    git_control::is_dot_git,
    lifecycle::files::{
        Span, UnstoredKind, Version,
        plan::{Files, Spans, Versions},
    },
};

/// By paths from the root.
#[derive(Default)]
pub struct Contents {
    /// What git does not ignore, and all that the base has.
    pub versions: Versions,
    /// The rest, as far as it could be somebody's work. A folder of output is here as a whole.
    pub ignored: Versions,
    pub dependencies: Versions,
    pub repositories: Vec<PathBuf>,
}

impl Contents {
    /// The caller keeps the store's blobs.
    pub fn of(root: &Path, base: &Versions, recorder: &Recorder) -> anyhow::Result<Self> {
        let (mut rules, mut present) = (Rules::of(root), Present::new(&recorder.store));
        let mut contents = Self::default();
        for (path, version) in recorder.versions_in(root)? {
            let (absolute, kind) = (below(root, &path), version.unstored().map(|it| it.kind));
            let is_left_out = kind.is_some_and(|kind| kind != UnstoredKind::File);
            if path.file_name().is_some_and(is_dot_git) {
                contents
                    .repositories
                    .extend(path.parent().map(Path::to_owned));
            } else if is_left_out && folders::holds_dependencies(&absolute) {
                contents.dependencies.insert(path, version);
            } else if is_left_out && has_any_below(base, &path) {
                contents.look_into(root, &path, base, &mut present)?;
            } else if is_left_out && folders::is_disposable(&absolute) {
                continue;
            } else if !base.contains_key(&path)
                && rules.ignores(&absolute, is_left_out || version.is_folder())
            {
                let is_something = !is_left_out || changes::copy::has_files(&absolute);
                if version.is_listed() && is_something && !is_litter(&path) {
                    contents.ignored.insert(path, version);
                }
            } else if kind == Some(UnstoredKind::File) {
                // The room that a scan may take is no limit for a copy.
                let expected = base.get(&path).and_then(|it| it.unstored());
                contents
                    .versions
                    .insert(path, present.version(&absolute, expected)?);
            } else {
                contents.versions.insert(path, version);
            }
        }
        Ok(contents)
    }

    /// A scan leaves out a folder of output, of which the base knows some files.
    fn look_into(
        &mut self,
        root: &Path,
        folder: &Path,
        base: &Versions,
        present: &mut Present,
    ) -> anyhow::Result<()> {
        let is_disposable = folders::is_disposable(&root.join(folder));
        for (path, version) in present.all_below(root, folder)? {
            match base.get(&path) {
                Some(known) => {
                    let version = present.version(&root.join(&path), known.unstored())?;
                    self.versions.insert(path, version);
                }
                None if is_disposable || !version.is_listed() || is_litter(&path) => {}
                None => drop(self.ignored.insert(path, version)),
            }
        }
        Ok(())
    }

    /// From `base` to this.
    pub fn spans_from(&self, base: &Versions) -> Spans {
        let paths = base.keys().chain(self.versions.keys());
        let span = |path: &PathBuf| {
            let (before, after) = (version_in(base, path), version_in(&self.versions, path));
            (path.clone(), Span { before, after })
        };
        let spans = paths.filter(|path| path.parent().is_some()).map(span);
        spans.filter(|(_, span)| !span.is_empty()).collect()
    }
}

pub fn version_in(versions: &Versions, path: &Path) -> Version {
    versions.get(path).copied().unwrap_or(Version::Absent)
}

fn has_any_below(versions: &Versions, folder: &Path) -> bool {
    let mut later = versions.range(folder.to_owned()..);
    later
        .next()
        .is_some_and(|(path, _)| path.starts_with(folder))
}

fn is_litter(path: &Path) -> bool {
    const NAMES: [&str; 7] = [
        ".DS_Store",
        ".coverage",
        ".eslintcache",
        ".hypothesis",
        ".nyc_output",
        "htmlcov",
        "Thumbs.db",
    ];
    const ENDINGS: [&str; 3] = ["egg-info", "pyc", "tsbuildinfo"];
    path.ancestors().any(|part| {
        let ending = part.extension().unwrap_or_default();
        NAMES.iter().any(|name| part.ends_with(name)) || ENDINGS.iter().any(|it| ending == *it)
    })
}
