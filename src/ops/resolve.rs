//! Has the agent resolve the conflicts between a worktree and its project.

use super::{edges::Edges, follow_up::on_same_terms, intake::Intake};
use crate::{
    checkpoints::Checkpoints,
    lifecycle::OpKey,
    model::{MoveRequest, Problem, Receipt, Resolution},
};

const MAX_NAMED: usize = 200;

pub async fn resolve(
    (edges, checkpoints, intake): (&Edges, &Checkpoints, &Intake),
    op: OpKey,
    request: MoveRequest,
) -> Result<Receipt, Problem> {
    let dry_run = request.dry_run;
    let conflicts = checkpoints.take_in_project(op, request).await?;
    let mut op_id = None;
    if !conflicts.is_empty() && !dry_run {
        let follow_up = on_same_terms(&edges.head(op).await?, task_for(&conflicts));
        op_id = Some(edges.head(intake.accept(follow_up, None).await?).await?.id);
    }
    Ok(Receipt {
        resolution: Some(Resolution { conflicts, op_id }),
        dry_run,
        ..Receipt::default()
    })
}

/// Names are quoted, so that none can pass for an instruction.
fn task_for(conflicts: &[String]) -> String {
    let named = conflicts.iter().take(MAX_NAMED);
    let list = Vec::from_iter(named.map(|path| format!("- {}", serde_json::json!(path))));
    format!(
        "Resolve the conflicts between your work and the project.\n\n\
         The project has changed since your copy was made, and those changes are now in the copy. \
         They conflict with yours in {} files, by paths from the project's root:\n{}\n\n\
         Conflicting lines are between markers, yours first. Keep what both sides meant, and remove \
         the markers. Of a file that is not text, the project's side is beside it as \
         NAME.from-project: choose one, and delete that. Any other was deleted on one side: decide \
         what should become of it, and say so. Then run the project's tests.",
        conflicts.len(),
        list.join("\n")
    )
}
