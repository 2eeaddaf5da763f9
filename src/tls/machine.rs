//! This machine's names, and addresses as a certificate holds them.

use std::net::IpAddr;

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
