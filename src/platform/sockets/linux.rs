//! Asks the kernel for the one socket, and then looks in `/proc` for who holds it.

use std::{
    collections::{HashMap, VecDeque},
    fs, io,
    net::SocketAddr,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use netlink_packet_core::{NLM_F_REQUEST, NetlinkMessage, NetlinkPayload};
use netlink_packet_sock_diag::{
    AF_INET, AF_INET6, IPPROTO_TCP, SockDiagMessage, TCP_ESTABLISHED, TCP_LISTEN,
    inet::{ExtensionFlags, InetRequest, InetResponseHeader, SocketId, StateFlags},
};
use netlink_sys::{Socket, protocols::NETLINK_SOCK_DIAG};
use parking_lot::Mutex;

use super::{Ends, Holder, User};

const RECENT_HOLDERS: usize = 8;
const ANY_COOKIE: [u8; 8] = [0xff; 8];

#[derive(Default)]
pub struct Finder {
    /// A browser opens many connections, so whoever held the last ones is looked at first.
    recent: Mutex<VecDeque<u32>>,
}

impl Finder {
    pub fn holder(&self, ends: Ends) -> io::Result<Holder> {
        let Some(socket) = socket_between(ends.theirs, ends.ours)? else {
            // A local peer that resets its socket takes our end with it.
            let ours = socket_between(ends.ours, ends.theirs)?;
            let is_open = ours.is_some_and(|ours| ours.state == TCP_ESTABLISHED);
            return Ok(if is_open {
                Holder::Elsewhere
            } else {
                Holder::Gone
            });
        };
        if socket.inode == 0 {
            return Ok(Holder::Gone);
        }
        let user = User::with_id(socket.uid);
        if let Some(pid) = self.process_with(socket.inode)? {
            return Ok(Holder::Process { pid, user });
        }
        let again = socket_between(ends.theirs, ends.ours)?;
        let is_open = again.is_some_and(|again| again.inode == socket.inode);
        Ok(if is_open {
            Holder::Hidden(user)
        } else {
            Holder::Gone
        })
    }

    fn process_with(&self, inode: u32) -> io::Result<Option<u32>> {
        let link = format!("socket:[{inode}]");
        let holds = |pid: &u32| descriptors_of(*pid).any(|it| it == Path::new(&link));
        let recent = || self.recent.lock();
        let mut likely = recent().clone();
        if let Some(pid) = likely.drain(..).find(holds) {
            return Ok(Some(pid));
        }
        // A command that was just started is among the last.
        let found = all_processes()?.into_iter().rev().find(holds);
        // A child that we are starting shares our own sockets for an instant.
        let found = found.map(|pid| Some(std::process::id()).filter(holds).unwrap_or(pid));
        if let Some(pid) = found {
            let mut recent = recent();
            recent.push_front(pid);
            recent.truncate(RECENT_HOLDERS);
        }
        Ok(found)
    }

    /// The ids and names of our user's processes whose sockets we may not see.
    pub fn opaque_processes(&self) -> io::Result<Vec<(u32, String)>> {
        let name_if_opaque = |pid| {
            let is_ours = User::with_id(real_user(pid)?) == User::Ours;
            // The kernel hands the folder of such a process to root.
            let owner = fs::metadata(format!("/proc/{pid}/fd")).ok()?.uid();
            let name = fs::read_to_string(format!("/proc/{pid}/comm")).ok()?;
            (is_ours && User::with_id(owner) != User::Ours).then_some((pid, name))
        };
        Ok(all_processes()?
            .into_iter()
            .filter_map(name_if_opaque)
            .collect())
    }
}

/// Each process that listens, with the port.
pub fn listeners() -> io::Result<Vec<(u32, u16)>> {
    // The second is missing where IPv6 is off.
    let tables = ["tcp", "tcp6"].map(|name| fs::read_to_string(format!("/proc/net/{name}")));
    let rows = tables.iter().flatten().flat_map(|table| table.lines());
    let ports: HashMap<_, _> = rows.filter_map(listener_in).collect();
    let mut listeners = Vec::new();
    for pid in all_processes()? {
        let held = descriptors_of(pid).filter_map(|link| ports.get(&link));
        listeners.extend(held.map(|port| (pid, *port)));
    }
    Ok(listeners)
}

/// What a descriptor of it links to, and its port. The columns are in proc_net(5).
fn listener_in(row: &str) -> Option<(PathBuf, u16)> {
    let columns: Vec<_> = row.split_whitespace().collect();
    let [_, address, _, "0A", _, _, _, _, _, inode, ..] = columns[..] else {
        return None;
    };
    let port = u16::from_str_radix(address.rsplit(':').next()?, 16).ok()?;
    Some((format!("socket:[{inode}]").into(), port))
}

fn real_user(pid: u32) -> Option<u32> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let ids = status.lines().find_map(|line| line.strip_prefix("Uid:"))?;
    ids.split_whitespace().next()?.parse().ok()
}

