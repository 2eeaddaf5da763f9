//! What can be done with a worktree besides applying it: landing it as a branch, and resolving it.

use super::{Checkpoints, Direction, Scope, undo::Recorded, worktrees::Worktree};
use crate::{
    lifecycle::{OpKey, order::Workplace},
    model::{ErrorCode, MoveRequest, Problem, Receipt, Standing},
    text,
};

const SUBJECT_CHARS: usize = 72;

impl Checkpoints {
    /// A failure keeps the worktree, whose note then says why.
    pub(super) async fn land_refs(&self, place: &Workplace, dry_run: bool) -> Vec<String> {
        if place.worktree.is_none() {
            return Vec::new();
        }
        let landed = self.with_worktree(place, move |worktree, _| worktree.land_refs(dry_run));
        landed.await.unwrap_or_else(|problem| {
            tracing::warn!("a worktree's commits stay there: {problem}");
            Vec::new()
        })
    }

    /// With its project's lock on moves, once its work is known to be at rest in its worktree.
    async fn whole_worktree(
        &self,
        op: OpKey,
        request: &MoveRequest,
    ) -> Result<(Recorded, impl Drop + use<>), Problem> {
        let refusal = |why| Problem::new(ErrorCode::BadRequest, why);
        if !request.paths.is_empty() || request.all || request.resolve && request.branch.is_some() {
            return Err(refusal(t!("worktree-options-conflict")));
        }
        let recorded = async || {
            let found = self.all_recorded(&[op]).await?.pop();
            let is_there = |it: &Recorded| it.changes.state == Standing::InWorktree;
            found
                .filter(is_there)
                .ok_or_else(|| refusal(t!("worktree-needed")))
        };
        let held = self.move_locks.lock(&recorded().await?.place.project).await;
        let recorded = recorded().await?;
        self.ensure_nobody_writes(std::slice::from_ref(&recorded), Direction::ToBranch)
            .await?;
        self.get_ready().await?;
        Ok((recorded, held))
    }

    /// The project's files stay as they are.
    pub async fn land_as_branch(
        &self,
        op: OpKey,
        name: String,
        request: MoveRequest,
        by: String,
    ) -> Result<Receipt, Problem> {
        let (recorded, _held) = self.whole_worktree(op, &request).await?;
        let manner = (Direction::ToBranch, Scope::Whole);
        let preview = MoveRequest {
            dry_run: true,
            ..request.clone()
        };
        let mut receipt = self
            .move_recorded(vec![recorded.clone()], manner, preview, by.clone())
            .await?;
        let root = recorded.place.worktree.clone().unwrap_or_default();
        let ends = self
            .ledger
            .read(move |db| crate::books::view::ends_of_worktree(db, &root));
        let task = ends.await?.map(|(first, _)| first.task).unwrap_or_default();
        let subject = text::one_line(task.lines().next().unwrap_or_default(), SUBJECT_CHARS);
        let (branch, dry_run) = (name.clone(), request.dry_run);
        self.with_worktree(&recorded.place, move |worktree, recording| {
            let _blobs = worktree.store().keep_blobs();
            let pending = worktree.pending(recording.as_ref())?;
            worktree.land_as_branch(&pending, (&branch, &subject), dry_run)
        })
        .await?;
        if !dry_run {
            receipt = self
                .move_recorded(vec![recorded], manner, request, by)
                .await?;
        }
        Ok(Receipt {
            branch: Some(name),
            refs: receipt.refs,
            plan_id: receipt.plan_id,
            dry_run,
            ..Receipt::default()
        })
    }

    /// Brings the project's changes into the op's worktree. Returns the files in which they conflict.
    pub async fn take_in_project(
        &self,
        op: OpKey,
        request: MoveRequest,
    ) -> Result<Vec<String>, Problem> {
        let (recorded, _held) = self.whole_worktree(op, &request).await?;
        let (data, hidden) = (self.data.clone(), self.hidden.clone());
        let alone = self.moving.lock().await;
        let conflicts = self.with_recorder(move |recorder| {
            let recording = recorded.load(recorder, Scope::Whole)?;
            let worktree = Worktree::of(&recorded.place, recorder)
                .ok_or_else(|| Problem::new(ErrorCode::BadRequest, t!("worktree-needed")))?;
            let conflicts =
                worktree.take_in_project(&recording, (&data, &hidden), request.dry_run)?;
            Ok(conflicts.iter().map(|path| recording.shown(path)).collect())
        });
        let conflicts = conflicts.await?;
        drop(alone);
        self.record_again(op).await?;
        Ok(conflicts)
    }
}
