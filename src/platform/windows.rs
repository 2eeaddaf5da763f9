//! Files, signals and process trees on Windows.

use std::{
    fs, io,
    os::windows::{
        io::{AsRawHandle, RawHandle},
        process::CommandExt,
    },
    path::Path,
    process::{Child, Command},
};

const CREATE_NEW_PROCESS_GROUP: u32 = 0x0000_0200;
const CREATE_NO_WINDOW: u32 = 0x0800_0000;
pub(super) const DETACHED: u32 = CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW;
const HANDLE_FLAG_INHERIT: u32 = 1;
const CTRL_C_EVENT: u32 = 0;
const WHOLE_CONSOLE: u32 = 0;

#[allow(unsafe_code)]
#[link(name = "kernel32")]
unsafe extern "system" {
    fn SetHandleInformation(handle: RawHandle, mask: u32, flags: u32) -> i32;
    safe fn SetConsoleCtrlHandler(handler: Option<extern "system" fn(u32) -> i32>, add: i32)
    -> i32;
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
    command.creation_flags(DETACHED);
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
