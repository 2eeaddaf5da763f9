//! A recording as the API shows it: the list of changes, and the patch. It blocks.

use std::path::{Path, PathBuf};

use super::{
    recorder::Recorder,
    recording::{Recording, first_standing},
    worktrees::Worktree,
};
use crate::{
    changes::{
        Patch, Store, below,
        store::{Gap, Role, Writer},
        text,
    },
    lifecycle::{
        files::{
            Span, UnstoredKind, Version,
            fold::{Folded, Folds, Sum},
            renames,
        },
        order::Workplace,
    },
    model::{
        ChangedFile, Changes, Doubt, FileStatus, Irreversible, IrreversibleKind, Message, Standing,
    },
};

const LISTED_FILES: usize = 1000;
const LISTED_IRREVERSIBLE: usize = 100;
const NAMES_IN_A_MESSAGE: usize = 500;

pub fn unrecorded(why: Message, place: &Workplace) -> Changes {
    Changes {
        detail: Some(why),
        state: first_standing(place),
        ..Changes::default()
    }
}

impl Changes {
    pub(super) fn add_gap(&mut self, gap: Message) {
        self.complete = false;
        self.detail = Some(match self.detail.take() {
            Some(first) => message!("two-doubts", first, second = gap),
            None => gap,
        });
    }
}

impl Recording {
    /// What lists and diffs show. Of a worktree's op, that is all that an apply would do, or did.
    fn listed(&self, recorder: &Recorder) -> anyhow::Result<Folds> {
        let store = &recorder.store;
        let Some(worktree) = Worktree::of(&self.place, recorder) else {
            return self.work(store);
        };
        let mut work = self.work(store)?;
        if self.standing() != Standing::InWorktree {
            let undone = self.to_redo(store)?.into_iter();
            let redo =
                |(path, it): (_, Folded)| (path, certain(it.whole.span.reversed(), it.is_ignored));
            let mut moved = Folds::from_iter(undone.map(redo));
            moved.extend(self.to_undo(store)?);
            // An earlier release applied an op's work with its siblings', and kept no edits of it.
            let is_known = self.ops.len() > 1 || !moved.is_empty();
            return Ok(if is_known { moved } else { work });
        }
        work.retain(|path, _| !path.starts_with(worktree.root));
        if worktree.is_filled()? {
            let pending = worktree.pending(Some(self))?;
            for (spans, is_ignored) in [(pending.work, false), (pending.ignored, true)] {
                let listed = |(path, span): (PathBuf, Span)| {
                    let mut folded = certain(span, is_ignored);
                    if span.has_unstored() && !is_ignored {
                        (folded.certain, folded.doubt) = (None, Some(Doubt::NotStored));
                    } else if pending.in_doubt.contains(&path) {
                        (folded.certain, folded.doubt) = (None, Some(Doubt::UsersWork));
                    }
                    (below(worktree.root, &path), folded)
                };
                work.extend(spans.into_iter().map(listed));
            }
        }
        Ok(work)
    }

    pub fn changes(&self, recorder: &Recorder) -> anyhow::Result<Changes> {
        self.changes_up_to(LISTED_FILES, recorder)
    }

    pub fn changes_up_to(&self, max_files: usize, recorder: &Recorder) -> anyhow::Result<Changes> {
        let store = &recorder.store;
        let _blobs = store.keep_blobs();
        let mut changes = Changes {
            complete: true,
            irreversible: self.irreversible(),
            state: self.standing(),
            ..Changes::default()
        };
        if changes.state == Standing::Undone && self.has_worked_since_undo(store)? {
            changes.state = first_standing(&self.place);
        }
        let (undone, mut unstored, mut doubtful) = (self.undone(), Vec::new(), 0);
        let listed = self.listed(recorder)?;
        let sources = renames::sources(&listed, |blob| store.bytes_of(blob))?;
        for (path, folded) in &listed {
            match folded.doubt {
                Some(Doubt::NotStored) => unstored.push(self.shown(path)),
                Some(_) => doubtful += 1,
                None => {}
            }
            let is_left_out = folded
                .span()
                .after
                .unstored()
                .is_some_and(|it| it.kind != UnstoredKind::File);
            // Its new name does not tell that nothing inside it is seen.
            if is_left_out
                && folded
                    .sources
                    .iter()
                    .any(|it| it.file_name() != path.file_name())
            {
                unstored.push(self.shown(path));
            }
            if !folded.span().is_listed() {
                continue;
            }
            let (list, count) = match folded.is_ignored {
                true => (&mut changes.ignored, &mut changes.ignored_count),
                false => (&mut changes.files, &mut changes.file_count),
            };
            *count += 1;
            if list.len() < max_files {
                let (added, deleted) = count_lines(folded.span(), store)?.unzip();
                list.push(ChangedFile {
                    path: self.shown(path),
                    status: status_of(folded.span()),
                    added,
                    deleted,
                    certain: folded.certain.is_some(),
                    doubt: folded.doubt,
                    command: folded.command.clone(),
                    moved_from: sources.get(path.as_path()).map(|it| self.shown(it)),
                    undone: changes.state != Standing::InBranch
                        && undone.contains(self.relative(path)),
                });
            }
        }

        let mut gaps = Vec::new();
        for gap in self.writers.iter().flat_map(gaps_of) {
            if !gaps.contains(&gap) {
                gaps.push(gap);
            }
        }
        if doubtful > 0 {
            gaps.push(message!("changes-in-doubt", count = doubtful));
        }
        unstored.dedup();
        if !unstored.is_empty() {
            let names = crate::text::cut(&unstored.join(", "), NAMES_IN_A_MESSAGE);
            gaps.push(message!("changes-not-stored", names));
        }
        gaps.into_iter().for_each(|gap| changes.add_gap(gap));
        Ok(changes)
    }

