//! All that the store has on one op, folded into one change for each path. It blocks.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
};

use super::recorder::Recorder;
use crate::{
    changes::{
        Store, below,
        store::{Role, StoredEdit, Tables, Writer},
    },
    lifecycle::{
        files::{
            fold::{Edit, EditKind, Folded, Folds, doubt_moves_from_doubt, fold},
            plan::{Spans, remove_unpaired},
        },
        order::Workplace,
    },
    model::{Doubt, OpId, Standing},
};

pub struct Recording {
    pub op: OpId,
    /// With those whose work is moved together with its own.
    pub ops: Vec<OpId>,
    /// False where a rewind takes one op back inside a worktree.
    pub is_whole_worktree: bool,
    pub place: Workplace,
    /// Oldest first.
    pub writers: Vec<Writer>,
    /// By absolute paths, each oldest first.
    edits: BTreeMap<PathBuf, Vec<Edit>>,
    last_edit: Option<i64>,
}

impl Recording {
    /// With the ops that left a worktree together with it.
    pub fn load(store: &Store, op: &OpId, place: &Workplace) -> anyhow::Result<Self> {
        Self::of_unit(store, op, &[], place)
    }

    /// And with its `siblings`, while its work is in a worktree as theirs is.
    pub fn of_unit(
        store: &Store,
        op: &OpId,
        siblings: &[OpId],
        place: &Workplace,
    ) -> anyhow::Result<Self> {
        if place.worktree.is_none() || !store.exists() {
            return Self::of_ops(store, op, vec![op.clone()], place);
        }
        let ops = store.read(|tables| {
            let is_only_there = |op: &OpId| -> rusqlite::Result<bool> {
                let standing = standing_after(&tables.writers_of(op)?, place);
                Ok(standing == Standing::InWorktree && tables.unit_of(op)?.is_empty())
            };
            let mut ops = BTreeSet::from_iter(tables.unit_of(op)?);
            for sibling in siblings {
                if is_only_there(op)? && is_only_there(sibling)? {
                    ops.insert(sibling.clone());
                }
            }
            ops.insert(op.clone());
            Ok(Vec::from_iter(ops))
        })?;
        Self::of_ops(store, op, ops, place)
    }

    fn of_ops(store: &Store, op: &OpId, ops: Vec<OpId>, place: &Workplace) -> anyhow::Result<Self> {
        let (writers, stored) = match store.exists() {
            true => store.read(|tables| {
                let mut edits = Vec::new();
                for op in &ops {
                    edits.extend(tables.edits_of(op)?);
                }
                edits.sort_by_key(|edit| edit.number);
                Ok((writers_of(&ops, tables)?, edits))
            })?,
            false => Default::default(),
        };
        let last_edit = stored.last().map(|edit| edit.number);
        let by_id: HashMap<_, _> = writers.iter().map(|writer| (writer.id, writer)).collect();
        let mut edits = BTreeMap::<_, Vec<_>>::new();
        for StoredEdit {
            number,
            writer,
            path,
            is_reversed,
            edit,
        } in stored
        {
            let Some(writer) = by_id.get(&writer) else {
                continue;
            };
            let has_rival = edit.rivals.iter().any(|rival| !by_id.contains_key(rival));
            let doubt = match edit.doubt {
                None | Some(Doubt::IgnoredModified) if has_rival => Some(Doubt::OtherOp),
                doubt => doubt,
            };
            let kind = match writer.role {
                Role::Undo(_) => EditKind::Undo,
                Role::Apply(_) => EditKind::Apply,
                _ => EditKind::Work,
            };
            edits.entry(path).or_default().push(Edit {
                number,
                span: edit.span(),
                kind,
                doubt,
                command: writer.command.clone(),
                is_ignored: edit.is_ignored,
                moved_from: edit.moved_from.map(PathBuf::from),
                is_reversed,
            });
        }
        Ok(Self {
            op: op.clone(),
            ops,
            is_whole_worktree: place.worktree.is_some(),
            place: place.clone(),
            writers,
            edits,
            last_edit,
        })
    }

