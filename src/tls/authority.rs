//! The gateway's own certificate authority. A device that trusts it trusts no more than its name
//! constraints allow: this machine's names, and addresses that the internet does not route.
//!
//! Android ignores the constraints of a root. So the root's key signs one constrained intermediate
//! and is never stored, and the intermediate signs the rest.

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
    /// From the issuer's own certificate to the root that devices are offered.
    pub chain: Vec<CertificateDer<'static>>,
    /// The same certificates.
    pem: String,
    common_name: String,
    scope: Scope,
    expires_at: Time,
}

/// What an authority may vouch for.
#[derive(Default)]
struct Scope {
    names: Vec<String>,
    ranges: Vec<IpNet>,
}

impl Authority {
    /// The one in `file`, or a new one that also covers `address`. Devices trust it, so no change of
    /// network replaces it.
    pub fn for_address(file: &Path, address: IpAddr) -> anyhow::Result<Self> {
        let read = || {
            Self::parse(&text::read(file)?)
                .with_context(|| t!("authority-file-damaged", file = file.display()))
        };
        let kept = file.exists().then(read).transpose()?;
        match kept.filter(|kept| kept.expires_at > Time::now() + DAY * CERTIFICATE_DAYS) {
            Some(kept) if !kept.is_root() => return Ok(kept),
            Some(root) => {
                platform::write_private(file, generate(&root.scope, Some(&root))?)?;
                tracing::warn!("{}", t!("authority-replaced"));
            }
            None => platform::write_private(file, generate(&Scope::around(address), None)?)?,
        }
        read()
    }

    fn parse(source: &str) -> anyhow::Result<Self> {
        let key = KeyPair::try_from(&PrivateKeyDer::from_pem_slice(source.as_bytes())?)?;
        let certificate = CertificateDer::from_pem_slice(source.as_bytes())?;
        let (_, parsed) = x509_parser::parse_x509_certificate(&certificate)?;
        let constraints = parsed
            .name_constraints()?
            .with_context(|| t!("authority-unconstrained"))?;
        let mut scope = Scope::default();
        for subtree in constraints.value.permitted_subtrees.iter().flatten() {
            match subtree.base {
                GeneralName::DNSName(name) => scope.names.push(name.to_owned()),
                GeneralName::IPAddress(bytes) => scope.ranges.extend(range_in(bytes)),
                _ => {}
            }
        }
        let common_names = parsed.subject().iter_common_name();
        let start = source.find("-----BEGIN CERTIFICATE").unwrap_or_default();
        Ok(Self {
            issuer: Issuer::from_ca_cert_der(&certificate, key)?,
            chain: CertificateDer::pem_slice_iter(source.as_bytes()).collect::<Result<_, _>>()?,
            pem: source[start..].to_owned(),
            common_name: common_names.flat_map(|name| name.as_str()).collect(),
            expires_at: Time(parsed.validity().not_after.timestamp() * 1000),
            scope,
        })
    }

    /// Whether the key is a root's, as earlier releases stored it.
    fn is_root(&self) -> bool {
        self.chain.len() == 1
    }

    /// One name outside the constraints would void a whole certificate.
    pub fn permits(&self, name: &str) -> bool {
        match name.parse::<IpAddr>() {
            Ok(address) => self.scope.covers(address),
            Err(_) => self.scope.names.iter().any(|permitted| permitted == name),
        }
    }

    /// A new key, a certificate for those of `names` that it may vouch for, and the chain, in PEM.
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

impl Scope {
    fn around(address: IpAddr) -> Self {
        let ranges = PRIVATE_RANGES.iter().flat_map(|range| range.parse());
        let mut scope = Self {
            names: machine::names(),
            ranges: ranges.collect(),
        };
        if !scope.covers(address) {
            scope.ranges.push(address.into());
        }
        scope
    }

    fn covers(&self, address: IpAddr) -> bool {
        self.ranges.iter().any(|range| range.contains(&address))
    }

    /// For an authority that may have `depth` others under it.
    fn params(&self, common_name: &str, depth: u8) -> CertificateParams {
        let subnet = |range: &IpNet| {
            GeneralSubtree::IpAddress(CidrSubnet::from_addr_prefix(
                range.addr(),
                range.prefix_len(),
            ))
        };
        let names = self.names.iter().cloned().map(GeneralSubtree::DnsName);
        let mut params = lasting(CertificateParams::default(), AUTHORITY_DAYS);
        params
            .distinguished_name
            .push(DnType::CommonName, common_name);
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(depth));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        params.use_authority_key_identifier_extension = true;
        params.name_constraints = Some(NameConstraints {
            permitted_subtrees: names.chain(self.ranges.iter().map(subnet)).collect(),
            excluded_subtrees: Vec::new(),
        });
        params
    }
}