    pub fn irreversible(&self) -> Vec<Irreversible> {
        let mut all = Vec::new();
        for writer in &self.writers {
            // A worktree's commits are not in the project's history.
            let commits = writer
                .commits
                .iter()
                .filter(|_| self.place.worktree.is_none())
                .map(|it| (IrreversibleKind::Commit, it));
            let command = writer.command.iter().filter(|_| writer.has_full_access);
            for (kind, brief) in command
                .map(|it| (IrreversibleKind::FullAccess, it))
                .chain(commits)
            {
                let item = Irreversible {
                    kind,
                    brief: brief.clone(),
                };
                if all.len() < LISTED_IRREVERSIBLE && !all.contains(&item) {
                    all.push(item);
                }
            }
        }
        all
    }

    /// `None` if the op has no change at or below `only`.
    pub fn patch(
        &self,
        recorder: &Recorder,
        only: Option<&str>,
    ) -> anyhow::Result<Option<Vec<u8>>> {
        let store = &recorder.store;
        let _blobs = store.keep_blobs();
        let mut patch = Patch::new(store, Path::new(&self.place.project));
        let selector = only.map(|given| self.selector(given));
        let mut is_found = selector.is_none();
        for (path, folded) in self.listed(recorder)? {
            if selector
                .as_ref()
                .is_none_or(|it| self.is_selected(&path, it))
            {
                is_found = true;
                if folded.span().is_listed() && !folded.is_ignored {
                    patch.add(self.relative(&path), folded.span())?;
                }
            }
        }
        Ok(is_found.then(|| patch.finish()))
    }
}

fn certain(span: Span, is_ignored: bool) -> Folded {
    let edits = Vec::new();
    let whole = Sum { span, edits };
    Folded {
        certain: Some(whole.clone()),
        whole,
        doubt: None,
        command: None,
        is_ignored,
        sources: Vec::new(),
    }
}

fn gaps_of(writer: &Writer) -> impl Iterator<Item = Message> {
    let stated = writer.gap.as_ref().map(|gap| match gap {
        Gap::TooWide => message!("changes-too-wide"),
        Gap::Unreadable(folder) => message!("changes-folder-unreadable", folder),
        Gap::NotStored => message!("changes-checkpoint-failed"),
        Gap::Restarted => message!("changes-gateway-restarted"),
        Gap::Earlier(words) => words.as_str().into(),
    });
    let is_unguarded = writer.role == Role::WholeOp;
    let unguarded = is_unguarded.then(|| message!("changes-no-guard"));
    let full_access = writer
        .has_full_access
        .then(|| message!("changes-full-access"));
    [stated, unguarded, full_access].into_iter().flatten()
}

fn status_of(span: Span) -> FileStatus {
    match (span.before.is_listed(), span.after.is_listed()) {
        (false, _) => FileStatus::Added,
        (_, false) => FileStatus::Deleted,
        _ => FileStatus::Modified,
    }
}

fn count_lines(span: Span, store: &Store) -> anyhow::Result<Option<(u32, u32)>> {
    if span.has_unstored() {
        return Ok(None);
    }
    let bytes = |version: Version| {
        version
            .blob()
            .map_or(Ok(Vec::new()), |blob| store.bytes_of(blob))
    };
    Ok(text::count_lines(&bytes(span.before)?, &bytes(span.after)?))
}
