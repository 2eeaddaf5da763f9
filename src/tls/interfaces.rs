//! This machine's network addresses, and which of them another device most likely reaches.

use std::net::{IpAddr, Ipv4Addr, UdpSocket};

/// Reserved for documentation (RFC 5737), so only the default route leads there.
const UNROUTED: (Ipv4Addr, u16) = (Ipv4Addr::new(203, 0, 113, 1), 9);

/// Parts of the names that Clash, sing-box and their kin give their tunnels.
const PROXY_NAMES: [&str; 8] = [
    "clash", "mihomo", "meta", "sing-", "singbox", "xray", "v2ray", "neko",
];
/// sing-box's address, which on macOS and Linux is on a tunnel of any name.
const SING_BOX: Ipv4Addr = Ipv4Addr::new(172, 19, 0, 1);
const VPN_PREFIXES: [&str; 8] = [
    "tun",
    "utun",
    "tap",
    "wg",
    "zt",
    "tailscale",
    "zerotier",
    "openvpn",
];
/// The host's end of a network of containers or virtual machines, on Linux, macOS and Windows.
const BRIDGE_PREFIXES: [&str; 15] = [
    "virbr",
    "docker",
    "br-",
    "veth",
    "lxcbr",
    "lxdbr",
    "incusbr",
    "podman",
    "cni",
    "vmnet",
    "vboxnet",
    "bridge1",
    "vnic",
    "vmware",
    "virtualbox",
];
/// Windows calls VirtualBox's adapter "Ethernet 2", or the like, so it is known by its address.
const VIRTUALBOX_HOST: Ipv4Addr = Ipv4Addr::new(192, 168, 56, 1);

#[derive(Clone, Debug)]
struct Interface {
    /// In lower case.
    name: String,
    address: IpAddr,
    is_up: bool,
    is_point_to_point: bool,
}

/// From the likeliest to be reached.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Network,
    Vpn,
    Bridge,
}

impl Interface {
    /// `None` for one that no other device reaches.
    fn kind(&self, has_default_route: bool) -> Option<Kind> {
        let begins = |prefixes: &[&str]| prefixes.iter().any(|it| self.name.starts_with(it));
        let is_tunnel = self.is_point_to_point || begins(&VPN_PREFIXES);
        let is_proxy = is_in_proxy_range(self.address)
            || PROXY_NAMES.iter().any(|name| self.name.contains(name))
            || (is_tunnel && self.address == SING_BOX);
        let is_bridge = begins(&BRIDGE_PREFIXES) || self.address == VIRTUALBOX_HOST;
        if !self.is_up || self.address.is_loopback() || is_proxy {
            None
        } else if is_tunnel {
            Some(Kind::Vpn)
        } else if is_bridge && !has_default_route {
            Some(Kind::Bridge)
        } else {
            // With the default route, a bridge has the real adapter in it, as Hyper-V's may.
            Some(Kind::Network)
        }
    }
}

/// 198.18.0.0/15.
fn is_in_proxy_range(address: IpAddr) -> bool {
    matches!(address, IpAddr::V4(v4) if matches!(v4.octets(), [198, 18 | 19, ..]))
}

fn interfaces() -> Vec<Interface> {
    let all = if_addrs::get_if_addrs().unwrap_or_default().into_iter();
    all.filter(|interface| !interface.is_link_local())
        .map(|interface| Interface {
            name: interface.name.to_lowercase(),
            address: interface.ip(),
            is_up: interface.is_oper_up(),
            is_point_to_point: interface.is_p2p(),
        })
        .collect()
}

pub fn addresses() -> Vec<IpAddr> {
    interfaces().iter().map(|it| it.address).collect()
}

/// The address that a phone most likely reaches a listener at.
pub fn main_address(listen: IpAddr) -> IpAddr {
    if !listen.is_unspecified() {
        return listen;
    }
    let mut served = interfaces();
    served.retain(|interface| interface.address.is_ipv4() || listen.is_ipv6());
    choose(&served, default_route_source()).unwrap_or(Ipv4Addr::LOCALHOST.into())
}

/// Connecting a UDP socket sends nothing. It only has the system look the route up.
fn default_route_source() -> Option<IpAddr> {
    let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0)).ok()?;
    socket.connect(UNROUTED).ok()?;
    Some(socket.local_addr().ok()?.ip())
}

