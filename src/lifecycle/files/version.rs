//! What can be at a path, and how three versions of it are merged.
//!
//! The store keeps these as JSON. A test there pins it.

use serde::{Deserialize, Serialize};

/// Stored bytes. The same bytes have the same id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, PartialOrd, Ord)]
pub struct BlobId(pub i64);

/// The same for a file or folder wherever it is moved on its disk. Either part may be 0 for unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity {
    pub inode: u64,
    /// Unix nanoseconds.
    pub born: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "lowercase")]
pub enum Version {
    Absent,
    Folder { mode: u32 },
    File { blob: BlobId, mode: u32 },
    Link { blob: BlobId },
    Unstored(Unstored),
}

/// Something of which we have no copy. It can be moved back, but never deleted or brought back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Unstored {
    pub kind: UnstoredKind,
    pub identity: Identity,
    /// Its size and time of modification. Zeros for a folder.
    pub state: (u64, i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum UnstoredKind {
    File,
    /// A repository's `.git`, or a folder that is unreadable or over a limit.
    Folder,
    /// Dependencies or build output.
    Remade,
    /// Nobody misses it.
    Cache,
}

/// A change from one version to another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub before: Version,
    pub after: Version,
}

pub trait MergeText {
    type Error;

    /// Takes the base and the two sides. `None` if they conflict, or are not text.
    fn merge_text(&mut self, blobs: [BlobId; 3]) -> Result<Option<BlobId>, Self::Error>;
}

impl Version {
    pub fn is_folder(self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    /// Whether lists and diffs name it. They leave out folders, as git's do.
    pub fn is_listed(self) -> bool {
        !matches!(self, Self::Absent | Self::Folder { .. })
    }

    pub fn blob(self) -> Option<BlobId> {
        match self {
            Self::File { blob, .. } | Self::Link { blob } => Some(blob),
            _ => None,
        }
    }

    pub fn unstored(self) -> Option<Unstored> {
        match self {
            Self::Unstored(unstored) => Some(unstored),
            _ => None,
        }
    }

    fn differs_in_mode_at_most(self, other: Self) -> bool {
        match (self, other) {
            (Self::File { blob, .. }, Self::File { blob: others, .. }) => blob == others,
            (Self::Folder { .. }, Self::Folder { .. }) => true,
            _ => self == other,
        }
    }
}

impl Span {
    pub fn reversed(self) -> Self {
        Self {
            before: self.after,
            after: self.before,
        }
    }

    pub fn is_empty(self) -> bool {
        self.before == self.after
    }

    pub fn is_listed(self) -> bool {
        self.before.is_listed() || self.after.is_listed()
    }

    pub fn has_unstored(self) -> bool {
        self.before.unstored().or(self.after.unstored()).is_some()
    }

    /// What `current` becomes if this change is made to it. `None` for a conflict.
    pub fn onto<M: MergeText>(
        self,
        current: Version,
        merger: &mut M,
    ) -> Result<Option<Version>, M::Error> {
        use Version::{File, Folder};
        if self.is_empty() {
            return Ok(Some(current));
        }
        Ok(match (self.before, current, self.after) {
            (Folder { mode: base }, Folder { mode: ours }, Folder { mode: theirs }) => {
                let mode = merge_modes(base, ours, theirs);
                Some(Folder { mode })
            }
            (
                File {
                    blob: base,
                    mode: base_mode,
                },
                File { blob: ours, mode },
                File {
                    blob: theirs,
                    mode: their_mode,
                },
            ) => {
                let blob = match () {
                    () if ours == base => Some(theirs),
                    () if theirs == base || theirs == ours => Some(ours),
                    () => merger.merge_text([base, ours, theirs])?,
                };
                let mode = merge_modes(base_mode, mode, their_mode);
                blob.map(|blob| File { blob, mode })
            }
            (base, ours, theirs) if ours.differs_in_mode_at_most(base) => Some(theirs),
            (_, ours, theirs) if ours.differs_in_mode_at_most(theirs) => Some(ours),
            // A folder is no work by itself. What is in it has changes of its own.
            _ if !self.is_listed() => Some(current),
            _ => None,
        })
    }
}

/// Each bit that their side has changed is theirs, and the rest stay ours.
fn merge_modes(base: u32, ours: u32, theirs: u32) -> u32 {
    let changed = base ^ theirs;
    ours & !changed | theirs & changed
}
