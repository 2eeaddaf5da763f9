//! A recording as the API shows it: the list of changes, and the patch. It blocks.

use std::path::Path;

use super::recording::{Recording, first_standing};
use crate::{
    changes::{
        Patch, Store,
        store::{Gap, Role, Writer},
        text,
    },
    lifecycle::{
        files::{Span, UnstoredKind, Version},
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
    pub fn changes(&self, store: &Store) -> anyhow::Result<Changes> {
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
        for (path, folded) in &self.work(store)? {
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
            if list.len() < LISTED_FILES {
                let (added, deleted) = count_lines(folded.span(), store)?.unzip();
                list.push(ChangedFile {
                    path: self.shown(path),
                    status: status_of(folded.span()),
                    added,
                    deleted,
                    certain: folded.certain.is_some(),
                    doubt: folded.doubt,
                    command: folded.command.clone(),
                    undone: undone.contains(self.relative(path)),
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
            let commits = writer
                .commits
                .iter()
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
    pub fn patch(&self, store: &Store, only: Option<&str>) -> anyhow::Result<Option<Vec<u8>>> {
        let _blobs = store.keep_blobs();
        let mut patch = Patch::new(store, Path::new(&self.place.project));
        let selector = only.map(|given| self.selector(given));
        let mut is_found = selector.is_none();
        for (path, folded) in self.work(store)? {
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
