//! Everything that differs between Linux, macOS and Windows.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    process::{Child, Command},
};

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
    file.persist(path)?;
    Ok(())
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

pub use os::*;

#[cfg(unix)]
mod os {
    use std::os::unix::{
        fs::{DirBuilderExt, PermissionsExt},
        process::CommandExt,
    };

    use rustix::process::{self, Pid, Signal, WaitOptions};
    use tokio::signal::unix::{SignalKind, signal};

    use super::*;

    pub fn create_private_dir(path: &Path) -> io::Result<()> {
        fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(path)
    }

    /// Takes away every right of others.
    pub fn make_private(path: &Path) -> io::Result<()> {
        let mode = fs::metadata(path)?.permissions().mode();
        if mode & 0o077 == 0 {
            return Ok(());
        }
        fs::set_permissions(path, fs::Permissions::from_mode(mode & 0o700))
    }

    pub fn copy_link(from: &Path, to: &Path) -> io::Result<()> {
        std::os::unix::fs::symlink(fs::read_link(from)?, to)
    }

    /// Resolves when the process is asked to stop. The handlers are in place once this returns.
    pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut hangup = signal(SignalKind::hangup())?;
        // Once caught, a file size limit fails the one write, as a full disk does, instead of ending the process.
        drop(signal(SignalKind::from_raw(Signal::XFSZ.as_raw()))?);
        Ok(async move {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
                _ = hangup.recv() => {}
            }
        })
    }

    /// Keeps the terminal's Ctrl-C, and signals sent to our process group, from reaching a child.
    pub fn detach(command: &mut Command) {
        command.process_group(0);
    }

    /// macOS gives a process 256 descriptors unless it asks for more.
    pub fn raise_open_file_limit() {
        let mut limit = process::getrlimit(process::Resource::Nofile);
        limit.current = limit
            .current
            .max(Some(limit.maximum.unwrap_or(u64::MAX).min(10_240)));
        if let Err(error) = process::setrlimit(process::Resource::Nofile, limit) {
            tracing::debug!(%error, "cannot raise the open file limit");
        }
    }

    /// A child and everything that descends from it.
    pub struct ProcessTree(Pid);

    impl ProcessTree {
        pub fn spawn(command: &mut Command) -> io::Result<(Self, Child)> {
            #[cfg(target_os = "linux")]
            {
                // Orphans then become our children, so a daemon that dsh's shell started can still be found.
                process::set_child_subreaper(Some(process::getpid()))?;
                #[allow(unsafe_code)]
                // SAFETY: the closure makes one system call and neither allocates nor takes a lock.
                unsafe {
                    command.pre_exec(|| {
                        Ok(process::set_parent_process_death_signal(Some(
                            Signal::TERM,
                        ))?)
                    });
                }
            }
            let child = command.process_group(0).spawn()?;
            Ok((Self(Pid::from_child(&child)), child))
        }

        /// Blocks until the child ends, reaping adopted orphans meanwhile. Returns its exit code as a shell would.
        pub fn wait(child: Child) -> i32 {
            loop {
                match process::wait(WaitOptions::empty()) {
                    Ok(Some((pid, status))) if pid == Pid::from_child(&child) => {
                        return status
                            .exit_status()
                            .unwrap_or(128 + status.terminating_signal().unwrap_or(0));
                    }
                    Ok(_) | Err(rustix::io::Errno::INTR) => {}
                    Err(_) => return 1,
                }
            }
        }

        /// Returns whether the child could be asked at all.
        pub fn ask_to_stop(&self) -> bool {
            process::kill_process_group(self.0, Signal::TERM).is_ok()
        }

        pub fn kill_group(&self) {
            // The group is usually gone already.
            let _ = process::kill_process_group(self.0, Signal::KILL);
        }
    }
}

#[cfg(windows)]
mod os {
    use std::os::windows::{
        io::{AsRawHandle, RawHandle},
        process::CommandExt,
    };

    use super::*;

    const CREATE_NEW_PROCESS_GROUP: u32 = 0x0000_0200;
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    const HANDLE_FLAG_INHERIT: u32 = 1;
    const CTRL_C_EVENT: u32 = 0;
    const WHOLE_CONSOLE: u32 = 0;

    #[allow(unsafe_code)]
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn SetHandleInformation(handle: RawHandle, mask: u32, flags: u32) -> i32;
        safe fn SetConsoleCtrlHandler(
            handler: Option<extern "system" fn(u32) -> i32>,
            add: i32,
        ) -> i32;
        safe fn GenerateConsoleCtrlEvent(event: u32, process_group: u32) -> i32;
    }

    pub fn create_private_dir(path: &Path) -> io::Result<()> {
        fs::create_dir_all(path)
    }

    /// Files inherit the profile folder's owner-only ACL.
    pub fn make_private(_path: &Path) -> io::Result<()> {
        Ok(())
    }

    /// Making a link needs a privilege here, and dsh rebuilds its own links at every start.
    pub fn copy_link(_from: &Path, _to: &Path) -> io::Result<()> {
        Ok(())
    }

    pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
        let mut interrupt = tokio::signal::windows::ctrl_c()?;
        let mut close = tokio::signal::windows::ctrl_close()?;
        Ok(async move {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = close.recv() => {}
            }
        })
    }

    pub fn detach(command: &mut Command) {
        // A child inherits our own standard handles whatever it is given, and whoever reads our output would then
        // wait for the child too.
        for handle in [
            io::stdin().as_raw_handle(),
            io::stdout().as_raw_handle(),
            io::stderr().as_raw_handle(),
        ] {
            // SAFETY: the call only clears a flag, and fails harmlessly on a handle that is not open.
            #[allow(unsafe_code)]
            let _ = unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
        }
        command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW);
    }

    pub fn raise_open_file_limit() {}

    /// A job object holding this process, so that all its descendants end when it does.
    pub struct ProcessTree;

    impl ProcessTree {
        pub fn spawn(command: &mut Command) -> io::Result<(Self, Child)> {
            let mut limits = win32job::ExtendedLimitInfo::new();
            limits.limit_kill_on_job_close();
            let job = win32job::Job::create_with_limit_info(&limits).map_err(io::Error::other)?;
            job.assign_current_process().map_err(io::Error::other)?;
            // Closing the handle would end this process too, before it has passed on the exit code.
            std::mem::forget(job);
            // A new process group, as the keeper's is, ignores Ctrl-C, and children inherit that.
            SetConsoleCtrlHandler(None, 0);
            Ok((Self, command.spawn()?))
        }

        pub fn wait(mut child: Child) -> i32 {
            child
                .wait()
                .ok()
                .and_then(|status| status.code())
                .unwrap_or(1)
        }

        /// Ctrl-C is the one request that reaches Node here, and dsh flushes its logs on it. The
        /// keeper has a hidden console of its own, so only it and its descendants get it.
        pub fn ask_to_stop(&self) -> bool {
            GenerateConsoleCtrlEvent(CTRL_C_EVENT, WHOLE_CONSOLE) != 0
        }

        pub fn kill_group(&self) {}
    }
}
