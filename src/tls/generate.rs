//! A self-signed certificate for this machine's names and addresses.

use std::{
    collections::BTreeSet,
    net::{IpAddr, Ipv4Addr},
    path::Path,
    time::{Duration, SystemTime},
};

use rcgen::{CertificateParams, DnType, ExtendedKeyUsagePurpose, KeyPair};

use crate::platform;

const DAY: Duration = Duration::from_secs(86_400);
/// iOS refuses a server certificate that lasts over 825 days.
const LIFE_DAYS: u32 = 820;
pub const RENEW_MS: i64 = 14 * 86_400_000;
/// Earlier addresses are kept, so that a laptop that moves between two networks settles on one
/// certificate.
const MAX_KEPT_NAMES: usize = 64;

fn addresses() -> Vec<IpAddr> {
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

/// Makes a key and a certificate, and writes both to `path`.
pub fn write(path: &Path, listen: IpAddr, former_names: Vec<String>) -> anyhow::Result<()> {
    let mut names: BTreeSet<_> = addresses()
        .into_iter()
        .chain([main_address(listen)])
        .map(|address| address.to_string())
        .collect();
    names.extend(
        former_names
            .iter()
            .take(MAX_KEPT_NAMES)
            .map(|name| name.trim_matches(['[', ']']).to_owned()),
    );
    names.insert("localhost".to_owned());
    // A Chinese computer name cannot go in a certificate.
    let is_plain = |host: &String| {
        !host.is_empty()
            && host
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-.".contains(c))
    };
    if let Some(host) = sysinfo::System::host_name().ok().filter(is_plain) {
        let host = host.to_lowercase();
        names.insert(format!("{}.local", host.trim_end_matches(".local")));
        names.insert(host);
    }
    let mut params = CertificateParams::new(Vec::from_iter(names))?;
    params
        .distinguished_name
        .push(DnType::CommonName, "dsh-gateway");
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    // A day early, for a device whose clock is behind.
    params.not_before = (SystemTime::now() - DAY).into();
    params.not_after = (SystemTime::now() + DAY * LIFE_DAYS).into();
    let key = KeyPair::generate()?;
    let certificate = params.self_signed(&key)?;
    platform::write_private(path, key.serialize_pem() + &certificate.pem())?;
    Ok(())
}