    /// As it is once every file of the chosen writers' projects has been looked at.
    pub fn verified(
        self,
        recorder: &Recorder,
        is_chosen: impl Fn(&Writer) -> bool,
    ) -> anyhow::Result<Self> {
        let chosen = self.writers.iter().filter(|writer| is_chosen(writer));
        let roots: BTreeSet<_> = chosen.filter_map(|writer| writer.tree.as_ref()).collect();
        if roots.is_empty() {
            return Ok(self);
        }
        roots.iter().for_each(|root| recorder.verify(root));
        Self::of_ops(&recorder.store, &self.op, self.ops, &self.place)
    }

    /// Whether the store has gained nothing on the op since this was loaded.
    pub fn is_current(&self, tables: Tables) -> rusqlite::Result<bool> {
        let mut last_edit = None;
        for op in &self.ops {
            last_edit = last_edit.max(tables.last_edit_of(op)?);
        }
        Ok(writers_of(&self.ops, tables)? == self.writers && last_edit == self.last_edit)
    }

    pub fn standing(&self) -> Standing {
        standing_after(&self.writers, &self.place)
    }

    /// The worktree, if the op's changes are still there and only there.
    pub fn worktree_holding(&self) -> Option<&Path> {
        let root = Path::new(self.place.worktree.as_ref()?);
        (self.standing() == Standing::InWorktree && root.exists()).then_some(root)
    }

