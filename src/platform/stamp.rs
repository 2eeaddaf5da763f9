//! What the file system tells of a file beyond its bytes, where that differs between systems.

use std::{
    ffi::OsStr,
    fs::{File, Metadata},
    io::{self, Read},
    path::Path,
    time::{Duration, SystemTime},
};

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, OpenOptions};

/// A file system's clock lags the system's by a tick of at most this.
const FINE_TICK: Duration = Duration::from_millis(20);
/// For one that keeps whole seconds, or on FAT even ones.
const COARSE_TICK: Duration = Duration::from_secs(2);

/// Differs after any change to a file, or to a folder's list of names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamp {
    changed_at: SystemTime,
    inode: u64,
}

impl Stamp {
    /// `None` if a change after `now` could leave it the same: within the clock's tick, or on
    /// Windows, where a program can set every time of its files.
    pub fn if_settled(metadata: &Metadata, now: SystemTime) -> Option<Self> {
        let changed_at = changed_at(metadata);
        let inode = os::inode(metadata)?;
        let is_settled = is_surely_before(super::files::nanoseconds(changed_at), now);
        is_settled.then_some(Self { changed_at, inode })
    }
}

/// Whether a file's time, in Unix nanoseconds, is of something that happened before `moment`, even
/// by a clock that lags.
pub fn is_surely_before(file_time: i64, moment: SystemTime) -> bool {
    let since_epoch = Duration::from_nanos(file_time.try_into().unwrap_or(0));
    let tick = match since_epoch.subsec_nanos() {
        0 => COARSE_TICK,
        _ => FINE_TICK,
    };
    SystemTime::UNIX_EPOCH + since_epoch + tick < moment
}

/// The same for a folder wherever it is moved on its disk.
pub fn identity(folder: &Path) -> Option<(u64, u64)> {
    use cap_fs_ext::MetadataExt;
    let opened = Dir::open_ambient_dir(folder, cap_std::ambient_authority()).ok()?;
    let metadata = opened.dir_metadata().ok()?;
    Some((metadata.dev(), metadata.ino()))
}

/// Follows no link, and does not wait on a pipe that has taken the file's place.
pub fn read_regular(file: &Path, max_bytes: u64) -> io::Result<Vec<u8>> {
    let mut options = OpenOptions::new();
    options.read(true).follow(FollowSymlinks::No).nonblock(true);
    let opened =
        cap_std::fs::File::open_ambient_with(file, &options, cap_std::ambient_authority())?;
    let mut bytes = Vec::new();
    opened.take(max_bytes).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub use os::{changed_at, link, list_as_owner, mode, open_to_owner, set_mode};

#[cfg(unix)]
mod os {
    use std::{
        fs::Permissions,
        os::unix::fs::{MetadataExt, PermissionsExt},
    };

    use super::*;

    /// Unlike the time of modification, no program can set this one.
    pub fn changed_at(metadata: &Metadata) -> SystemTime {
        let seconds = u64::try_from(metadata.ctime()).unwrap_or_default();
        let nanoseconds = u32::try_from(metadata.ctime_nsec()).unwrap_or_default();
        SystemTime::UNIX_EPOCH + Duration::new(seconds, nanoseconds)
    }

    pub fn inode(metadata: &Metadata) -> Option<u64> {
        Some(metadata.ino())
    }

    pub fn mode(metadata: &Metadata) -> Option<u32> {
        Some(metadata.mode() & 0o7777)
    }

    pub fn set_mode(file: &File, mode: Option<u32>) -> io::Result<()> {
        mode.map_or(Ok(()), |mode| {
            file.set_permissions(Permissions::from_mode(mode))
        })
    }

    pub fn link(folder: &Dir, target: &Path, name: &OsStr) -> io::Result<()> {
        folder.symlink_contents(target, name)
    }

    /// Also lists a folder of ours that can be entered and not listed, and leaves its mode as it was.
    pub fn list_as_owner(folder: &Path) -> io::Result<std::fs::ReadDir> {
        let denied = match std::fs::read_dir(folder) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => error,
            listed => return listed,
        };
        let mode = std::fs::symlink_metadata(folder)?.mode();
        if mode & 0o100 == 0 {
            return Err(denied);
        }
        std::fs::set_permissions(folder, Permissions::from_mode(mode | 0o400))?;
        let listed = std::fs::read_dir(folder);
        std::fs::set_permissions(folder, Permissions::from_mode(mode))?;
        listed
    }

    /// Lets its owner list and change the subfolder `name`.
    pub fn open_to_owner(folder: &Dir, name: &OsStr) -> io::Result<()> {
        let mode = cap_std::fs::PermissionsExt::mode(&folder.symlink_metadata(name)?.permissions());
        if mode & 0o700 == 0o700 {
            return Ok(());
        }
        let opened = cap_std::fs::Permissions::from_std(Permissions::from_mode(mode | 0o700));
        folder.set_permissions(name, opened)
    }
}

#[cfg(windows)]
mod os {
    use super::*;

    pub fn changed_at(metadata: &Metadata) -> SystemTime {
        metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH)
    }

    pub fn inode(_: &Metadata) -> Option<u64> {
        None
    }

    pub fn mode(_: &Metadata) -> Option<u32> {
        None
    }

    pub fn set_mode(_: &File, _: Option<u32>) -> io::Result<()> {
        Ok(())
    }

    pub fn link(folder: &Dir, target: &Path, name: &OsStr) -> io::Result<()> {
        cap_fs_ext::DirExt::symlink(folder, target, name)
    }

    pub fn list_as_owner(folder: &Path) -> io::Result<std::fs::ReadDir> {
        std::fs::read_dir(folder)
    }

    pub fn open_to_owner(_: &Dir, _: &OsStr) -> io::Result<()> {
        Ok(())
    }
}
