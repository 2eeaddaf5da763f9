//! A copy of a project for an op to work in, with a repository of its own.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use gix::{ObjectId, objs::tree::EntryKind};

use super::{Store, below, disk::Disk, repository, transaction::write_new};
use crate::{lifecycle::files::Version, platform::files};

const BRANCH: &str = "refs/heads/worktree";
const FIRST_COMMIT: &str = "The project as it was";

/// By paths from the root.
pub type Versions = BTreeMap<PathBuf, Version>;

/// Makes `root`, in which no agent has worked, a copy of `project`, whose files are `versions`.
pub fn fill(root: &Path, project: &Path, versions: &Versions, store: &Store) -> anyhow::Result<()> {
    // An earlier try may have been cut short. The folders stay, since a session is in one of them.
    let _ = fs::remove_dir_all(root.join(".git"));
    for found in walkdir::WalkDir::new(root) {
        let found = found?;
        if !found.file_type().is_dir() {
            fs::remove_file(found.path())?;
        }
    }
    let mut disk = Disk::default();
    for (path, version) in versions {
        match version {
            Version::Folder { .. } => fs::create_dir_all(below(root, path))?,
            _ => write_new(&mut disk, &root.join(path), *version, store)?,
        }
    }
    for (path, version) in versions.iter().rev() {
        if let Version::Folder { mode } = version {
            let folder = below(root, path);
            let (parent, name) = disk.locate(&folder)?;
            files::set_folder_mode(parent, name, *mode)?;
        }
    }
    if borrow_history(root, project).is_err() {
        commit_everything(root, versions, store)?;
    }
    Ok(())
}

fn begin_repository(root: &Path, hash: gix::hash::Kind) -> anyhow::Result<PathBuf> {
    let folder = root.join(".git");
    let _ = fs::remove_dir_all(&folder);
    let options = gix::create::Options {
        object_hash: Some(hash),
        ..Default::default()
    };
    gix::create::into(root, gix::create::Kind::WithWorktree, options)?;
    fs::write(folder.join("HEAD"), format!("ref: {BRANCH}\n"))?;
    Ok(folder)
}

fn open(folder: &Path) -> anyhow::Result<gix::Repository> {
    Ok(gix::open_opts(folder, gix::open::Options::isolated())?)
}

fn check_out(repository: &gix::Repository, commit: ObjectId) -> anyhow::Result<()> {
    fs::write(repository.git_dir().join(BRANCH), format!("{commit}\n"))?;
    let tree = repository.find_commit(commit)?.tree_id()?;
    repository
        .index_from_tree(&tree)?
        .write(Default::default(), Default::default())?;
    Ok(())
}

/// The copy reads the project's objects where they are, and starts at its commit.
fn borrow_history(root: &Path, project: &Path) -> anyhow::Result<()> {
    let theirs =
        repository::open(project).ok_or(std::io::Error::from(std::io::ErrorKind::NotFound))?;
    let head = theirs.head_id()?.detach();
    let common = dunce::canonicalize(theirs.common_dir())?;
    let ours = begin_repository(root, theirs.object_hash())?;
    let alternates = format!("{}\n", common.join("objects").display());
    fs::write(ours.join("objects/info/alternates"), alternates)?;
    for name in ["shallow", "info/exclude"] {
        if fs::symlink_metadata(common.join(name)).is_ok_and(|found| found.is_file()) {
            fs::copy(common.join(name), ours.join(name))?;
        }
    }
    check_out(&open(&ours)?, head)
}

fn commit_everything(root: &Path, versions: &Versions, store: &Store) -> anyhow::Result<()> {
    let repository = open(&begin_repository(root, gix::hash::Kind::Sha1)?)?;
    let mut tree = repository.empty_tree().edit()?;
    for (path, version) in versions {
        let (kind, blob) = match *version {
            Version::File { blob, mode } if mode & 0o100 == 0 => (EntryKind::Blob, blob),
            Version::File { blob, .. } => (EntryKind::BlobExecutable, blob),
            Version::Link { blob } => (EntryKind::Link, blob),
            _ => continue,
        };
        let object = repository.write_blob(store.bytes_of(blob)?)?;
        tree.upsert(repository::slashed(path), kind, object)?;
    }
    let author = gix::actor::Signature {
        name: "dsh-gateway".into(),
        email: "dsh-gateway@localhost".into(),
        time: gix::date::Time::now_utc(),
    };
    let commit = gix::objs::Commit {
        tree: tree.write()?.detach(),
        parents: Default::default(),
        committer: author.clone(),
        author,
        encoding: None,
        message: FIRST_COMMIT.into(),
        extra_headers: Vec::new(),
    };
    check_out(&repository, repository.write_object(commit)?.detach())
}
