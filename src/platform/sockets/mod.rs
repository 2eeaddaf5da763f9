//! Finds the process at the other end of a TCP connection, and those that listen on a port.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "tables.rs")]
mod os;

use std::{
    io,
    net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream},
};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

pub use self::os::Finder;

/// A connection that we accepted.
#[derive(Clone, Copy)]
pub struct Ends {
    pub ours: SocketAddr,
    pub theirs: SocketAddr,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Holder {
    Process {
        pid: u32,
        user: User,
    },
    /// The socket is open, in a process that the system does not show to us.
    Hidden(User),
    /// The peer is in another network stack, as Windows is to WSL.
    Elsewhere,
    /// The peer has closed its socket, so nobody can say whose it was.
    Gone,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum User {
    Ours,
    /// Root, or the account of a service such as a front proxy.
    System,
    /// Another person's account.
    Other,
}

#[cfg(unix)]
impl User {
    fn with_id(uid: u32) -> Self {
        const FIRST_ORDINARY: u32 = if cfg!(target_os = "macos") { 501 } else { 1000 };
        /// systemd's dynamic users, and `nobody`.
        const SERVICES: std::ops::RangeInclusive<u32> = 61_184..=65_535;
        if uid == rustix::process::geteuid().as_raw() {
            Self::Ours
        } else if uid < FIRST_ORDINARY || SERVICES.contains(&uid) {
            Self::System
        } else {
            Self::Other
        }
    }
}

impl Finder {
    /// Tries it on a connection of our own.
    pub fn works(&self) -> io::Result<()> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let client = TcpStream::connect(listener.local_addr()?)?;
        let _accepted = listener.accept()?;
        match self.holder(Ends::new(listener.local_addr()?, client.local_addr()?))? {
            Holder::Process { pid, .. } if pid == std::process::id() => Ok(()),
            _ => Err(io::Error::other(t!("socket-lookup-blind"))),
        }
    }
}

impl Ends {
    /// A dual-stack listener shows IPv4 addresses inside IPv6 ones.
    pub fn new(mut ours: SocketAddr, mut theirs: SocketAddr) -> Self {
        ours.set_ip(ours.ip().to_canonical());
        theirs.set_ip(theirs.ip().to_canonical());
        Self { ours, theirs }
    }
}

/// The ports of the listening processes that were started with all of these variables, each with
/// their values. It blocks.
pub fn listeners_with<const N: usize>(names: [&str; N]) -> io::Result<Vec<([String; N], u16)>> {
    let listeners = os::listeners()?;
    let mut pids = Vec::from_iter(listeners.iter().map(|(pid, _)| Pid::from_u32(*pid)));
    pids.sort();
    pids.dedup();
    let mut system = System::new().map_err(io::Error::other)?;
    let wanted = ProcessRefreshKind::nothing()
        .without_tasks()
        .with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&pids), true, wanted);
    let values_in = |pid: u32| {
        let variables = system.process(Pid::from_u32(pid))?.environ();
        let value_of = |name: &&str| {
            let mut entries = variables
                .iter()
                .filter_map(|it| it.to_str()?.split_once('='));
            entries
                .find(|(key, _)| key == name)
                .map(|(_, value)| value.to_owned())
        };
        let values: Vec<_> = names.iter().filter_map(value_of).collect();
        values.try_into().ok()
    };
    Ok(listeners
        .into_iter()
        .filter_map(|(pid, port)| Some((values_in(pid)?, port)))
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listener_is_found_by_its_variables() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let ours = (
            [std::env::var("PATH").unwrap()],
            listener.local_addr().unwrap().port(),
        );
        assert!(listeners_with(["PATH"]).unwrap().contains(&ours));
        assert_eq!(listeners_with(["PATH", "NO_PROCESS_HAS_THIS"]).unwrap(), []);
    }

    #[test]
    fn a_peer_is_found_while_it_holds_its_socket_and_is_gone_afterwards() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (accepted, theirs) = listener.accept().unwrap();
        let ends = Ends::new(accepted.local_addr().unwrap(), theirs);
        let finder = Finder::default();
        let us = Holder::Process {
            pid: std::process::id(),
            user: User::Ours,
        };
        assert_eq!(finder.holder(ends).unwrap(), us);
        client.shutdown(std::net::Shutdown::Write).unwrap();
        assert_eq!(finder.holder(ends).unwrap(), us);
        drop(client);
        assert_eq!(finder.holder(ends).unwrap(), Holder::Gone);
    }
}
