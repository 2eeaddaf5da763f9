//! A process is kept if it is in a keeper's job object. Windows puts every descendant there,
//! whatever becomes of its parent, and our jobs let none break away.
//!
//! These jobs set no limits and have no name by which another process could open them. The job that
//! ends the descendants is the keeper's own, nested in ours, so that dsh has time to flush its logs
//! when the gateway is killed.

use std::{
    io,
    os::windows::{
        io::{AsRawHandle, HandleOrNull, OwnedHandle, RawHandle},
        process::CommandExt,
    },
    process::Command,
};

use parking_lot::{Mutex, MutexGuard};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};
use win32job::Job;

use super::Standing;
use crate::platform::os::DETACHED;

const CREATE_SUSPENDED: u32 = 0x0000_0004;
/// Windows would answer with the limited right too, but Wine would not.
const PROCESS_QUERY_INFORMATION: u32 = 0x0400;

#[allow(unsafe_code)]
#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn OpenProcess(access: u32, inherit: i32, pid: u32) -> HandleOrNull;
    fn IsProcessInJob(process: RawHandle, job: isize, is_in_job: &mut i32) -> i32;
}

// The standard library does not give out the thread handle that `ResumeThread` takes.
#[allow(unsafe_code)]
#[link(name = "ntdll")]
unsafe extern "system" {
    fn NtResumeProcess(process: RawHandle) -> i32;
}

struct Keeper {
    id: u32,
    job: Job,
}

static KEEPERS: Mutex<Vec<Keeper>> = Mutex::new(Vec::new());

fn keepers() -> MutexGuard<'static, Vec<Keeper>> {
    KEEPERS.lock()
}

/// The keeper runs its first instruction only once it is in its job.
pub fn spawn(mut command: Command) -> io::Result<tokio::process::Child> {
    crate::platform::detach(&mut command);
    command.creation_flags(DETACHED | CREATE_SUSPENDED);
    let mut child = tokio::process::Command::from(command).spawn()?;
    if let Err(error) = enlist_and_resume(&child) {
        // It has started nothing, and the first error is the one to tell.
        let _ = child.start_kill();
        return Err(error);
    }
    Ok(child)
}

fn enlist_and_resume(child: &tokio::process::Child) -> io::Result<()> {
    let (id, handle) = child
        .id()
        .zip(child.raw_handle())
        .ok_or(io::ErrorKind::NotFound)?;
    let job = Job::create().map_err(io::Error::other)?;
    job.assign_process(handle as isize)
        .map_err(io::Error::other)?;
    let mut keepers = keepers();
    keepers.retain(|keeper| !is_empty(&keeper.job));
    keepers.push(Keeper { id, job });

    // SAFETY: `child` keeps the handle open.
    #[allow(unsafe_code)]
    let status = unsafe { NtResumeProcess(handle) };
    if status < 0 {
        return Err(io::Error::other(format!("NtResumeProcess: {status:#x}")));
    }
    Ok(())
}

fn is_empty(job: &Job) -> bool {
    job.query_process_id_list().is_ok_and(|ids| ids.is_empty())
}

pub fn forget(keeper_id: u32) {
    keepers().retain(|keeper| keeper.id != keeper_id);
}

pub fn standing_of(pid: u32) -> io::Result<Standing> {
    // While it is open, no later process can be given its id.
    let process = OwnedHandle::try_from(OpenProcess(PROCESS_QUERY_INFORMATION, 0, pid));
    for Keeper { job, .. } in keepers().iter() {
        let is_in_job = match &process {
            Ok(process) => has_process(job, process)?,
            // Any process can forbid us to open it, but none can hide from the job's own list.
            Err(_) => lists_id(job, pid)?,
        };
        if is_in_job {
            return Ok(Standing::Kept);
        }
    }
    // Asked last, since a job drops the processes that end.
    Ok(if is_running(pid)? {
        Standing::Outside
    } else {
        Standing::Unknown
    })
}

fn has_process(job: &Job, process: &OwnedHandle) -> io::Result<bool> {
    let mut is_in_job = 0;
    // SAFETY: both handles are borrowed, and so stay open during the call.
    #[allow(unsafe_code)]
    let answered = unsafe { IsProcessInJob(process.as_raw_handle(), job.handle(), &mut is_in_job) };
    if answered == 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(is_in_job != 0)
}

fn lists_id(job: &Job, pid: u32) -> io::Result<bool> {
    /// `win32job` has room for no more, and a list that fills it may have been cut short.
    const MAX_LISTED: usize = 1024;
    let ids = job.query_process_id_list().map_err(io::Error::other)?;
    if ids.len() >= MAX_LISTED {
        return Err(io::ErrorKind::QuotaExceeded.into());
    }
    Ok(ids.contains(&(pid as usize)))
}

/// The system's list also has the processes that we may not open.
fn is_running(pid: u32) -> io::Result<bool> {
    let pid = Pid::from_u32(pid);
    let mut system = System::new().map_err(io::Error::other)?;
    let nothing_more = ProcessRefreshKind::nothing();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, nothing_more);
    Ok(system.process(pid).is_some())
}
