//! Tells, once for each connection, whose process is at its other end.
//!
//! dsh and all that it starts descend from a keeper of the gateway's. On Linux that holds for detached processes
//! too, since the keeper adopts them.

use std::{io, net::UdpSocket, sync::Arc};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};
use tokio::sync::Semaphore;

use crate::platform::sockets::{Ends, Finder, Holder, User};

/// So that a flood of connections cannot take every blocking thread.
const LOOKUPS_AT_ONCE: usize = 4;
const MAX_ANCESTORS: usize = 4096;
/// A parent that ends during the walk up hands its children on, so the walk is made again.
const WALKS: usize = 3;
/// Programs that relay connections, and that Linux hides from their own user because they have
/// changed user or hold a capability.
const RELAYS: [&str; 11] = [
    "sshd",
    "dropbear",
    "tailscale",
    "caddy",
    "nginx",
    "haproxy",
    "traefik",
    "cloudflared",
    "pasta",
    "slirp4netns",
    "rootless",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Process {
    /// The user's own, a system service, or one on another machine.
    Ordinary,
    OfAnotherUser,
    OfDsh,
    /// It has closed or hidden its socket, and so may be dsh's.
    Unknown,
}

pub struct Peers {
    finder: Finder,
    lookups: Semaphore,
}

impl Peers {
    /// Fails where the system does not tell who holds a socket.
    pub fn new() -> io::Result<Arc<Self>> {
        let finder = Finder::default();
        finder.works()?;
        Ok(Arc::new(Self {
            finder,
            lookups: Semaphore::new(LOOKUPS_AT_ONCE),
        }))
    }

    pub async fn identify(self: &Arc<Self>, ends: Ends) -> Process {
        let _permit = self.lookups.acquire().await;
        let peers = self.clone();
        match tokio::task::spawn_blocking(move || peers.look_up(ends)).await {
            Ok(Ok(process)) => process,
            _ => Process::Unknown,
        }
    }

    fn look_up(&self, ends: Ends) -> io::Result<Process> {
        if is_of_another_machine(ends) {
            return Ok(Process::Ordinary);
        }
        Ok(match self.finder.holder(ends)? {
            Holder::Process { pid, user } => match descends_from_a_keeper(pid)? {
                Some(true) => Process::OfDsh,
                None if user == User::Ours => Process::Unknown,
                _ if user == User::Other => Process::OfAnotherUser,
                _ => Process::Ordinary,
            },
            Holder::Hidden(User::Other) => Process::OfAnotherUser,
            Holder::Hidden(User::Ours) if !self.has_hidden_relay()? => Process::Unknown,
            Holder::Hidden(_) | Holder::Elsewhere => Process::Ordinary,
            Holder::Gone => Process::Unknown,
        })
    }

    fn has_hidden_relay(&self) -> io::Result<bool> {
        let mut has_relay = false;
        for (pid, name) in self.finder.opaque_processes()? {
            match descends_from_a_keeper(pid)? {
                // The socket may as well be this one's.
                Some(true) => return Ok(false),
                Some(false) => has_relay |= RELAYS.iter().any(|relay| name.starts_with(relay)),
                None => {}
            }
        }
        Ok(has_relay)
    }
}

/// Only an address of this machine can be bound.
fn is_of_another_machine(ends: Ends) -> bool {
    let mut address = ends.theirs;
    address.set_port(0);
    !address.ip().is_loopback()
        && UdpSocket::bind(address)
            .is_err_and(|error| error.kind() == io::ErrorKind::AddrNotAvailable)
}

/// `None` if the process has ended.
fn descends_from_a_keeper(pid: u32) -> io::Result<Option<bool>> {
    let us = Pid::from_u32(std::process::id());
    let mut system = System::new().map_err(io::Error::other)?;
    let mut parent_and_start = |pid| {
        let nothing_more = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, nothing_more);
        system
            .process(pid)
            .map(|process| (process.parent(), process.start_time()))
    };
    'walks: for _ in 0..WALKS {
        let Some(mut child) = parent_and_start(Pid::from_u32(pid)) else {
            return Ok(None);
        };
        let mut child_id = pid;
        for _ in 0..MAX_ANCESTORS {
            let (Some(parent), child_start) = child else {
                return Ok(Some(false));
            };
            match parent_and_start(parent) {
                None => continue 'walks,
                // Windows keeps a dead parent's id, which a later process may have.
                Some((_, start)) if cfg!(windows) && start > child_start => return Ok(Some(false)),
                Some(_) if parent == us => {
                    return Ok(Some(crate::platform::keepers().contains(&child_id)));
                }
                Some(next) => (child, child_id) = (next, parent.as_u32()),
            }
        }
        return Ok(None);
    }
    // The parent is for ever out of sight, so it is not one of ours.
    Ok(Some(false))
}