/// The intermediate's key and its chain, in PEM.
///
/// A `former` root signs the intermediate too, for the devices that trust it. That root allows no
/// authority under it but one of its own name (RFC 5280 §4.2.1.9), so the intermediate takes that.
fn generate(scope: &Scope, former: Option<&Authority>) -> anyhow::Result<String> {
    // Devices tell authorities apart by name.
    let root_params = scope.params(&secret::new_id("dsh-gateway authority"), 1);
    let root_key = KeyPair::generate()?;
    let root = root_params.self_signed(&root_key)?;

    let name = match former {
        Some(former) => former.common_name.clone(),
        None => secret::new_id("dsh-gateway issuer"),
    };
    let (params, key) = (scope.params(&name, 0), KeyPair::generate()?);
    let intermediate = params.signed_by(&key, &Issuer::new(root_params, root_key))?;

    let mut pem = key.serialize_pem() + &intermediate.pem();
    if let Some(former) = former {
        pem += &params.signed_by(&key, &former.issuer)?.pem();
        pem += &former.pem;
    }
    Ok(pem + &root.pem())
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
    use rustls::{
        RootCertStore,
        client::{WebPkiServerVerifier, danger::ServerCertVerifier},
        crypto::aws_lc_rs::default_provider,
        pki_types::UnixTime,
    };

    use super::*;

    const HOME: &str = "192.168.1.5";

    /// Whether a device that trusts `root` takes what the stored key signs for `name`. Like
    /// Android, it ignores the root's own constraints.
    fn vouches(authority: &Authority, root: &CertificateDer<'static>, name: &str) -> bool {
        let params = lasting(CertificateParams::new([name.to_owned()]).unwrap(), 1);
        let leaf = params.signed_by(&KeyPair::generate().unwrap(), &authority.issuer);
        let mut roots = RootCertStore::empty();
        roots.add(root.clone()).unwrap();
        roots.roots[0].name_constraints = None;
        let verifier =
            WebPkiServerVerifier::builder_with_provider(roots.into(), default_provider().into());
        let (leaf, name) = (leaf.unwrap(), name.try_into().unwrap());
        let verifier = verifier.build().unwrap();
        verifier
            .verify_server_cert(leaf.der(), &authority.chain, &name, &[], UnixTime::now())
            .is_ok()
    }

    fn assert_vouches_only_for_home(authority: &Authority, root: &CertificateDer<'static>) {
        let names = [HOME, "localhost", "bank.test", "203.0.113.7"];
        let taken = names.map(|name| vouches(authority, root, name));
        assert_eq!(taken, [true, true, false, false]);
    }

    #[test]
    fn the_stored_key_is_constrained_even_where_a_root_is_not() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("authority.pem");
        let authority = Authority::for_address(&file, HOME.parse().unwrap()).unwrap();
        assert_vouches_only_for_home(&authority, authority.chain.last().unwrap());
    }

    #[test]
    fn a_stored_root_gives_up_its_key_and_devices_that_trust_it_go_on() {
        let folder = tempfile::tempdir().unwrap();
        let (file, home) = (folder.path().join("authority.pem"), HOME.parse().unwrap());
        let key = KeyPair::generate().unwrap();
        let params = Scope::around(home).params("dsh-gateway authority_1", 0);
        let former = params.self_signed(&key).unwrap();
        let stored = key.serialize_pem() + &former.pem();
        assert!(vouches(
            &Authority::parse(&stored).unwrap(),
            former.der(),
            "bank.test"
        ));
        std::fs::write(&file, stored).unwrap();

        let authority = Authority::for_address(&file, home).unwrap();
        assert_vouches_only_for_home(&authority, former.der());
        assert_vouches_only_for_home(&authority, authority.chain.last().unwrap());
        assert!(!text::read(&file).unwrap().contains(&key.serialize_pem()));
        let reopened = Authority::for_address(&file, home).unwrap();
        assert_eq!(reopened.chain, authority.chain);
    }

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
        assert_eq!(home.chain, at("10.1.2.3").chain);
        assert!(
            home.permits("localhost") && home.permits("100.101.1.1") && home.permits("fd00::1")
        );
        assert!(!home.permits("example.com") && !home.permits("203.0.113.7"));

        assert_eq!(home.chain, at("203.0.113.7").chain);

        std::fs::remove_file(folder.path().join("authority.pem")).unwrap();
        let server = at("203.0.113.7");
        assert!(server.permits("203.0.113.7") && !server.permits("203.0.113.8"));
    }
}
