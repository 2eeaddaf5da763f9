//! This machine's names and addresses.

use std::net::{IpAddr, Ipv4Addr};

pub fn addresses() -> Vec<IpAddr> {
    let interfaces = if_addrs::get_if_addrs().unwrap_or_default().into_iter();
    interfaces
        .filter(|interface| !interface.is_link_local())
        .map(|interface| interface.ip())
        .collect()
}

/// The address that a phone most likely reaches: a home network's before a VPN's or a container
/// bridge's.
pub fn main_address(listen: IpAddr) -> IpAddr {
    let rank = |address: &IpAddr| match address {
        _ if address.is_loopback() => 5,
        IpAddr::V4(v4) if v4.octets()[..2] == [192, 168] => 0,
        IpAddr::V4(v4) if v4.octets()[0] == 10 => 1,
        // Clash and other proxies use 198.18/15 for their tunnels.
        IpAddr::V4(v4) if v4.octets()[0] != 198 => 2,
        IpAddr::V4(_) => 3,
        IpAddr::V6(_) => 4,
    };
    if !listen.is_unspecified() {
        return listen;
    }
    let reachable = addresses()
        .into_iter()
        .filter(|address| address.is_ipv4() || listen.is_ipv6());
    reachable
        .min_by_key(rank)
        .unwrap_or(Ipv4Addr::LOCALHOST.into())
}

/// The bare host name is left out: an authority for a machine called `dev` would be one for every
/// site under `.dev`.
pub fn names() -> Vec<String> {
    let mut names = vec!["localhost".to_owned()];
    let host = sysinfo::System::host_name()
        .unwrap_or_default()
        .to_lowercase();
    // A Chinese computer name cannot go in a certificate.
    let is_plain = |label: &str| {
        !label.is_empty()
            && label
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    if host.split('.').all(is_plain) {
        names.extend(host.split('.').next().map(|label| format!("{label}.local")));
        names.extend(host.contains('.').then_some(host));
        names.dedup();
    }
    names
}

/// From its four or sixteen bytes.
pub fn address_in(bytes: &[u8]) -> Option<IpAddr> {
    let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
    let v6 = <[u8; 16]>::try_from(bytes).map(IpAddr::from);
    v4.or(v6).ok()
}
