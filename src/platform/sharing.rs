//! Files that another program has open. On Windows it can keep them from being read, renamed or
//! deleted, and so can one on a Windows share.

use std::{
    fs, io,
    path::Path,
    time::{Duration, Instant},
};

/// A virus scanner or an indexer opens each new file, and soon lets go.
const PATIENCE: Duration = Duration::from_secs(1);
const PAUSE: Duration = Duration::from_millis(50);

const ERROR_SHARING_VIOLATION: i32 = 32;
const ERROR_LOCK_VIOLATION: i32 = 33;

pub fn is_in_use(error: &io::Error) -> bool {
    let is_violation = matches!(
        error.raw_os_error(),
        Some(ERROR_SHARING_VIOLATION | ERROR_LOCK_VIOLATION)
    );
    error.kind() == io::ErrorKind::ResourceBusy || cfg!(windows) && is_violation
}

/// Repeats `work` for a moment while a file that it needs is in use.
pub fn patiently<T>(mut work: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    // This is all that Windows says of an open file that is to be replaced, or whose folder moves.
    let is_denied =
        |error: &io::Error| cfg!(windows) && error.kind() == io::ErrorKind::PermissionDenied;
    let deadline = Instant::now() + PATIENCE;
    loop {
        match work() {
            Err(error) if (is_in_use(&error) || is_denied(&error)) && Instant::now() < deadline => {
                std::thread::sleep(PAUSE);
            }
            outcome => return outcome,
        }
    }
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    patiently(|| fs::rename(from, to))
}

/// Fails as a rename would if another program has the file or folder open. It changes nothing.
#[cfg(windows)]
pub fn check_movable(path: &Path) -> io::Result<()> {
    use std::os::windows::fs::OpenOptionsExt;
    const DELETE: u32 = 0x0001_0000;
    const FILE_FLAG_OPEN_REPARSE_POINT: u32 = 0x0020_0000;
    const FILE_FLAG_BACKUP_SEMANTICS: u32 = 0x0200_0000;
    let mut options = fs::OpenOptions::new();
    options.access_mode(DELETE);
    options.custom_flags(FILE_FLAG_OPEN_REPARSE_POINT | FILE_FLAG_BACKUP_SEMANTICS);
    options.open(path).map(drop)
}

/// Here only the rename itself can tell.
#[cfg(unix)]
pub fn check_movable(_: &Path) -> io::Result<()> {
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_file_in_use_is_waited_for() {
        use io::ErrorKind::{NotFound, ResourceBusy};
        let mut errors = [ResourceBusy, ResourceBusy, NotFound, ResourceBusy].into_iter();
        let outcome = patiently(|| errors.next().map_or(Ok(()), |kind| Err(kind.into())));
        assert_eq!(outcome.unwrap_err().kind(), NotFound);
    }
}
