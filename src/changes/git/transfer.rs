//! Copies a commit with all that it needs from one repository to another.

use std::collections::HashSet;

use anyhow::Context;
use gix::{
    ObjectId, Repository,
    objs::{Kind, ObjectRef},
    prelude::Write,
};

enum Task {
    Visit(ObjectId),
    Write(ObjectId),
}

/// Each object is written after those that it names, as git takes for granted of one that it has.
pub(super) fn transfer(from: &Repository, to: &Repository, tip: ObjectId) -> anyhow::Result<()> {
    let is_partial_clone = to.config_snapshot().sections().any(|section| {
        section.header().name() == "remote" && section.contains_value_name("promisor")
    });
    let (mut tasks, mut seen) = (vec![Task::Visit(tip)], HashSet::new());
    while let Some(task) = tasks.pop() {
        match task {
            Task::Visit(id) if !seen.insert(id) => {}
            // Every repository claims the empty tree, but `git fsck` wants it stored.
            Task::Visit(id) if id.is_empty_tree() => drop(to.objects.write_buf(Kind::Tree, &[])),
            Task::Visit(id) if to.has_object(id) => {}
            Task::Visit(id) if is_partial_clone && !from.has_object(id) => {}
            Task::Visit(id) => {
                tasks.push(Task::Write(id));
                tasks.extend(named_by(from, id)?.into_iter().map(Task::Visit));
            }
            Task::Write(id) => {
                let object = from.find_object(id)?;
                let written = to.objects.write_buf(object.kind, &object.data);
                let written = written.map_err(|error| anyhow::anyhow!("{error}"))?;
                anyhow::ensure!(written == id, message!("worktree-object-damaged", id));
            }
        }
    }
    Ok(())
}

fn named_by(repository: &Repository, id: ObjectId) -> anyhow::Result<Vec<ObjectId>> {
    let object = repository.find_object(id);
    let object = object.with_context(|| message!("worktree-object-damaged", id))?;
    Ok(
        match ObjectRef::from_bytes(&object.data, object.kind, repository.object_hash())? {
            ObjectRef::Commit(commit) => commit.parents().chain([commit.tree()]).collect(),
            ObjectRef::Tag(tag) => vec![tag.target()],
            ObjectRef::Tree(tree) => {
                // A submodule's commit is in a repository of its own.
                let entries = tree.entries.iter().filter(|it| !it.mode.is_commit());
                entries.map(|it| it.oid.to_owned()).collect()
            }
            ObjectRef::Blob(_) => Vec::new(),
        },
    )
}