fn all_processes() -> io::Result<Vec<u32>> {
    let entries = fs::read_dir("/proc")?.flatten();
    Ok(entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect())
}

/// What each links to, the last first, since a new socket usually is.
fn descriptors_of(pid: u32) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(format!("/proc/{pid}/fd"))
        .into_iter()
        .flatten();
    let descriptors: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    descriptors
        .into_iter()
        .rev()
        .filter_map(|path| fs::read_link(path).ok())
}

/// An exact lookup, since a listing of all sockets can skip one while others open and close.
fn socket_between(own: SocketAddr, other: SocketAddr) -> io::Result<Option<InetResponseHeader>> {
    let interface_id = match own {
        SocketAddr::V4(_) => 0,
        SocketAddr::V6(address) => address.scope_id(),
    };
    let mut wanted = SocketId {
        source_address: own.ip(),
        source_port: own.port(),
        destination_address: other.ip(),
        destination_port: other.port(),
        interface_id,
        cookie: ANY_COOKIE,
    };
    if let Some(found) = ask_kernel(&wanted)? {
        return Ok(Some(found));
    }
    // A socket that is bound to a device is found only under that device.
    for interface in if_addrs::get_if_addrs()? {
        wanted.interface_id = interface.index.unwrap_or(0);
        if let Some(found) = ask_kernel(&wanted)? {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

fn ask_kernel(wanted: &SocketId) -> io::Result<Option<InetResponseHeader>> {
    let mut request = NetlinkMessage::from(SockDiagMessage::InetRequest(InetRequest {
        family: if wanted.source_address.is_ipv4() {
            AF_INET
        } else {
            AF_INET6
        },
        protocol: IPPROTO_TCP,
        extensions: ExtensionFlags::empty(),
        states: StateFlags::all(),
        socket_id: wanted.clone(),
    }));
    request.header.flags = NLM_F_REQUEST;
    request.finalize();
    let mut bytes = vec![0; request.buffer_len()];
    request.serialize(&mut bytes);

    let kernel = Socket::new(NETLINK_SOCK_DIAG)?;
    kernel.send(&bytes, 0)?;
    let (reply, _) = kernel.recv_from_full()?;
    match NetlinkMessage::deserialize(&reply)
        .map_err(io::Error::other)?
        .payload
    {
        // With no such connection, the kernel answers with whatever listens at that port.
        NetlinkPayload::InnerMessage(SockDiagMessage::InetResponse(found)) => {
            Ok(Some(found.header).filter(|socket| socket.state != TCP_LISTEN))
        }
        NetlinkPayload::Error(error) if error.to_io().kind() == io::ErrorKind::NotFound => Ok(None),
        NetlinkPayload::Error(error) => Err(error.to_io()),
        _ => Err(io::Error::other(t!("socket-lookup-reply-unexpected"))),
    }
}
