//! Files, signals and process trees on Linux and macOS.

use std::{
    fs, io,
    os::unix::{
        fs::{DirBuilderExt, PermissionsExt},
        process::CommandExt,
    },
    path::Path,
    process::{Child, Command},
};

use rustix::process::{self, Pid, Signal, WaitOptions};
use tokio::signal::unix::{SignalKind, signal};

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
