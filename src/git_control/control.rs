//! One control file: what git does with it, and what it holds.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    config::{self, Entry},
    paths,
};
use crate::platform::stamp;

/// Of a larger file only the size and time are kept, so it cannot be put back.
const MAX_FILE_BYTES: u64 = 1 << 20;

/// What git does with a file, and so how much of it must stay as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Role {
    /// Among the working files. A change is only pointed out.
    WorkingHook,
    /// Its guarded keys.
    Config,
    /// Its lines that name a program.
    RebasePlan,
    /// A `.git` that is no folder, or a `commondir`: where it leads.
    Pointer,
    /// All of it. This is also the role of a link on the way to another control file.
    Hook,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Content {
    File {
        bytes: Vec<u8>,
        mode: Option<u32>,
    },
    Link(PathBuf),
    /// Too large, unreadable, or neither file nor link.
    Opaque {
        size: u64,
        changed_at: Option<u128>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Control {
    pub role: Role,
    pub content: Content,
    /// The repository that reads it, or for the user's own configuration the home folder.
    pub owner: PathBuf,
    /// Where a pointer leads.
    pub target: Option<PathBuf>,
}

impl Content {
    pub(super) fn of(file: &Path) -> Option<Self> {
        let metadata = fs::symlink_metadata(file).ok()?;
        let readable = if metadata.is_symlink() {
            fs::read_link(file).ok().map(Self::Link)
        } else if metadata.is_file() && metadata.len() <= MAX_FILE_BYTES {
            let mode = stamp::mode(&metadata);
            let bytes = stamp::read_regular(file, MAX_FILE_BYTES).ok();
            bytes.map(|bytes| Self::File { bytes, mode })
        } else {
            None
        };
        let changed_at = stamp::changed_at(&metadata).duration_since(std::time::UNIX_EPOCH);
        Some(readable.unwrap_or(Self::Opaque {
            size: metadata.len(),
            changed_at: changed_at.ok().map(|since| since.as_nanos()),
        }))
    }

    pub(super) fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::File { bytes, .. } => Some(bytes),
            _ => None,
        }
    }

    pub(super) fn entries(&self) -> Option<Vec<Entry>> {
        config::parse(self.bytes()?)
    }

    /// Where the pointer at `file` leads. One that we cannot read as git would leads nowhere good.
    pub(super) fn target(&self, file: &Path) -> PathBuf {
        let named = match self {
            Self::Link(target) if file.ends_with(".git") => Some(target.clone()),
            Self::File { bytes, .. } => str::from_utf8(bytes).ok().and_then(|text| {
                let path = match file.ends_with(".git") {
                    true => text.strip_prefix("gitdir: ").unwrap_or(".git"),
                    false => text,
                };
                let path = path.trim_end_matches(['\r', '\n']);
                (!path.contains('\0')).then(|| path.into())
            }),
            _ => None,
        };
        let folder = file.parent().unwrap_or(file);
        named.map_or_else(PathBuf::new, |path| paths::resolve(&folder.join(path)).real)
    }
}
