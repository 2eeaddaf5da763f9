//! What an undo or an apply makes of each path, given what is there now.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    ops::Bound,
    path::{Path, PathBuf},
};

use super::{MergeText, Span, Unstored, Version};

/// For a folder that has to be there and of which nothing is known.
const FOLDER_MODE: u32 = 0o755;

/// Changes by path. A folder comes just before what is in it.
pub type Spans = BTreeMap<PathBuf, Span>;

/// By paths from a root.
pub type Versions = BTreeMap<PathBuf, Version>;

/// The files as they are now.
pub trait Files: MergeText {
    /// `Absent` behind a link. It is stored before it is returned, unless it is the `expected` one.
    fn version(&mut self, path: &Path, expected: Option<Unstored>) -> Result<Version, Self::Error>;

    fn children(&mut self, folder: &Path) -> Result<Vec<PathBuf>, Self::Error>;
}

/// One op's part of a plan.
#[derive(Debug, Default)]
pub struct Landing {
    /// What becomes of each path, which is not what was wanted where there is a merge.
    pub spans: Spans,
    /// What cannot be moved, since we have no copy of it.
    pub unstored: Vec<PathBuf>,
    /// What has changed since, and is left as it is.
    pub given_up: Vec<PathBuf>,
}

/// Several ops' changes, made one after another.
#[derive(Debug, Default)]
pub struct Plan {
    /// From what is there now to what will be.
    pub total: Spans,
    /// If there are any, nothing may be done.
    pub conflicts: BTreeSet<PathBuf>,
}

impl Plan {
    /// A change to one of the `dispensable` paths is given up rather than be a conflict.
    pub fn add<F: Files>(
        &mut self,
        wanted: &Spans,
        dispensable: &HashSet<&Path>,
        files: &mut F,
    ) -> Result<Landing, F::Error> {
        let mut landing = Landing::default();
        let mut unstored = Spans::new();
        for (path, span) in wanted {
            let expected = span.before.unstored().or(span.after.unstored());
            let before = self.version(path, expected, files)?;
            match span.onto(before, files)? {
                Some(after) if span.has_unstored() && after != before => {
                    unstored.insert(path.clone(), Span { before, after });
                }
                Some(after) => drop(landing.spans.insert(path.clone(), Span { before, after })),
                None if span.has_unstored() => landing.unstored.push(path.clone()),
                None if dispensable.contains(path.as_path()) => landing.given_up.push(path.clone()),
                None => drop(self.conflicts.insert(path.clone())),
            }
        }
        for (path, span) in &landing.spans {
            self.set(path, *span);
        }
        // A folder cannot be moved whole while single files in it are written.
        let is_written_in =
            |path: &PathBuf, _: &mut Span| self.below(path).any(|it| !it.is_empty());
        let written_in = Vec::from_iter(unstored.extract_if(.., is_written_in));
        landing
            .unstored
            .extend(written_in.into_iter().map(|(path, _)| path));
        landing.unstored.extend(remove_unpaired(&mut unstored));
        for (path, span) in unstored {
            self.set(&path, span);
            landing.spans.insert(path, span);
        }
        self.keep_occupied_folders(&mut landing, files)?;
        self.make_parents(&mut landing, files)?;
        Ok(landing)
    }

    fn version<F: Files>(
        &self,
        path: &Path,
        expected: Option<Unstored>,
        files: &mut F,
    ) -> Result<Version, F::Error> {
        match self.total.get(path) {
            Some(span) => Ok(span.after),
            None => files.version(path, expected),
        }
    }

    /// What is planned for the paths inside a folder.
    fn below(&self, folder: &Path) -> impl Iterator<Item = &Span> {
        let later = self
            .total
            .range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
        later
            .take_while(move |(path, _)| path.starts_with(folder))
            .map(|(_, span)| span)
    }

    fn set(&mut self, path: &Path, span: Span) {
        self.total.entry(path.to_owned()).or_insert(span).after = span.after;
    }

    /// A folder goes only if it is empty by then. If a file needs its place, that is a conflict.
    fn keep_occupied_folders<F: Files>(
        &mut self,
        landing: &mut Landing,
        files: &mut F,
    ) -> Result<(), F::Error> {
        let is_removal = |span: &Span| span.before.is_folder() && !span.after.is_folder();
        let removals = landing.spans.iter().filter(|(_, span)| is_removal(span));
        let deepest_first =
            Vec::from_iter(removals.rev().map(|(path, span)| (path.clone(), *span)));
        for (folder, span) in deepest_first {
            let is_unplanned = |child: &PathBuf| !self.total.contains_key(child);
            let is_occupied = self
                .below(&folder)
                .any(|child| child.after != Version::Absent)
                || files.children(&folder)?.iter().any(is_unplanned);
            if !is_occupied {
                continue;
            }
            if span.after != Version::Absent {
                self.conflicts.insert(folder.clone());
            }
            self.set(&folder, span.reversed());
            landing.spans.remove(&folder);
        }
        Ok(())
    }

    fn make_parents<F: Files>(
        &mut self,
        landing: &mut Landing,
        files: &mut F,
    ) -> Result<(), F::Error> {
        let is_written = |span: &Span| !span.is_empty() && span.after != Version::Absent;
        let written = landing.spans.iter().filter(|(_, span)| is_written(span));
        let written = Vec::from_iter(written.map(|(path, _)| path.clone()));
        let mut present = HashSet::new();
        for path in &written {
            for parent in path.ancestors().skip(1) {
                if present.contains(parent) {
                    break;
                }
                match self.version(parent, None, files)? {
                    Version::Folder { .. } => {}
                    Version::Absent => {
                        let made = Span {
                            before: Version::Absent,
                            after: Version::Folder { mode: FOLDER_MODE },
                        };
                        self.set(parent, made);
                        landing.spans.entry(parent.to_owned()).or_insert(made).after = made.after;
                    }
                    _ => {
                        self.conflicts.insert(path.clone());
                        break;
                    }
                }
                present.insert(parent);
            }
        }
        Ok(())
    }
}

/// Leaves only the changes that move something unstored from one of these paths to another.
/// Returns the paths of the rest.
pub fn remove_unpaired(spans: &mut Spans) -> Vec<PathBuf> {
    let mut removed = Vec::new();
    loop {
        let all = |side: fn(&Span) -> Version| -> HashSet<Unstored> {
            let versions = spans.values().map(side);
            versions.filter_map(Version::unstored).collect()
        };
        let (leaving, arriving) = (all(|span| span.before), all(|span| span.after));
        let is_among = |version: Version, others: &HashSet<Unstored>| {
            version.unstored().is_none_or(|it| others.contains(&it))
        };
        let is_paired =
            |span: &Span| is_among(span.before, &arriving) && is_among(span.after, &leaving);
        let count = removed.len();
        removed.extend(
            spans
                .extract_if(.., |_, span| !is_paired(span))
                .map(|(path, _)| path),
        );
        if removed.len() == count {
            return removed;
        }
    }
}
