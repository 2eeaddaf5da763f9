//! The files of a project's copy: writing them, lending it dependencies, and removing it.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

use super::{Store, below, disk::Disk, transaction::write_new, tree::parallel};
use crate::{
    git_control::is_dot_git,
    lifecycle::files::{Version, plan::Versions},
    platform::files,
};

/// What tools keep among the packages. A copy makes its own.
const CACHES_AMONG_PACKAGES: [&str; 4] = [".cache", ".vite", ".vite-temp", ".tmp"];

/// Makes `root`, in which no agent has worked, hold `versions` and nothing else.
pub fn fill(root: &Path, versions: &Versions, store: &Store) -> anyhow::Result<()> {
    clear(root)?;
    for (path, _) in versions.iter().filter(|(_, version)| version.is_folder()) {
        fs::create_dir_all(below(root, path))?;
    }
    let files = Vec::from_iter(versions.iter().filter(|(_, it)| !it.is_folder()));
    let write = |disk: &mut Disk, (path, version): &(&PathBuf, &Version)| {
        write_new(disk, &root.join(path), **version, store)
    };
    parallel::map(&files, write)
        .into_iter()
        .collect::<Result<(), _>>()?;
    let mut disk = Disk::default();
    for (path, version) in versions.iter().rev() {
        if let Version::Folder { mode } = version {
            let folder = below(root, path);
            let (parent, name) = disk.locate(&folder)?;
            files::set_folder_mode(parent, name, *mode)?;
        }
    }
    Ok(())
}

/// An earlier try may have been cut short. The folders stay, since a session is in one of them.
fn clear(root: &Path) -> anyhow::Result<()> {
    fs::create_dir_all(root)?;
    let mut inside = WalkDir::new(root).into_iter();
    while let Some(found) = inside.next().transpose()? {
        if found.file_type().is_dir() && is_dot_git(found.file_name()) {
            inside.skip_current_dir();
            remove(found.path())?;
        } else if !found.file_type().is_dir() {
            // On Windows a link to a folder is removed as one.
            fs::remove_file(found.path()).or_else(|_| fs::remove_dir(found.path()))?;
        }
    }
    Ok(())
}

pub fn has_files(folder: &Path) -> bool {
    let mut inside = WalkDir::new(folder).into_iter().flatten();
    inside.any(|found| !found.file_type().is_dir())
}

/// In bytes. What it is lent takes no room.
pub fn size_of(folder: &Path) -> u64 {
    let inside = WalkDir::new(folder).into_iter().flatten();
    let files = inside.filter(|found| found.file_type().is_file());
    files
        .flat_map(|found| found.metadata())
        .map(|it| it.len())
        .sum()
}

/// With its read-only folders, which package managers and overlays leave.
pub fn remove(folder: &Path) -> io::Result<()> {
    if fs::remove_dir_all(folder).is_ok() || !folder.exists() {
        return Ok(());
    }
    let (mut disk, mut closed) = (Disk::default(), vec![folder.to_owned()]);
    while let Some(folder) = closed.pop() {
        let (parent, name) = disk.locate(&folder)?;
        files::set_folder_mode(parent, name, 0o700)?;
        let entries = fs::read_dir(&folder)?.flatten();
        let folders = entries.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir()));
        closed.extend(folders.map(|it| it.path()));
    }
    fs::remove_dir_all(folder)
}

/// Gives the copy a folder of its own with a link to each of the project's packages, so that they
/// can be used at once and others can be put beside them. A package that is itself a link keeps its
/// meaning: one of a workspace then leads to the copy's code. The links lead through `lent`, which
/// stands for the project.
pub fn lend_packages(
    (project, lent): (&Path, &Path),
    root: &Path,
    folder: &Path,
) -> io::Result<()> {
    fs::create_dir_all(root.join(folder))?;
    for entry in fs::read_dir(project.join(folder))? {
        let entry = entry?;
        let (name, kind) = (entry.file_name(), entry.file_type()?);
        let (inner, place) = (folder.join(&name), root.join(folder).join(&name));
        let is_group = name.as_encoded_bytes().starts_with(b"@") || name == ".bin";
        if CACHES_AMONG_PACKAGES.iter().any(|cache| name == *cache) {
            continue;
        }
        if kind.is_symlink() {
            let target = entry.path().read_link()?;
            let in_copy = dunce::simplified(&target)
                .strip_prefix(project)
                .map(|it| root.join(it));
            files::link_folder(&in_copy.unwrap_or(target), &place)?;
        } else if !kind.is_dir() {
            fs::copy(entry.path(), place)?;
        } else if is_group {
            lend_packages((project, lent), root, &inner)?;
        } else {
            files::link_folder(&lent.join(inner), &place)?;
        }
    }
    Ok(())
}
