//! Makes a copy's repository, in which git works as it does in the project.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use gix::{
    ObjectId, Repository,
    config::{File, Source},
    objs::tree::EntryKind,
    refs::transaction::PreviousValue,
};

use super::{
    pair::{Mirror, Pair, identity, set_refs, shared_refs_of},
    transfer::transfer,
};
use crate::{
    changes::{Store, below, repository},
    lifecycle::files::{Version, plan::Versions},
    platform::{self, stamp::read_regular},
};

const FIRST_COMMIT: &str = "The project as it was";
const MAX_COPIED_BYTES: u64 = 1 << 30;
/// Of all of a repository's working trees, and of this one alone.
const COMMON_FILES: [&str; 3] = ["shallow", "info/exclude", "info/attributes"];
const OWN_FILES: [&str; 2] = ["index", "info/sparse-checkout"];
/// Includes have been read already, and the extensions say how the project's own folder is laid out.
const SECTIONS_LEFT_OUT: [&str; 3] = ["include", "includeif", "extensions"];
const CORE_KEYS_LEFT_OUT: [&str; 4] = ["worktree", "bare", "repositoryformatversion", "fsmonitor"];
/// The user's settings may give these by the repository's place, which a copy does not share.
const KEYS_BY_PLACE: [&str; 3] = ["user.name", "user.email", "user.signingkey"];

/// Mirrors the repository at `path` in the project. It reads the project's objects where they are,
/// through a link at `link` where the system has links. With a `branch` it starts on that, and
/// otherwise where the project is. `None` if there is no repository with a commit.
pub fn mirror(
    (project, root): (&Path, &Path),
    path: &Path,
    link: &Path,
    branch: Option<&str>,
) -> anyhow::Result<Option<Mirror>> {
    let theirs = repository::open(&below(project, path));
    let head = theirs
        .as_ref()
        .and_then(|it| Some(it.head_id().ok()?.detach()));
    let (Some(theirs), Some(head)) = (theirs, head) else {
        return Ok(None);
    };
    let ours = begin_repository(&below(root, path), theirs.object_hash())?;
    let objects = dunce::canonicalize(theirs.common_dir())?.join("objects");
    let borrows = match cfg!(unix) {
        true => platform::files::link_folder(&objects, link).map(|()| link.to_owned())?,
        false => objects,
    };
    let alternates = format!("{}\n", borrows.display());
    fs::write(ours.join("objects/info/alternates"), alternates)?;
    copy_files(&theirs, &ours)?;
    copy_settings(&theirs, &ours)?;

    let mut refs = shared_refs_of(&theirs)?;
    let own_branch = branch.map(|name| format!("refs/heads/{name}").into());
    let current = own_branch.or(theirs.head_name()?.map(|name| name.as_bstr().to_owned()));
    refs.extend(current.clone().map(|name| (name, head)));
    let mut packed = Vec::new();
    for (name, id) in &refs {
        packed.extend([format!("{id} ").as_bytes(), name, b"\n"].concat());
    }
    fs::write(ours.join("packed-refs"), packed)?;
    let pointer = current.map_or(head.to_string(), |name| format!("ref: {name}"));
    fs::write(ours.join("HEAD"), pointer + "\n")?;
    copy_default_branches(&theirs, &ours)?;
    Ok(Some(Mirror {
        path: path.to_owned(),
        borrows: Some(borrows),
        start: Some(head.to_string()),
        taken_in: None,
        given: refs
            .values()
            .chain([&head])
            .map(ToString::to_string)
            .collect(),
    }))
}

fn begin_repository(root: &Path, hash: gix::hash::Kind) -> anyhow::Result<PathBuf> {
    let options = gix::create::Options {
        object_hash: Some(hash),
        ..Default::default()
    };
    fs::create_dir_all(root)?;
    gix::create::into(root, gix::create::Kind::WithWorktree, options)?;
    Ok(root.join(".git"))
}

/// The index has what is staged, and which files a sparse checkout lacks.
fn copy_files(theirs: &Repository, ours: &Path) -> anyhow::Result<()> {
    let (common, own) = (theirs.common_dir(), theirs.git_dir());
    let names_in = |folder: PathBuf| {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok())
    };
    let hooks = names_in(common.join("hooks"))
        .filter(|name| !name.ends_with(".sample"))
        .map(|name| (common, format!("hooks/{name}")));
    let index_parts = names_in(own.to_owned())
        .filter(|name| name.starts_with("sharedindex."))
        .map(|name| (own, name));
    let named = COMMON_FILES
        .map(|name| (common, name.to_owned()))
        .into_iter();
    let named = named.chain(OWN_FILES.map(|name| (own, name.to_owned())));
    for (folder, name) in named.chain(hooks).chain(index_parts) {
        // A link could lead to a file that the agent may not read.
        let source = dunce::canonicalize(folder)?.join(&name);
        // So could one that the agent has left among the hooks.
        let is_direct =
            |folder: &Path| dunce::canonicalize(folder).is_ok_and(|real| real == folder);
        let target = dunce::canonicalize(ours)?.join(&name);
        if let Ok(bytes) = read_regular(&source, MAX_COPIED_BYTES)
            && target.parent().is_some_and(is_direct)
            && !target.is_symlink()
        {
            fs::write(&target, bytes)?;
            fs::set_permissions(&target, fs::metadata(source)?.permissions())?;
        }
    }
    Ok(())
}

