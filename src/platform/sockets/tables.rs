//! Reads the system's table of sockets, on macOS and Windows.

use std::{io, net::SocketAddr};

use netstat2::{AddressFamilyFlags, ProtocolFlags, ProtocolSocketInfo, SocketInfo, TcpState};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::{Ends, Holder, User};

#[derive(Default)]
pub struct Finder {}

impl Finder {
    pub fn holder(&self, ends: Ends) -> io::Result<Holder> {
        let table = netstat2::get_sockets_info(AddressFamilyFlags::all(), ProtocolFlags::TCP);
        let table = table.map_err(io::Error::other)?;
        if let Some((theirs, _)) = socket_between(&table, ends.theirs, ends.ours) {
            // Windows books a socket that is closing to process 0.
            return match theirs.associated_pids.iter().find(|pid| **pid != 0) {
                Some(&pid) => holder_with(pid),
                None => Ok(Holder::Gone),
            };
        }
        // macOS lists only our own user's sockets.
        Ok(match socket_between(&table, ends.ours, ends.theirs) {
            Some((_, TcpState::Established)) if cfg!(windows) => Holder::Elsewhere,
            Some((_, TcpState::Established)) => Holder::Hidden(User::System),
            _ => Holder::Gone,
        })
    }

    /// Here no process of our user's hides its sockets from us.
    pub fn opaque_processes(&self) -> io::Result<Vec<(u32, String)>> {
        Ok(Vec::new())
    }
}

/// Each process that listens, with the port.
pub fn listeners() -> io::Result<Vec<(u32, u16)>> {
    let table = netstat2::get_sockets_info(AddressFamilyFlags::all(), ProtocolFlags::TCP);
    let mut listeners = Vec::new();
    for socket in table.map_err(io::Error::other)? {
        if let ProtocolSocketInfo::Tcp(tcp) = &socket.protocol_socket_info
            && tcp.state == TcpState::Listen
        {
            listeners.extend(
                socket
                    .associated_pids
                    .iter()
                    .map(|pid| (*pid, tcp.local_port)),
            );
        }
    }
    Ok(listeners)
}

fn socket_between(
    table: &[SocketInfo],
    own: SocketAddr,
    other: SocketAddr,
) -> Option<(&SocketInfo, TcpState)> {
    table.iter().find_map(|socket| {
        let ProtocolSocketInfo::Tcp(tcp) = &socket.protocol_socket_info else {
            return None;
        };
        let local = (tcp.local_addr.to_canonical(), tcp.local_port);
        let remote = (tcp.remote_addr.to_canonical(), tcp.remote_port);
        let is_it = local == (own.ip(), own.port()) && remote == (other.ip(), other.port());
        is_it.then_some((socket, tcp.state))
    })
}

fn holder_with(pid: u32) -> io::Result<Holder> {
    let mut system = System::new().map_err(io::Error::other)?;
    let both = [pid, std::process::id()].map(Pid::from_u32);
    let with_user = ProcessRefreshKind::nothing().with_user(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&both), true, with_user);
    let user = match both.map(|pid| system.process(pid)?.user_id()) {
        [Some(theirs), ours] if Some(theirs) == ours => User::Ours,
        [Some(theirs), _] => other_user(theirs),
        [None, _] => User::System,
    };
    Ok(Holder::Process { pid, user })
}

#[cfg(unix)]
fn other_user(uid: &sysinfo::Uid) -> User {
    User::with_id(**uid)
}

/// The accounts of people are a machine's, a domain's or Entra's.
#[cfg(windows)]
fn other_user(sid: &sysinfo::Uid) -> User {
    let is_person = ["S-1-5-21-", "S-1-12-1-"]
        .iter()
        .any(|kind| sid.to_string().starts_with(kind));
    if is_person { User::Other } else { User::System }
}