fn choose(interfaces: &[Interface], default_route: Option<IpAddr>) -> Option<IpAddr> {
    let ranks = interfaces.iter().filter_map(|interface| {
        let address = interface.address;
        let has_default_route = Some(address) == default_route;
        let kind = interface.kind(has_default_route)?;
        // IPv6 addresses come and go, and a login is good at one address only.
        let lasts = kind != Kind::Bridge && address.is_ipv4();
        let rank = (!lasts, kind, !has_default_route, range_rank(address));
        Some((rank, address))
    });
    ranks.min().map(|(_, address)| address)
}

/// Home networks first.
fn range_rank(address: IpAddr) -> u8 {
    match address {
        IpAddr::V4(v4) if v4.octets()[..2] == [192, 168] => 0,
        IpAddr::V4(v4) if v4.octets()[0] == 10 => 1,
        IpAddr::V4(_) => 2,
        IpAddr::V6(_) => 3,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `name=address`, with `!` before one that is down and `~` before a point-to-point one.
    fn interface(written: &str) -> Interface {
        let (name, address) = written.split_once('=').unwrap();
        Interface {
            name: name.trim_start_matches(['!', '~']).to_lowercase(),
            address: address.parse().unwrap(),
            is_up: !name.starts_with('!'),
            is_point_to_point: name.starts_with('~'),
        }
    }

    const VIRTUAL: [&str; 10] = [
        "lo=127.0.0.1",
        "virbr0=192.168.122.1",
        "docker0=172.17.0.1",
        "br-3f9c0a51d27b=192.168.16.1",
        "bridge100=192.168.64.1",
        "vEthernet (WSL (Hyper-V firewall))=192.168.80.1",
        "VMware Network Adapter VMnet8=192.168.10.1",
        "以太网 2=192.168.56.1",
        "!eth1=192.168.0.2",
        "wlan0=fd00::5",
    ];
    const TUNNELS: [&str; 8] = [
        "Meta=198.18.0.1",
        "~utun4=198.19.0.1",
        "Mihomo=28.0.0.1",
        "~tun0=172.19.0.1",
        "singbox_tun=172.18.0.1",
        "~office=10.8.0.2",
        "Tailscale=100.64.0.7",
        "ztabcdef=192.168.191.2",
    ];

    #[test]
    fn the_real_network_is_named_beside_any_bridges_and_tunnels_whichever_has_the_default_route() {
        let others = Vec::from_iter(VIRTUAL.into_iter().chain(TUNNELS).map(interface));
        for real in ["wlp3s0=10.1.2.3", "en0=172.20.10.2", "WLAN=192.168.200.9"].map(interface) {
            let tunnels = TUNNELS.map(|tunnel| Some(interface(tunnel).address));
            for route in tunnels.into_iter().chain([None, Some(real.address)]) {
                for _ in 0..50 {
                    let mut present = others.clone();
                    present.retain(|_| fastrand::bool());
                    present.push(real.clone());
                    fastrand::shuffle(&mut present);
                    let chosen = choose(&present, route);
                    assert_eq!(chosen, Some(real.address), "{route:?} {present:?}");
                }
            }
        }
    }

    #[test]
    fn the_default_route_decides_between_networks_and_a_proxy_is_never_named() {
        for (present, route, expected) in [
            ("eth0=192.168.1.2,wlan0=10.0.0.2", "10.0.0.2", "10.0.0.2"),
            (
                "vEthernet (External)=10.0.0.2,eth1=192.168.1.2",
                "10.0.0.2",
                "10.0.0.2",
            ),
            (
                "~venet0=10.0.0.2,docker0=172.17.0.1",
                "10.0.0.2",
                "10.0.0.2",
            ),
            ("eth0=198.51.100.7,virbr0=192.168.122.1", "", "198.51.100.7"),
            ("eth0=fd00::5,docker0=172.17.0.1", "", "fd00::5"),
            ("Meta=198.18.0.1,lo=127.0.0.1", "198.18.0.1", ""),
        ] {
            let interfaces = Vec::from_iter(present.split(',').map(interface));
            let chosen = choose(&interfaces, route.parse().ok());
            assert_eq!(chosen, expected.parse().ok(), "{present}");
        }
    }
}
