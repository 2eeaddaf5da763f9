//! Stands in for netstat2 while the macOS code is linted on Linux, since the real one is built
//! from Apple's headers. The same code is checked against the real one for Windows.

use std::{io, net::IpAddr};

pub struct AddressFamilyFlags;

impl AddressFamilyFlags {
    pub fn all() -> Self {
        Self
    }
}

pub enum ProtocolFlags {
    TCP,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TcpState {
    Listen,
    Established,
    Closed,
}

pub struct TcpSocketInfo {
    pub local_addr: IpAddr,
    pub local_port: u16,
    pub remote_addr: IpAddr,
    pub remote_port: u16,
    pub state: TcpState,
}

pub enum ProtocolSocketInfo {
    Tcp(TcpSocketInfo),
    Udp(()),
}

pub struct SocketInfo {
    pub protocol_socket_info: ProtocolSocketInfo,
    pub associated_pids: Vec<u32>,
}

pub fn get_sockets_info(_: AddressFamilyFlags, _: ProtocolFlags) -> io::Result<Vec<SocketInfo>> {
    Err(io::ErrorKind::Unsupported.into())
}
