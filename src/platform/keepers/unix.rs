//! A process is kept if it descends from a keeper. On Linux that holds for detached processes too,
//! since the keeper adopts them.

use std::{io, process::Command};

use parking_lot::{Mutex, MutexGuard};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use super::Standing;

const MAX_ANCESTORS: usize = 4096;
/// A parent that ends during the walk up hands its children on, so the walk is made again.
const WALKS: usize = 3;

static KEEPERS: Mutex<Vec<u32>> = Mutex::new(Vec::new());

fn keepers() -> MutexGuard<'static, Vec<u32>> {
    KEEPERS.lock()
}

pub fn spawn(mut keeper: Command) -> io::Result<tokio::process::Child> {
    crate::platform::detach(&mut keeper);
    // Locked first, so that nobody is told about the keeper's children before it is listed.
    let mut keepers = keepers();
    let keeper = tokio::process::Command::from(keeper).spawn()?;
    keepers.extend(keeper.id());
    Ok(keeper)
}

pub fn forget(keeper_id: u32) {
    keepers().retain(|id| *id != keeper_id);
}

pub fn standing_of(pid: u32) -> io::Result<Standing> {
    let us = Pid::from_u32(std::process::id());
    let mut system = System::new().map_err(io::Error::other)?;
    let mut parent_of = |pid| {
        let nothing_more = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, nothing_more);
        system.process(pid).map(sysinfo::Process::parent)
    };
    'walks: for _ in 0..WALKS {
        let mut process = Pid::from_u32(pid);
        for generation in 0..MAX_ANCESTORS {
            match parent_of(process) {
                None if generation == 0 => return Ok(Standing::Unknown),
                None => continue 'walks,
                Some(Some(parent)) if parent != us => process = parent,
                Some(Some(_)) if keepers().contains(&process.as_u32()) => {
                    return Ok(Standing::Kept);
                }
                Some(_) => return Ok(Standing::Outside),
            }
        }
        return Ok(Standing::Unknown);
    }
    // The parent is for ever out of sight, so it is not one of ours.
    Ok(Standing::Outside)
}
