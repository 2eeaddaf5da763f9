//! Everything that differs between Linux, macOS and Windows.

mod blocking;
pub mod files;
pub mod keepers;
mod locks;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;
pub mod sandboxes;
pub mod search_path;
pub mod sharing;
pub mod sockets;
pub mod stamp;
pub mod watcher;

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    process::Command,
};

pub use self::{blocking::blocking, locks::Locks, os::*};

pub const NODE: &str = if cfg!(windows) { "node.exe" } else { "node" };

/// Where a conda environment keeps its programs.
pub fn conda_bin(prefix: &Path) -> PathBuf {
    if cfg!(windows) {
        prefix.to_owned()
    } else {
        prefix.join("bin")
    }
}

/// What dsh confines commands with on this machine, if anything.
pub fn sandbox_backend() -> Option<&'static str> {
    if cfg!(windows) {
        return Some(
            "Windows ACLs; if bash fails with E_ACCESSDENIED, dsh's file tools still work",
        );
    }
    if cfg!(target_os = "macos") {
        return Path::new("/usr/bin/sandbox-exec")
            .exists()
            .then_some("sandbox-exec");
    }
    let bubblewrap = Command::new("bwrap")
        .args(["--ro-bind", "/", "/", "true"])
        .output();
    let landlock = || {
        fs::read_to_string("/sys/kernel/security/lsm")
            .is_ok_and(|modules| modules.contains("landlock"))
    };
    if bubblewrap.is_ok_and(|run| run.status.success()) {
        Some("bubblewrap")
    } else {
        landlock().then_some("Landlock")
    }
}

/// Runs a command line as the user would type it.
pub fn shell(line: &str) -> Command {
    let (program, flags): (_, &[_]) = if cfg!(windows) {
        (
            "powershell.exe",
            &["-NoProfile", "-NonInteractive", "-Command"],
        )
    } else {
        ("/bin/sh", &["-c"])
    };
    let mut shell = Command::new(program);
    shell.args(flags).arg(line);
    shell
}

/// Quotes a word for a POSIX shell or for PowerShell.
pub fn shell_quote(word: &str) -> String {
    format!(
        "'{}'",
        word.replace('\'', if cfg!(windows) { "''" } else { r"'\''" })
    )
}

/// Replaces a file in one step with one that only its owner can read.
pub fn write_private(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    // tempfile creates with mode 0600; on Windows the file inherits the profile folder's owner-only ACL.
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    file.write_all(contents.as_ref())?;
    file.as_file().sync_all()?;
    let draft = file.into_temp_path().keep()?;
    sharing::rename(&draft, path).inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// The room that is left on a folder's disk, where the system tells.
#[cfg(unix)]
pub fn free_bytes(folder: &Path) -> Option<u64> {
    let disk = rustix::fs::statvfs(folder).ok()?;
    Some(disk.f_bavail.saturating_mul(disk.f_frsize))
}

#[cfg(windows)]
pub fn free_bytes(_: &Path) -> Option<u64> {
    None
}

/// Empties or creates a file that only its owner can read.
pub fn create_private_file(path: &Path) -> io::Result<fs::File> {
    let file = fs::File::create(path)?;
    make_private(path)?;
    Ok(file)
}

/// Left alone, glibc stops handing large blocks back once it has seen one, and one page load then stays resident.
pub fn return_large_blocks() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        const M_MMAP_THRESHOLD: i32 = -3;
        #[allow(unsafe_code)]
        // SAFETY: this is glibc's signature, and the function checks its two numbers and takes malloc's lock.
        unsafe extern "C" {
            safe fn mallopt(parameter: i32, value: i32) -> i32;
        }
        mallopt(M_MMAP_THRESHOLD, 256 * 1024);
    }
}

/// Hands memory that has been freed back to the system, which glibc does not do by itself.
pub fn return_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        #[allow(unsafe_code)]
        // SAFETY: this is glibc's signature, and the function takes malloc's lock and frees nothing in use.
        unsafe extern "C" {
            safe fn malloc_trim(pad: usize) -> i32;
        }
        malloc_trim(0);
    }
}