fn copy_settings(theirs: &Repository, ours: &Path) -> anyhow::Result<()> {
    let (all, mut settings) = (theirs.config_snapshot(), File::default());
    for section in all.sections() {
        let name = section.header().name().to_string().to_lowercase();
        let is_own = matches!(section.meta().source, Source::Local | Source::Worktree);
        if !is_own || SECTIONS_LEFT_OUT.contains(&name.as_str()) {
            continue;
        }
        let mut copied = settings.push_section(section.to_owned())?;
        for key in CORE_KEYS_LEFT_OUT.iter().filter(|_| name == "core") {
            while copied.remove(key).is_some() {}
        }
    }
    for key in KEYS_BY_PLACE {
        if let Some(value) = all.string(key) {
            settings.set_raw_value(key, value)?;
        }
    }
    let mut file = fs::File::options().append(true).open(ours.join("config"))?;
    file.write_all(b"\n")?;
    Ok(settings.write_to(&mut file)?)
}

/// Such as `origin/HEAD`.
fn copy_default_branches(theirs: &Repository, ours: &Path) -> anyhow::Result<()> {
    for reference in theirs.references()?.remote_branches()?.flatten() {
        if let Some(target) = reference.target().try_name() {
            let file = ours.join(reference.name().as_bstr().to_string());
            fs::create_dir_all(file.parent().unwrap_or(ours))?;
            fs::write(file, format!("ref: {}\n", target.as_bstr()))?;
        }
    }
    Ok(())
}

/// Has a new mirror go on from the commit that an earlier copy's is at.
pub fn take_over(earlier: &Pair, new: &mut Pair) -> anyhow::Result<()> {
    let head = earlier.copy.head_id()?.detach();
    transfer(&earlier.copy, &new.copy, head)?;
    check_out(&new.copy, head)?;
    new.mirror.start.clone_from(&earlier.mirror.start);
    new.mirror.taken_in.clone_from(&earlier.mirror.taken_in);
    new.mirror.given.extend(earlier.mirror.given.clone());
    Ok(())
}

/// For a copy that has been given the project's files as they are now. Its branch moves along, unless
/// the agent has committed to it.
pub fn catch_up(pair: &mut Pair) -> anyhow::Result<()> {
    let project = pair
        .project
        .as_ref()
        .filter(|_| pair.mirror.start.is_some());
    let theirs = project.and_then(|it| Some(it.head_id().ok()?.detach()));
    let Some((project, theirs)) = project
        .zip(theirs)
        .filter(|_| pair.mirror.borrows.is_some())
    else {
        return Ok(());
    };
    pair.mirror.taken_in = Some(theirs.to_string());
    pair.mirror.given.insert(theirs.to_string());
    let head = pair.copy.head_id().map(|id| id.detach());
    if head.is_ok_and(|head| head != theirs && pair.is_ancestor(head, theirs)) {
        pair.mirror.start = pair.mirror.taken_in.take();
        check_out(&pair.copy, theirs)?;
        copy_files(project, pair.copy.git_dir())?;
    }
    Ok(())
}

fn check_out(repository: &Repository, commit: ObjectId) -> anyhow::Result<()> {
    if repository.head_id().is_ok_and(|head| head == commit) {
        return Ok(());
    }
    let branch = repository.head_name()?;
    let name = branch.map_or("HEAD".into(), |name| name.as_bstr().to_owned());
    set_refs(repository, &[(name, commit)].into(), PreviousValue::Any)?;
    let tree = repository.find_commit(commit)?.tree_id()?;
    repository
        .index_from_tree(&tree)?
        .write(Default::default(), Default::default())?;
    Ok(())
}

/// For a project with no commit: a repository whose one commit has all its files.
pub fn begin_history(
    root: &Path,
    branch: &str,
    versions: &Versions,
    store: &Store,
) -> anyhow::Result<Mirror> {
    let folder = begin_repository(root, gix::hash::Kind::Sha1)?;
    fs::write(folder.join("HEAD"), format!("ref: refs/heads/{branch}\n"))?;
    let repository = gix::open_opts(folder, gix::open::Options::isolated())?;
    let mut tree = repository.empty_tree().edit()?;
    for (path, version) in versions {
        if let Some((kind, blob)) = kind_of(*version).zip(version.blob()) {
            let object = repository.write_blob(store.bytes_of(blob)?)?;
            tree.upsert(repository::slashed(path), kind, object)?;
        }
    }
    let author = identity(&repository);
    let commit = gix::objs::Commit {
        tree: tree.write()?.detach(),
        parents: Default::default(),
        committer: author.clone(),
        author,
        encoding: None,
        message: FIRST_COMMIT.into(),
        extra_headers: Vec::new(),
    };
    let commit = repository.write_object(commit)?.detach();
    check_out(&repository, commit)?;
    Ok(Mirror {
        start: Some(commit.to_string()),
        given: [commit.to_string()].into(),
        ..Mirror::default()
    })
}

pub(super) fn kind_of(version: Version) -> Option<EntryKind> {
    match version {
        Version::File { mode, .. } if mode & 0o100 == 0 => Some(EntryKind::Blob),
        Version::File { .. } => Some(EntryKind::BlobExecutable),
        Version::Link { .. } => Some(EntryKind::Link),
        _ => None,
    }
}
