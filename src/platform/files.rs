//! What checkpoints need of files, where that differs between systems.

use std::{
    ffi::OsStr,
    io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use cap_std::fs::{Dir, File, Metadata};

pub use self::os::*;

/// Unix nanoseconds, or 0 for a time that is unknown or out of range.
pub fn nanoseconds(time: SystemTime) -> i64 {
    let since_epoch = time.duration_since(SystemTime::UNIX_EPOCH).ok();
    since_epoch.map_or(0, |it| it.as_nanos().try_into().unwrap_or(0))
}

/// A real path that begins as those of its folders do. On Windows a long one would begin with
/// `\\?\`, and so seem to be outside its project.
pub fn canonicalize(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().map(without_verbatim_prefix)
}

fn without_verbatim_prefix(real: PathBuf) -> PathBuf {
    let usual = real.ancestors().find_map(|folder| {
        let plain = Some(dunce::simplified(folder)).filter(|plain| *plain != folder)?;
        let rest = real.strip_prefix(folder).ok()?;
        Some(plain.components().chain(rest.components()).collect())
    });
    usual.unwrap_or(real)
}

pub fn modified_at(metadata: &Metadata) -> i64 {
    metadata
        .modified()
        .map_or(0, |it| nanoseconds(it.into_std()))
}

pub fn born_at(metadata: &Metadata) -> i64 {
    metadata
        .created()
        .map_or(0, |it| nanoseconds(it.into_std()))
}

#[cfg(unix)]
mod os {
    use std::os::unix::ffi::OsStrExt;

    use cap_std::fs::{
        DirBuilder, DirBuilderExt, MetadataExt, OpenOptions, OpenOptionsExt, Permissions,
        PermissionsExt,
    };

    use super::*;

    pub const CAN_MAKE_LINKS: bool = true;

    pub fn link_folder(target: &Path, link: &Path) -> io::Result<()> {
        std::os::unix::fs::symlink(target, link)
    }

    pub fn mode(metadata: &Metadata) -> u32 {
        metadata.mode() & 0o7777
    }

    pub fn inode(metadata: &Metadata) -> u64 {
        metadata.ino()
    }

    /// Unlike the time of modification, no program can set this one.
    pub fn changed_at(metadata: &Metadata) -> i64 {
        let whole = metadata.ctime().saturating_mul(1_000_000_000);
        whole.saturating_add(metadata.ctime_nsec())
    }

    pub fn has_other_names(metadata: &Metadata) -> bool {
        metadata.is_file() && metadata.nlink() > 1
    }

    /// Here one looks like any other folder.
    pub fn open_mount_point(_: &Path) -> Option<Dir> {
        None
    }

    /// Only its owner can read it, until its mode is set.
    pub fn create_file(folder: &Dir, name: &OsStr) -> io::Result<File> {
        folder.open_with(
            name,
            OpenOptions::new().write(true).create_new(true).mode(0o600),
        )
    }

    pub fn create_folder(folder: &Dir, name: &OsStr) -> io::Result<()> {
        folder.create_dir_with(name, DirBuilder::new().mode(0o700))
    }

    pub fn set_file_mode(file: &File, mode: u32) -> io::Result<()> {
        file.set_permissions(Permissions::from_mode(mode))
    }

    pub fn set_folder_mode(parent: &Dir, name: &OsStr, mode: u32) -> io::Result<()> {
        parent.set_permissions(name, Permissions::from_mode(mode))
    }

    pub fn path_to_bytes(path: &Path) -> Vec<u8> {
        path.as_os_str().as_bytes().to_owned()
    }

    pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
        OsStr::from_bytes(bytes).into()
    }
}

#[cfg(windows)]
mod os {
    use std::{
        ffi::OsString,
        os::windows::ffi::{OsStrExt, OsStringExt},
    };

    use cap_std::fs::OpenOptions;

    use super::*;

    /// That takes a privilege which most users lack.
    pub const CAN_MAKE_LINKS: bool = false;

    /// A junction needs no privilege, and its target must be absolute.
    pub fn link_folder(target: &Path, link: &Path) -> io::Result<()> {
        junction::create(link.parent().unwrap_or(link).join(target), link)
    }

    /// Windows has only the read-only flag, and ignores that on a folder.
    pub fn mode(metadata: &Metadata) -> u32 {
        match (metadata.is_dir(), metadata.permissions().readonly()) {
            (true, _) => 0o755,
            (false, true) => 0o444,
            (false, false) => 0o644,
        }
    }

    /// Finding it out means opening the file. The time of birth tells files apart without it.
    pub fn inode(_: &Metadata) -> u64 {
        0
    }

    pub fn changed_at(metadata: &Metadata) -> i64 {
        modified_at(metadata)
    }

    pub fn has_other_names(_: &Metadata) -> bool {
        false
    }

    /// A folder on which a disk is mounted looks like a link, but is its own real path.
    pub fn open_mount_point(path: &Path) -> Option<Dir> {
        let real = dunce::canonicalize(path).ok().filter(|real| real == path)?;
        Dir::open_ambient_dir(real, cap_std::ambient_authority()).ok()
    }

    pub fn create_file(folder: &Dir, name: &OsStr) -> io::Result<File> {
        folder.open_with(
            name,
            OpenOptions::new().read(true).write(true).create_new(true),
        )
    }

    pub fn create_folder(folder: &Dir, name: &OsStr) -> io::Result<()> {
        folder.create_dir(name)
    }

    pub fn set_file_mode(file: &File, mode: u32) -> io::Result<()> {
        let mut permissions = file.metadata()?.permissions();
        permissions.set_readonly(mode & 0o200 == 0);
        file.set_permissions(permissions)
    }

    pub fn set_folder_mode(_: &Dir, _: &OsStr, _: u32) -> io::Result<()> {
        Ok(())
    }

    /// UTF-16, since a name need not be Unicode.
    pub fn path_to_bytes(path: &Path) -> Vec<u8> {
        let units = path.as_os_str().encode_wide();
        units.flat_map(u16::to_le_bytes).collect()
    }

    pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
        let units = bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes);
        OsString::from_wide(&Vec::from_iter(units)).into()
    }
}

#[cfg(all(test, windows))]
mod tests {
    use super::*;

    #[test]
    fn a_long_real_path_stays_inside_its_project() {
        let long = format!(r"C:\project{}", r"\folder".repeat(50));
        let real = PathBuf::from(format!(r"\\?\{long}"));
        assert!(!dunce::simplified(&real).starts_with(r"C:\project"));
        assert_eq!(without_verbatim_prefix(real), Path::new(&long));
    }
}
