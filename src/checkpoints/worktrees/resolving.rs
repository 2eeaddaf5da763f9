//! Brings what has changed in a project into its copy, so that conflicts are met there. It blocks.

use std::{collections::HashSet, path::PathBuf};

use super::{
    contents::version_in,
    copy::Worktree,
    landing::{PROJECT_MARKER, projects_side_of},
};
use crate::{
    changes::{
        Present, Rules, Transaction, below, git,
        store::{Role, Writer},
        text,
    },
    checkpoints::recording::Recording,
    config::DataDir,
    lifecycle::files::{
        Span, Version,
        plan::{Plan, Spans},
    },
    model::Standing,
};

const COPY_MARKER: &str = "your work";

impl Worktree<'_> {
    /// The project as it is now becomes the copy's base. Returns the files in which the two conflict.
    pub fn take_in_project(
        self,
        recording: &Recording,
        (data, hidden): (&DataDir, &[PathBuf]),
        dry_run: bool,
    ) -> anyhow::Result<Vec<PathBuf>> {
        let (mut store, _blobs) = (self.store(), self.store().keep_blobs());
        let pending = self.pending(Some(recording))?;
        let project = self.project_now(hidden)?;
        let mut theirs = project.spans_from(&pending.base);
        let mut rules = Rules::of(self.project);
        theirs.retain(|path, span| {
            !span.has_unstored() && !rules.ignores(&below(self.project, path), !span.is_listed())
        });

        let (mut wanted, mut conflicts) = (Spans::new(), self.unresolved(&pending)?);
        for (path, span) in &theirs {
            let before = version_in(&pending.now, path);
            let after = match span.onto(before, &mut store)? {
                Some(merged) => merged,
                None => {
                    conflicts.push(path.clone());
                    let marked = self.with_markers(*span, before)?;
                    if marked == before && span.after.blob().is_some() {
                        let beside = projects_side_of(path);
                        let side = Span {
                            before: version_in(&pending.now, &beside),
                            after: span.after,
                        };
                        wanted.insert(below(self.root, &beside), side);
                    }
                    marked
                }
            };
            wanted.insert(below(self.root, path), Span { before, after });
        }
        wanted.retain(|_, span| !span.is_empty());
        let (mut plan, mut present) = (Plan::default(), Present::new(store));
        plan.add(&wanted, &HashSet::new(), &mut present)?;
        let in_the_way = plan
            .conflicts
            .iter()
            .flat_map(|it| it.strip_prefix(self.root));
        conflicts.extend(in_the_way.map(PathBuf::from));
        conflicts.sort();
        conflicts.dedup();
        if dry_run {
            return Ok(conflicts);
        }

        self.refresh_refs()?;
        let mut record = self.record()?;
        record.conflicts.clone_from(&conflicts);
        let marker = Writer {
            op: Some(recording.op.clone()),
            project: self.project.to_owned(),
            ..Writer::new(Role::Apply(Standing::InWorktree))
        };
        let mut base = pending.base;
        base.extend(theirs.into_iter().map(|(path, span)| (path, span.after)));
        let transaction = Transaction::new(marker.id, &plan.total, present);
        self.recorder.apart(transaction.paths(), || {
            transaction.run(data, store, |tables| {
                tables.save_writer(&marker, false)?;
                tables.set_worktree_record(self.root, &record)?;
                base.iter()
                    .try_for_each(|(path, it)| tables.set_in_base(self.root, path, *it))
            })
        })?;
        for mirror in &mut record.mirrors {
            if let Some(mut pair) = self.pair(mirror)? {
                git::catch_up(&mut pair)?;
                *mirror = pair.mirror;
            }
        }
        self.save(&record)?;
        Ok(conflicts)
    }

    /// Where lines cannot be marked, the copy keeps what it has, or gets the file that it lacks.
    fn with_markers(self, theirs: Span, ours: Version) -> anyhow::Result<Version> {
        let (Version::File { blob, mode }, Version::File { .. }) = (ours, theirs.after) else {
            return Ok(if ours == Version::Absent {
                theirs.after
            } else {
                ours
            });
        };
        let bytes = |version: Version| match version.blob() {
            Some(blob) => self.store().bytes_of(blob),
            None => Ok(Vec::new()),
        };
        let sides = [bytes(theirs.before)?, bytes(ours)?, bytes(theirs.after)?];
        let blob = match text::mark_conflicts(
            sides.each_ref().map(Vec::as_slice),
            [COPY_MARKER, PROJECT_MARKER],
        ) {
            Some(marked) => self.store().put(&marked)?,
            None => blob,
        };
        Ok(Version::File { blob, mode })
    }
}
