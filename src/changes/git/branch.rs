//! Lands a copy's work in its project as a branch.

use std::{
    collections::BTreeMap,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{bail, ensure};
use gix::{
    ObjectId, Repository,
    bstr::BString,
    refs::{FullName, transaction::PreviousValue},
    worktree::stack::state::attributes::Source,
};

use super::{
    mirror::kind_of,
    pair::{Pair, identity, refs_of, set_refs},
    transfer::transfer,
};
use crate::{
    changes::{Store, repository::slashed},
    lifecycle::files::Version,
    model::{ErrorCode, Problem},
};

/// Returns the ref's whole name, if a new branch can have that name and those files.
pub fn check_branch<'a>(
    pair: &Pair,
    name: &str,
    paths: impl Iterator<Item = &'a PathBuf>,
) -> anyhow::Result<BString> {
    let project = pair
        .project
        .as_ref()
        .filter(|_| pair.mirror.borrows.is_some());
    let Some(project) = project else {
        bail!(Problem::new(
            ErrorCode::BadRequest,
            message!("worktree-project-has-no-git")
        ));
    };
    let whole = format!("refs/heads/{name}");
    let is_valid = FullName::try_from(whole.as_str()).is_ok() && !name.starts_with('-');
    ensure!(
        is_valid && name != "HEAD",
        Problem::new(ErrorCode::BadRequest, message!("branch-name-invalid", name))
    );
    for taken in refs_of(project)?.keys().map(ToString::to_string) {
        let holds =
            |outer: &str, inner: &str| format!("{inner}/").starts_with(&format!("{outer}/"));
        ensure!(
            !holds(&taken, &whole) && !holds(&whole, &taken),
            Problem::new(ErrorCode::Conflict, message!("branch-exists", name = taken))
        );
    }
    for path in paths {
        ensure!(
            !has_filter(project, path)?,
            Problem::new(
                ErrorCode::Conflict,
                message!("branch-needs-filter", path = path.display())
            )
        );
    }
    Ok(whole.into())
}

/// Such as Git LFS, which is a program that we do not run.
fn has_filter(project: &Repository, path: &Path) -> anyhow::Result<bool> {
    let index = project.index_or_empty()?;
    let mut attributes = project.attributes_only(&index, Source::WorktreeThenIdMapping)?;
    let mut found = attributes.selected_attribute_matches(["filter"]);
    attributes
        .at_path(path, None)?
        .matching_attributes(&mut found);
    let mut filters = found.iter_selected();
    Ok(filters.any(|it| it.assignment.state.as_bstr().is_some()))
}

/// Makes the branch at the copy's commit, with one more for `files` if they differ from that. With a
/// commit to `merge`, that one is a merge, and `files` are its differences from the other parent.
pub fn commit_to_branch(
    pair: &Pair,
    branch: BString,
    (merge, files): (Option<ObjectId>, &BTreeMap<PathBuf, Version>),
    message: &str,
    store: &Store,
) -> anyhow::Result<()> {
    let (project, head) = (pair.project()?, pair.copy.head_id()?.detach());
    transfer(&pair.copy, project, head)?;
    let committed = project
        .find_commit(merge.unwrap_or(head))?
        .tree_id()?
        .detach();
    let tree = tree_with(project, committed, files, store)?;
    let mut tip = head;
    if tree != committed || merge.is_some() {
        let author = identity(project);
        let commit = gix::objs::Commit {
            tree,
            parents: [head].into_iter().chain(merge).collect(),
            committer: author.clone(),
            author,
            encoding: None,
            message: format!("{message}\n").into(),
            extra_headers: Vec::new(),
        };
        tip = project.write_object(commit)?.detach();
    }
    set_refs(
        project,
        &[(branch, tip)].into(),
        PreviousValue::MustNotExist,
    )
}

fn tree_with(
    project: &Repository,
    tree: ObjectId,
    files: &BTreeMap<PathBuf, Version>,
    store: &Store,
) -> anyhow::Result<ObjectId> {
    let (mut line_endings, index) = project.filter_pipeline(None)?;
    let (committed, mut editor) = (project.find_tree(tree)?, project.edit_tree(tree)?);
    for (path, version) in files {
        let Some((mut kind, blob)) = kind_of(*version).zip(version.blob()) else {
            editor.remove(slashed(path))?;
            continue;
        };
        let mut bytes = store.bytes_of(blob)?;
        if matches!(version, Version::File { .. }) {
            let mut converted = Vec::new();
            let mut reader = line_endings.convert_to_git(bytes.as_slice(), path, &index)?;
            reader.read_to_end(&mut converted)?;
            drop(reader);
            bytes = converted;
        }
        // Windows keeps no bit that says which files can be run.
        if cfg!(windows)
            && let Some(entry) = committed.lookup_entry_by_path(path)?
        {
            kind = Some(entry.mode())
                .filter(|it| it.is_blob())
                .map_or(kind, |it| it.kind());
        }
        editor.upsert(slashed(path), kind, project.write_blob(bytes)?)?;
    }
    Ok(editor.write()?.detach())
}
