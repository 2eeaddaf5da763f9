//! Tells, once for each connection, whose process is at its other end.
//!
//! dsh and all that it starts run under a keeper of the gateway's.

use std::{io, net::UdpSocket, sync::Arc};

use tokio::sync::Semaphore;

use crate::platform::{
    keepers::{self, Standing},
    sockets::{Ends, Finder, Holder, User},
};

/// So that a flood of connections cannot take every blocking thread.
const LOOKUPS_AT_ONCE: usize = 4;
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
            Holder::Process { pid, user } => classify(keepers::standing_of(pid)?, user),
            Holder::Hidden(User::Other) => Process::OfAnotherUser,
            Holder::Hidden(User::Ours) if !self.has_hidden_relay()? => Process::Unknown,
            Holder::Hidden(_) | Holder::Elsewhere => Process::Ordinary,
            Holder::Gone => Process::Unknown,
        })
    }

    fn has_hidden_relay(&self) -> io::Result<bool> {
        let mut has_relay = false;
        for (pid, name) in self.finder.opaque_processes()? {
            match keepers::standing_of(pid)? {
                // The socket may as well be this one's.
                Standing::Kept => return Ok(false),
                Standing::Outside => {
                    has_relay |= RELAYS.iter().any(|relay| name.starts_with(relay))
                }
                Standing::Unknown => {}
            }
        }
        Ok(has_relay)
    }
}

fn classify(standing: Standing, user: User) -> Process {
    match (standing, user) {
        (Standing::Kept, _) => Process::OfDsh,
        // Its user proves nothing: a process whose account cannot be read passes for the system's.
        (Standing::Unknown, _) => Process::Unknown,
        (Standing::Outside, User::Other) => Process::OfAnotherUser,
        (Standing::Outside, User::Ours | User::System) => Process::Ordinary,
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_account_lets_through_a_process_that_is_or_may_be_dshs() {
        for user in [User::Ours, User::System, User::Other] {
            assert_eq!(classify(Standing::Kept, user), Process::OfDsh);
            assert_eq!(classify(Standing::Unknown, user), Process::Unknown);
        }
    }
}
