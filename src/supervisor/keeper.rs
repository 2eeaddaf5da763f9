//! The keeper: a second copy of this program that stands between the gateway and a child.
//!
//! It holds the read end of a pipe from the gateway. However the gateway ends, SIGKILL included,
//! the pipe closes, and the keeper then ends the child and all its descendants.

use std::{
    collections::HashMap,
    ffi::OsString,
    io,
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::Context;
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};
use tokio::{sync::oneshot, time::timeout};

use crate::platform::{self, ProcessTree};

/// dsh takes up to 1.1 s to flush its sessions; the gateway has 5 s in all.
const GRACE: Duration = Duration::from_millis(2500);
/// Where orphans are not handed to the keeper, only a recent scan of the tree finds them.
const SCAN_INTERVAL: Duration = if cfg!(target_os = "macos") {
    Duration::from_secs(5)
} else {
    Duration::from_secs(24 * 3600)
};
const KILL_ROUNDS: usize = 20;
const KILL_PAUSE: Duration = Duration::from_millis(10);

/// Runs `command` to its end, holding `lock` meanwhile, and returns its exit code.
pub async fn keep(lock: &Path, command: &[OsString]) -> anyhow::Result<i32> {
    let (program, args) = command
        .split_first()
        .with_context(|| t!("keeper-program-missing"))?;
    let stop = platform::stop_signal()?;
    // The keeper of a gateway that was just killed may still be ending its child.
    let lock = platform::create_private_file(lock)?;
    lock.lock()?;
    let (tree, child) = ProcessTree::spawn(Command::new(program).args(args).stdin(Stdio::null()))
        .with_context(|| t!("program-spawn-failed", program = program.display()))?;
    let mut exit = in_thread(|| ProcessTree::wait(child));
    let mut gateway_gone = stdin_closed();
    let mut descendants = Descendants {
        system: System::new()?,
        living: HashMap::new(),
    };
    tokio::pin!(stop);
    let code = loop {
        tokio::select! {
            code = &mut exit => break code.ok(),
            _ = &mut gateway_gone => break None,
            () = &mut stop => break None,
            () = tokio::time::sleep(SCAN_INTERVAL) => descendants.scan(),
        }
    };
    descendants.scan();
    if code.is_none() && tree.ask_to_stop() {
        // What has not ended by then is killed below.
        let _ = timeout(GRACE, exit).await;
    }
    tree.kill_group();
    descendants.kill();
    Ok(code.unwrap_or(0))
}

/// Resolves once standard input ends, which it does when the process holding its other end dies.
pub fn stdin_closed() -> oneshot::Receiver<io::Result<u64>> {
    in_thread(|| io::copy(&mut io::stdin(), &mut io::sink()))
}

/// Unlike `spawn_blocking`, a thread does not keep the runtime from shutting down.
fn in_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> oneshot::Receiver<T> {
    let (sender, receiver) = oneshot::channel();
    std::thread::spawn(|| sender.send(work()).is_ok());
    receiver
}

/// dsh's shell puts each command in a process group of its own, so signalling dsh's group is not
/// enough.
struct Descendants {
    system: System,
    /// With their start times, which tell a process from a later one with the same id.
    living: HashMap<Pid, u64>,
}

impl Descendants {
    fn scan(&mut self) {
        self.system.refresh_processes_specifics(
            ProcessesToUpdate::All,
            true,
            ProcessRefreshKind::nothing().without_tasks(),
        );
        let alive = |pid: &Pid| {
            self.system
                .process(*pid)
                .filter(|process| process.status() != ProcessStatus::Zombie)
        };
        self.living.retain(|pid, started| {
            alive(pid).is_some_and(|process| process.start_time() == *started)
        });
        let mut parents: Vec<_> = self.living.keys().copied().collect();
        parents.push(Pid::from_u32(std::process::id()));
        while let Some(parent) = parents.pop() {
            // Windows keeps a dead parent's id, which a later process may have.
            let born = self
                .system
                .process(parent)
                .map_or(0, |process| process.start_time());
            for (pid, process) in self.system.processes() {
                let is_child = process.parent() == Some(parent)
                    && process.start_time() >= born
                    && alive(pid).is_some();
                if is_child && self.living.insert(*pid, process.start_time()).is_none() {
                    parents.push(*pid);
                }
            }
        }
    }

    /// Repeats, since a process can fork between a scan and its kill.
    fn kill(&mut self) {
        for _ in 0..KILL_ROUNDS {
            self.scan();
            if self.living.is_empty() {
                return;
            }
            for pid in self.living.keys() {
                if let Some(process) = self.system.process(*pid) {
                    process.kill();
                }
            }
            std::thread::sleep(KILL_PAUSE);
        }
    }
}
