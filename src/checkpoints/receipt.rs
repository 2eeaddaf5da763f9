//! A plan as people and scripts are shown it.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    path::Path,
};

use super::{part::Part, selection::Direction};
use crate::{
    lifecycle::files::plan::Plan,
    model::{FileAction, MovedFile, Receipt, SkippedFile, secret},
};

pub fn receipt(plan: &Plan, parts: &[Part], dry_run: bool) -> Receipt {
    let actions = actions(plan, parts);
    let (mut skipped, mut irreversible) = (BTreeMap::new(), Vec::new());
    for part in parts {
        let recording = &part.target.recording;
        skipped.extend(
            part.skipped
                .iter()
                .map(|(path, reason)| (recording.shown(path), *reason)),
        );
        if part.direction == Direction::Undo {
            irreversible.extend(recording.irreversible());
        }
    }
    skipped.retain(|path, _| !actions.contains_key(path));
    // The id leaves out what is skipped, since a job adds to that for as long as it runs.
    let changes = Vec::from_iter(plan.total.iter().filter(|(_, span)| !span.is_empty()));
    Receipt {
        plan_id: secret::digest(format!("{changes:?}").as_bytes()),
        moved: actions.keys().cloned().collect(),
        actions: actions.into_values().collect(),
        folders: folders(plan, parts),
        skipped: skipped
            .into_iter()
            .map(|(path, reason)| SkippedFile { path, reason })
            .collect(),
        irreversible,
        dry_run,
        ..Receipt::default()
    }
}

fn actions(plan: &Plan, parts: &[Part]) -> BTreeMap<String, MovedFile> {
    let mut actions = BTreeMap::<String, MovedFile>::new();
    for part in parts {
        for (path, candidate) in &part.selection.chosen {
            let total = plan
                .total
                .get(path)
                .filter(|it| !it.is_empty() && it.is_listed());
            let Some((total, landed)) = total.zip(part.landed.get(path)) else {
                continue;
            };
            let path = part.target.recording.shown(path);
            let earlier = actions.remove(&path);
            let is_merged = landed.after.blob() != candidate.span.after.blob()
                || earlier
                    .as_ref()
                    .is_some_and(|it| it.action == FileAction::Merge);
            let action = match (total.after.is_listed(), is_merged) {
                (false, _) => FileAction::Delete,
                (true, true) => FileAction::Merge,
                (true, false) => FileAction::Restore,
            };
            let command = candidate
                .command
                .clone()
                .or(earlier.and_then(|it| it.command));
            actions.insert(
                path.clone(),
                MovedFile {
                    path,
                    action,
                    command,
                },
            );
        }
    }
    actions
}

/// Not those that only come or go with the files in them.
fn folders(plan: &Plan, parts: &[Part]) -> Vec<String> {
    let changed = || plan.total.iter().filter(|(_, span)| !span.is_empty());
    let parents: HashSet<&Path> = changed()
        .flat_map(|(path, _)| path.ancestors().skip(1))
        .collect();
    let mut folders = BTreeSet::new();
    for (path, span) in changed().filter(|(_, span)| !span.is_listed()) {
        if span.before.is_folder() && span.after.is_folder() || !parents.contains(path.as_path()) {
            folders.extend(parts.first().map(|part| part.target.recording.shown(path)));
        }
    }
    folders.into_iter().collect()
}
