//! Reads a project's own repository. Nothing there is written, and nothing that it names is run.

use std::{
    fs,
    io::{Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use gix::{bstr::BString, index::State, refs::file::log};

use super::disk::Disk;
use crate::{config::user_home, platform::stamp::read_regular};

const MAX_INDEX_BYTES: u64 = 1 << 30;
const MAX_LOG_BYTES: u64 = 1 << 20;

/// The root of a folder's git repository, or else the folder. A repository of dotfiles does not
/// make one project of all that is in the home folder.
pub fn project_of(folder: &str) -> String {
    let root = root_of(Path::new(folder));
    root.and_then(Path::to_str).unwrap_or(folder).to_owned()
}

pub(super) fn root_of(folder: &Path) -> Option<&Path> {
    let home = user_home();
    let mut candidates = folder.ancestors().take_while(|ancestor| *ancestor != home);
    candidates.find(|ancestor| ancestor.join(".git").exists())
}

/// Also that of a submodule or a linked worktree, whose `.git` is a file.
fn git_folder(root: &Path) -> Option<PathBuf> {
    let dot_git = root.join(".git");
    match fs::metadata(&dot_git).ok()? {
        found if found.is_dir() => Some(dot_git),
        found if found.is_file() => gix::discover::path::from_gitdir_file(&dot_git).ok(),
        _ => None,
    }
}

pub(super) fn open(root: &Path) -> Option<gix::Repository> {
    let folder = git_folder(root)?;
    // Opening a pipe would never return.
    let is_odd = |name| fs::metadata(folder.join(name)).is_ok_and(|found| !found.is_file());
    if ["HEAD", "config", "config.worktree", "commondir", "gitdir"]
        .into_iter()
        .any(is_odd)
    {
        return None;
    }
    let mut permissions = gix::open::Permissions::all();
    // Both are found by running git.
    permissions.config.git_binary = false;
    permissions.config.system = !cfg!(windows);
    permissions.env.git_prefix = gix::sec::Permission::Deny;
    let options = gix::open::Options::default().permissions(permissions);
    options.open_path_as_is(true).open(folder).ok()
}

/// The folder of its objects.
pub fn objects_of(root: &Path) -> Option<PathBuf> {
    let common = dunce::canonicalize(open(root)?.common_dir()).ok()?;
    Some(common.join("objects"))
}

/// What the repository tracks.
pub(super) fn index_of(repository: &gix::Repository) -> Option<State> {
    // A mapped file that a command cuts short would end the whole process.
    let file = dunce::canonicalize(repository.index_path()).ok()?;
    let bytes = read_regular(&file, MAX_INDEX_BYTES).ok()?;
    let time = std::time::SystemTime::now().into();
    let decoded = State::from_bytes(&bytes, time, repository.object_hash(), Default::default());
    let (state, _checksum) = decoded.ok()?;
    match state.link() {
        // Most of a split index is in a second file.
        Some(_) => repository.open_index().ok().map(Into::into),
        None => Some(state),
    }
}

/// How git writes a relative path.
pub(super) fn slashed(path: &Path) -> BString {
    let names = path.iter().map(|name| name.as_encoded_bytes());
    Vec::from_iter(names).join(&b'/').into()
}

/// How long the logs of some repositories' `HEAD` were at one moment.
#[derive(Clone, Default)]
pub struct HeadLogs(Vec<(PathBuf, u64)>);

impl HeadLogs {
    pub fn mark<'a>(roots: impl IntoIterator<Item = &'a Path>) -> Self {
        let logs = roots.into_iter().filter_map(git_folder);
        let with_length = |folder: PathBuf| {
            let log = folder.join("logs/HEAD");
            let length = length_of(&log);
            (log, length)
        };
        Self(logs.map(with_length).collect())
    }

    /// The same logs, as they are now.
    pub fn renewed(&self) -> Self {
        Self(
            self.0
                .iter()
                .map(|(log, _)| (log.clone(), length_of(log)))
                .collect(),
        )
    }

    /// Each move since then, as in `1a2b3c4 commit: Fix the rounding`.
    pub fn moves_since(&self) -> Vec<String> {
        let mut moves = Vec::new();
        for (file, length) in self
            .0
            .iter()
            .filter(|(file, length)| length_of(file) > *length)
        {
            let added = read_from(file, *length).unwrap_or_default();
            let lines = log::iter::forward(&added).flatten();
            for line in lines.filter(|line| line.previous_oid != line.new_oid) {
                let brief = format!("{:.7} {}", line.new_oid.to_string(), line.message);
                moves.push(crate::text::one_line(&brief, 160));
            }
        }
        moves
    }
}

fn length_of(file: &Path) -> u64 {
    fs::metadata(file).map_or(0, |found| found.len())
}

fn read_from(file: &Path, offset: u64) -> std::io::Result<Vec<u8>> {
    let mut opened = Disk::default().open(&dunce::canonicalize(file)?)?;
    opened.seek(SeekFrom::Start(offset))?;
    let mut bytes = Vec::new();
    opened.take(MAX_LOG_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}
