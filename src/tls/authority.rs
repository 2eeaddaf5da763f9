//! The gateway's own certificate authority. A device that trusts it trusts no more than its name
//! constraints allow: this machine's names, and addresses that the internet does not route.

use std::{
    net::IpAddr,
    path::Path,
    time::{Duration, SystemTime},
};

use anyhow::Context;
use ipnet::IpNet;
use rcgen::{
    BasicConstraints, CertificateParams, CidrSubnet, DnType, ExtendedKeyUsagePurpose,
    GeneralSubtree, IsCa, Issuer, KeyPair, KeyUsagePurpose, NameConstraints,
};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use x509_parser::extensions::GeneralName;

use super::machine;
use crate::{
    model::{Time, secret},
    platform, text,
};

const DAY: Duration = Duration::from_secs(86_400);
const AUTHORITY_DAYS: u32 = 20 * 365;
/// iOS refuses a server certificate that lasts over 825 days.
const CERTIFICATE_DAYS: u32 = 820;
/// With the shared range that Tailscale uses.
const PRIVATE_RANGES: [&str; 7] = [
    "10.0.0.0/8",
    "172.16.0.0/12",
    "192.168.0.0/16",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "fc00::/7",
    "::1/128",
];

pub struct Authority {
    issuer: Issuer<'static, KeyPair>,
    pub certificate: CertificateDer<'static>,
    pem: String,
    names: Vec<String>,
    ranges: Vec<IpNet>,
    expires_at: Time,
}

impl Authority {
    /// The one in `file`, or a new one that also covers `address`. Devices trust it, so no change of
    /// network replaces it.
    pub fn for_address(file: &Path, address: IpAddr) -> anyhow::Result<Self> {
        let read = || {
            Self::parse(&text::read(file)?)
                .with_context(|| t!("authority-file-damaged", file = file.display()))
        };
        if file.exists() {
            let kept = read()?;
            if kept.expires_at > Time::now() + DAY * CERTIFICATE_DAYS {
                return Ok(kept);
            }
        }
        platform::write_private(file, generate(address)?)?;
        read()
    }

    fn parse(source: &str) -> anyhow::Result<Self> {
        let key = KeyPair::try_from(&PrivateKeyDer::from_pem_slice(source.as_bytes())?)?;
        let certificate = CertificateDer::from_pem_slice(source.as_bytes())?;
        let (_, parsed) = x509_parser::parse_x509_certificate(&certificate)?;
        let constraints = parsed
            .name_constraints()?
            .with_context(|| t!("authority-unconstrained"))?;
        let (mut names, mut ranges) = (Vec::new(), Vec::new());
        for subtree in constraints.value.permitted_subtrees.iter().flatten() {
            match subtree.base {
                GeneralName::DNSName(name) => names.push(name.to_owned()),
                GeneralName::IPAddress(bytes) => ranges.extend(range_in(bytes)),
                _ => {}
            }
        }
        let start = source.find("-----BEGIN CERTIFICATE").unwrap_or_default();
        Ok(Self {
            issuer: Issuer::from_ca_cert_der(&certificate, key)?,
            pem: source[start..].to_owned(),
            expires_at: Time(parsed.validity().not_after.timestamp() * 1000),
            names,
            ranges,
            certificate,
        })
    }

    /// One name outside the constraints would void a whole certificate.
    pub fn permits(&self, name: &str) -> bool {
        match name.parse::<IpAddr>() {
            Ok(address) => self.ranges.iter().any(|range| range.contains(&address)),
            Err(_) => self.names.iter().any(|permitted| permitted == name),
        }
    }

    /// A new key, a certificate for those of `names` that it may vouch for, and its own, in PEM.
    pub fn issue(&self, names: impl IntoIterator<Item = String>) -> anyhow::Result<String> {
        let names: Vec<_> = names
            .into_iter()
            .filter(|name| self.permits(name))
            .collect();
        let mut params = lasting(CertificateParams::new(names)?, CERTIFICATE_DAYS);
        // With a space, so that nothing takes it for a host's name.
        params
            .distinguished_name
            .push(DnType::CommonName, "dsh gateway");
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        let certificate = params.signed_by(&key, &self.issuer)?;
        Ok(key.serialize_pem() + &certificate.pem() + &self.pem)
    }
}

fn generate(address: IpAddr) -> anyhow::Result<String> {
    let mut ranges: Vec<IpNet> = PRIVATE_RANGES
        .iter()
        .flat_map(|range| range.parse())
        .collect();
    if !ranges.iter().any(|range| range.contains(&address)) {
        ranges.push(address.into());
    }
    let subnet = |range: IpNet| {
        GeneralSubtree::IpAddress(CidrSubnet::from_addr_prefix(
            range.addr(),
            range.prefix_len(),
        ))
    };
    let names = machine::names().into_iter().map(GeneralSubtree::DnsName);

    let mut params = lasting(CertificateParams::default(), AUTHORITY_DAYS);
    // Devices tell authorities apart by name.
    params
        .distinguished_name
        .push(DnType::CommonName, secret::new_id("dsh-gateway authority"));
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    params.name_constraints = Some(NameConstraints {
        permitted_subtrees: names.chain(ranges.into_iter().map(subnet)).collect(),
        excluded_subtrees: Vec::new(),
    });
    let key = KeyPair::generate()?;
    Ok(key.serialize_pem() + &params.self_signed(&key)?.pem())
}

/// For servers only: the authority can then sign neither programs nor mail.
fn lasting(mut params: CertificateParams, days: u32) -> CertificateParams {
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    // A day early, for a device whose clock is behind.
    params.not_before = (SystemTime::now() - DAY).into();
    params.not_after = (SystemTime::now() + DAY * days).into();
    params
}

/// An address and then its mask (RFC 5280 §4.2.1.10).
fn range_in(bytes: &[u8]) -> Option<IpNet> {
    let (address, mask) = bytes.split_at(bytes.len() / 2);
    IpNet::with_netmask(machine::address_in(address)?, machine::address_in(mask)?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_kept_from_one_network_to_the_next_and_vouches_for_nothing_public() {
        let folder = tempfile::tempdir().unwrap();
        let at = |address: &str| {
            Authority::for_address(
                &folder.path().join("authority.pem"),
                address.parse().unwrap(),
            )
            .unwrap()
        };
        let home = at("192.168.1.5");
        assert_eq!(home.certificate, at("10.1.2.3").certificate);
        assert!(
            home.permits("localhost") && home.permits("100.101.1.1") && home.permits("fd00::1")
        );
        assert!(!home.permits("example.com") && !home.permits("203.0.113.7"));

        assert_eq!(home.certificate, at("203.0.113.7").certificate);

        std::fs::remove_file(folder.path().join("authority.pem")).unwrap();
        let server = at("203.0.113.7");
        assert!(server.permits("203.0.113.7") && !server.permits("203.0.113.8"));
    }
}
