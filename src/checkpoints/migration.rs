//! Moves the snapshots of format 2 into the store, each op's in one transaction, and then deletes them.

use std::{collections::BTreeSet, fs, path::Path};

use super::{Checkpoints, recorder::Recorder, worktrees::Contents};
use crate::{
    changes::{
        below,
        format_2::{self, OldStore},
        store::{Gap, NewEdit, Role, Writer},
    },
    config::DataDir,
    lifecycle::{
        files::plan::{Spans, Versions},
        order::Workplace,
    },
    model::{Changes, Doubt, OpId, Problem, Standing},
};

/// An op that has snapshots. One that a kill cut short has only the first, and no changes.
pub struct OldOp {
    pub id: OpId,
    pub place: Workplace,
    pub changes: Option<Changes>,
}

impl Checkpoints {
    pub(super) async fn migrate(&self) -> Result<(), Problem> {
        let migrated = self.migrated.get_or_try_init(|| async {
            let folder = self.data.join(format_2::FOLDER);
            if !folder.exists() {
                return Ok(());
            }
            let ops = self.ledger.read(|db| {
                let old_op = |op| {
                    let (head, changes) = (db.ops().head(op)?, db.changes().get(op)?);
                    Ok(head.order.map(|order| OldOp {
                        id: head.id,
                        place: order.workplace,
                        changes,
                    }))
                };
                db.changes()
                    .ops()?
                    .into_iter()
                    .filter_map(|op| old_op(op).transpose())
                    .collect()
            });
            let (ops, data): (Vec<_>, _) = (ops.await?, self.data.clone());
            self.with_recorder(move |recorder| import_all(&ops, &data, recorder))
                .await
        });
        migrated.await.copied()
    }
}

pub fn import_all(ops: &[OldOp], data: &DataDir, recorder: &Recorder) -> anyhow::Result<()> {
    let projects: BTreeSet<_> = ops.iter().map(|op| &op.place.project).collect();
    for project in projects {
        let Some(old) = OldStore::open(data, project) else {
            continue;
        };
        let _blobs = recorder.store.keep_blobs();
        for op in ops.iter().filter(|op| op.place.project == *project) {
            import_worktree(&old, &op.place, recorder)?;
            import_op(&old, op, recorder)?;
        }
        recorder.store.sync()?;
        old.remove()?;
    }
    // What is left belongs to no op of this ledger. It may be another's, so it goes only with age.
    let _ = fs::remove_dir(data.join(format_2::FOLDER));
    Ok(())
}

/// A damaged snapshot costs its own op alone.
fn readable(spans: anyhow::Result<Spans>) -> Option<Spans> {
    spans
        .inspect_err(|damage| {
            tracing::warn!("an earlier release's snapshot is damaged: {damage:#}")
        })
        .ok()
}

fn as_versions(spans: Spans) -> Versions {
    spans
        .into_iter()
        .map(|(path, span)| (path, span.after))
        .collect()
}

fn import_worktree(old: &OldStore, place: &Workplace, recorder: &Recorder) -> anyhow::Result<()> {
    let (store, root) = (&recorder.store, place.root());
    let label = root.file_name().unwrap_or_default().to_string_lossy();
    let is_there = place.worktree.is_some() && root.exists() && old.taken_at(&label).is_some();
    if !is_there || store.read(|tables| tables.has_base(root))? {
        return Ok(());
    }
    let base = readable(old.spans(None, &label, root, store)?)
        .map(as_versions)
        .unwrap_or_default();
    store.write(|tables| {
        base.iter()
            .try_for_each(|(path, version)| tables.set_in_base(root, path, *version))
    })
}

fn import_op(old: &OldStore, op: &OldOp, recorder: &Recorder) -> anyhow::Result<()> {
    let (store, root, project) = (
        &recorder.store,
        op.place.root(),
        Path::new(&op.place.project),
    );
    let [before, after, before_apply, after_apply] =
        ["before", "after", "before-landing", "after-landing"]
            .map(|when| format!("{}-{when}", op.id));
    let Some(at) = old.taken_at(&before) else {
        return Ok(());
    };
    if !store.read(|tables| tables.writers_of(&op.id))?.is_empty() {
        return Ok(());
    }
    let (work, doubt) = match old.taken_at(&after) {
        Some(_) => (
            readable(old.spans(Some(&before), &after, root, store)?),
            None,
        ),
        None => {
            let base = readable(old.spans(None, &before, root, store)?).map(as_versions);
            let compare = |base| Some(Contents::of(root, &base, recorder).ok()?.spans_from(&base));
            (base.and_then(compare), Some(Doubt::Unobserved))
        }
    };
    let Some(work) = work else { return Ok(()) };
    let applied = match old.taken_at(&after_apply) {
        Some(_) => readable(old.spans(Some(&before_apply), &after_apply, project, store)?),
        None => None,
    };
    let standing = op.changes.as_ref().map(|it| it.state);
    let is_undone = standing == Some(Standing::Undone);
    let mut moments = (0..).map(|step| crate::model::Time(at.0 + step));
    let mut writer = |role| Writer {
        op: Some(op.id.clone()),
        at: moments.next().unwrap_or(at),
        project: project.to_owned(),
        ..Writer::new(role)
    };
    let gap = op.changes.as_ref().and_then(|it| it.detail.as_ref());
    let own = Writer {
        gap: gap.map(|it| Gap::Earlier(it.to_string())),
        ..writer(Role::Command)
    };

    // Each writer, with its edits, where they were made, and whether a later one has reversed them.
    let mut history = vec![(own, work.clone(), root, is_undone || applied.is_some())];
    let is_applied =
        applied.is_some() || op.place.worktree.is_some() && standing == Some(Standing::InProject);
    if is_applied {
        history.push((
            writer(Role::Apply(Standing::InProject)),
            applied.clone().unwrap_or_default(),
            project,
            is_undone,
        ));
    }
    if is_undone {
        let undone = applied
            .unwrap_or(work)
            .into_iter()
            .map(|(path, span)| (path, span.reversed()));
        history.push((
            writer(Role::Undo(Standing::Undone)),
            undone.collect(),
            project,
            false,
        ));
    }
    store.write(|tables| {
        for (writer, spans, root, is_reversed) in &history {
            tables.save_writer(writer, false)?;
            for (path, span) in spans {
                let edit = NewEdit {
                    doubt,
                    ..NewEdit::certain(*span, false)
                };
                let number = tables.add_edit(writer.id, &below(root, path), &edit)?;
                if *is_reversed {
                    tables.set_reversed(number)?;
                }
            }
        }
        // The ledger's record of it stays as it is.
        tables.set_recorded(&op.id)
    })
}