    /// From the root of the worktree or the project. A path in neither stays absolute.
    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        let roots = self.place.worktree.iter().chain([&self.place.project]);
        let mut inside = roots.filter_map(|root| path.strip_prefix(root).ok());
        inside.next().unwrap_or(path)
    }

    /// As lists show it.
    pub fn shown(&self, path: &Path) -> String {
        let relative = self.relative(path);
        let text = if relative.parent().is_none() && relative.is_relative() {
            ".".into()
        } else {
            relative.to_string_lossy()
        };
        match relative.is_absolute() {
            true => text.into_owned(),
            false => text.replace(std::path::MAIN_SEPARATOR, "/"),
        }
    }

    /// What the op itself did, whatever has been undone since.
    pub fn work(&self, store: &Store) -> anyhow::Result<Folds> {
        let mut work = self.folded(store, |path, edit| {
            (edit.kind == EditKind::Work).then(|| path.to_owned())
        })?;
        let unstored = work
            .iter()
            .filter(|(_, folded)| folded.span().has_unstored());
        let mut unstored: Spans = unstored
            .map(|(path, it)| (path.clone(), it.span()))
            .collect();
        for path in remove_unpaired(&mut unstored) {
            match work.get_mut(&path) {
                Some(folded) if !folded.is_noise() => folded.doubt = Some(Doubt::NotStored),
                _ => drop(work.remove(&path)),
            }
        }
        Ok(work)
    }

    /// What an undo would reverse, by the paths at which that is now.
    pub fn to_undo(&self, store: &Store) -> anyhow::Result<Folds> {
        self.folded(store, |path, edit| {
            let now = self.whereabouts(path);
            // A worktree's ignored files are never applied, so those in the project are not its.
            let has_stayed_behind =
                now != path && (edit.is_ignored || self.standing() == Standing::InWorktree);
            (edit.kind != EditKind::Undo && !edit.is_reversed && !has_stayed_behind).then_some(now)
        })
    }

    /// The undoing that an apply would reverse.
    pub fn to_redo(&self, store: &Store) -> anyhow::Result<Folds> {
        self.folded(store, |path, edit| {
            edit.is_undo_in_force().then(|| self.whereabouts(path))
        })
    }

    /// Whether work that the op woke after its last undo has left something to undo.
    pub fn has_worked_since_undo(&self, store: &Store) -> anyhow::Result<bool> {
        let undos = self
            .edits
            .values()
            .flatten()
            .filter(|it| it.kind == EditKind::Undo);
        let last_undo = undos.map(|edit| edit.number).max();
        let is_later = |folded: &Folded| folded.whole.edits.last().copied() > last_undo;
        Ok(self
            .to_undo(store)?
            .values()
            .any(|it| it.is_left_to_undo() && is_later(it)))
    }

    /// By relative paths.
    pub fn undone(&self) -> HashSet<&Path> {
        let undone = self
            .edits
            .iter()
            .filter(|(_, edits)| edits.iter().any(Edit::is_undo_in_force));
        undone.map(|(path, _)| self.relative(path)).collect()
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.edits.keys()
    }

    /// Oldest first.
    pub fn edits_at(&self, path: &Path) -> &[Edit] {
        self.edits.get(path).map_or(&[], Vec::as_slice)
    }

    /// The numbers of the op's own edits to a path.
    pub fn work_at(&self, path: &Path) -> Vec<i64> {
        let work = self
            .edits_at(path)
            .iter()
            .filter(|it| it.kind == EditKind::Work);
        work.map(|it| it.number).collect()
    }

    /// The same for all paths in a folder that git does not ignore.
    pub fn work_below(&self, folder: &Path) -> impl Iterator<Item = i64> {
        let inside = self
            .edits
            .iter()
            .filter(move |(path, _)| path.starts_with(folder));
        let edits = inside.flat_map(|(_, edits)| edits);
        let work = edits.filter(|it| it.kind == EditKind::Work && !it.is_ignored);
        work.map(|it| it.number)
    }

    /// What was done in a worktree is in the project once the worktree no longer holds it.
    fn whereabouts(&self, path: &Path) -> PathBuf {
        let inside = self
            .place
            .worktree
            .iter()
            .find_map(|root| path.strip_prefix(root).ok());
        match inside {
            Some(inside) if self.worktree_holding().is_none() => {
                below(Path::new(&self.place.project), inside)
            }
            _ => path.to_owned(),
        }
    }

    /// `place` gives the path under which an edit counts, if it does.
    fn folded(
        &self,
        mut store: &Store,
        place: impl Fn(&Path, &Edit) -> Option<PathBuf>,
    ) -> anyhow::Result<Folds> {
        let mut chosen = BTreeMap::<_, Vec<_>>::new();
        for (path, edits) in &self.edits {
            for edit in edits {
                if let Some(path) = place(path, edit) {
                    chosen.entry(path).or_default().push(edit);
                }
            }
        }
        let mut folds = Folds::new();
        for (path, mut edits) in chosen {
            edits.sort_by_key(|edit| edit.number);
            let Some(mut folded) = fold(&edits, &mut store)? else {
                continue;
            };
            let sources = folded
                .sources
                .iter()
                .filter_map(|source| place(source, edits[0]));
            folded.sources = sources.collect();
            folds.insert(path, folded);
        }
        doubt_moves_from_doubt(&mut folds);
        Ok(folds)
    }
}

/// Oldest first.
fn writers_of(ops: &[OpId], tables: Tables) -> rusqlite::Result<Vec<Writer>> {
    let mut writers = Vec::new();
    for op in ops {
        writers.extend(tables.writers_of(op)?);
    }
    writers.sort_by_key(|writer| writer.at);
    Ok(writers)
}

/// As the last undo or apply left it.
fn standing_after(writers: &[Writer], place: &Workplace) -> Standing {
    let moved_to = |writer: &Writer| match writer.role {
        Role::Undo(standing) | Role::Apply(standing) => Some(standing),
        _ => None,
    };
    let last = writers.iter().rev().find_map(moved_to);
    last.unwrap_or(first_standing(place))
}

pub fn first_standing(place: &Workplace) -> Standing {
    match place.worktree {
        Some(_) => Standing::InWorktree,
        None => Standing::InProject,
    }
}
