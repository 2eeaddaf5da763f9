//! The certificate of the listener for other machines, kept current: the user's own, a public
//! authority's, or one from an authority of our own.
//!
//! It may use `config`, `model`, `platform`, `status` and `text`. It knows nothing of requests.

pub mod acme;
mod authority;
mod certificate;
mod interfaces;
mod machine;
pub mod pin;

use std::{
    collections::BTreeSet,
    net::{IpAddr, SocketAddr},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Context;
use parking_lot::RwLock;
use rustls::{
    ServerConfig,
    crypto::aws_lc_rs::default_provider,
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};

pub use self::certificate::{Certificate, fingerprint};
use self::{acme::Acme, authority::Authority};
use crate::{
    config::{DataDir, Settings, values::is_loopback_name},
    model::Time,
    platform,
};

/// Earlier addresses are kept, so that a laptop that moves between two networks settles on one
/// certificate.
const MAX_KEPT_NAMES: usize = 64;

#[derive(Clone, Debug)]
pub enum Source {
    Files {
        chain: PathBuf,
        key: PathBuf,
    },
    Acme(Acme),
    /// Each file has a key and its certificates.
    Generated {
        file: PathBuf,
        authority: PathBuf,
    },
}

impl Source {
    pub fn of(settings: &Settings, data: &DataDir) -> Self {
        if let Some((chain, key)) = settings.tls_cert.clone().zip(settings.tls_key.clone()) {
            return Self::Files { chain, key };
        }
        let generated = Self::Generated {
            file: data.join("tls.pem"),
            authority: data.join("tls-authority.pem"),
        };
        Acme::of(settings, data).map_or(generated, Self::Acme)
    }

    pub fn read(&self) -> anyhow::Result<Certificate> {
        match self {
            Self::Files { chain, key } => Certificate::read(chain, key)
                .with_context(|| t!("certificate-unusable", chain = chain.display())),
            Self::Acme(Acme { file, .. }) | Self::Generated { file, .. } => {
                Certificate::read(file, file)
                    .with_context(|| t!("generated-certificate-damaged", file = file.display()))
            }
        }
    }

    /// `None` while a public authority has issued none.
    fn current(&self, listen: IpAddr) -> anyhow::Result<Option<Certificate>> {
        match self {
            Self::Acme(acme) if !acme.file.exists() => Ok(None),
            Self::Generated { file, authority } => self
                .generated(file, authority, interfaces::main_address(listen))
                .map(Some),
            _ => self.read().map(Some),
        }
    }

    /// It is replaced only when it is old, or lacks the address that devices are sent to. The
    /// authority stays, so devices notice nothing.
    fn generated(
        &self,
        file: &Path,
        authority: &Path,
        address: IpAddr,
    ) -> anyhow::Result<Certificate> {
        let authority = Authority::for_address(authority, address)?;
        let is_fit = |kept: &Certificate| {
            kept.key.cert.get(1..) == Some(&authority.chain)
                && (kept.names.contains(&as_host(address))
                    || !authority.permits(&address.to_string()))
                && Time::now() < kept.renewal_time()
        };
        let mut certificate = match file.exists().then(|| self.read()).transpose()? {
            Some(kept) if is_fit(&kept) => kept,
            unfit => {
                let former = unfit
                    .iter()
                    .flat_map(|unfit| &unfit.names)
                    .take(MAX_KEPT_NAMES);
                let mut names: BTreeSet<_> = former
                    .map(|name| name.trim_matches(['[', ']']).to_owned())
                    .collect();
                names.extend(machine::names());
                names.extend(
                    interfaces::addresses()
                        .iter()
                        .chain([&address])
                        .map(IpAddr::to_string),
                );
                platform::write_private(file, authority.issue(names)?)?;
                self.read()?
            }
        };
        certificate.own_authority = authority.chain.last().map(|root| root.to_vec());
        Ok(certificate)
    }

    /// Served until the first public one arrives. Nothing is to be paired with it.
    fn placeholder(&self) -> anyhow::Result<Certificate> {
        let Self::Acme(acme) = self else {
            return self.read();
        };
        let params = rcgen::CertificateParams::new([acme.domain.clone()])?;
        let mut placeholder = Certificate::of(certificate::self_signed(&params)?)?;
        placeholder.pin = None;
        Ok(placeholder)
    }
}

fn as_host(address: IpAddr) -> String {
    if address.is_ipv6() {
        format!("[{address}]")
    } else {
        address.to_string()
    }
}

#[derive(Debug)]
pub struct Tls {
    source: Source,
    listen: SocketAddr,
    certificate: RwLock<Arc<Certificate>>,
    /// What a public authority is shown while it checks the domain.
    challenge: RwLock<Option<Arc<CertifiedKey>>>,
}

impl Tls {
    pub fn new(source: Source, listen: SocketAddr) -> anyhow::Result<Arc<Self>> {
        let certificate = match source.current(listen.ip())? {
            Some(certificate) => certificate,
            None => source.placeholder()?,
        };
        Ok(Arc::new(Self {
            certificate: RwLock::new(certificate.into()),
            challenge: RwLock::default(),
            source,
            listen,
        }))
    }

    pub fn certificate(&self) -> Arc<Certificate> {
        self.certificate.read().clone()
    }

    fn set_challenge(&self, challenge: Option<Arc<CertifiedKey>>) {
        *self.challenge.write() = challenge;
    }

    pub fn port(&self) -> u16 {
        self.listen.port()
    }

    /// Returns whether the certificate changed. After an error, as while its files are half
    /// written, the old one stays.
    pub fn refresh(&self) -> anyhow::Result<bool> {
        let Some(fresh) = self.source.current(self.listen.ip())? else {
            return Ok(false);
        };
        let changed = fresh.key.cert != self.certificate().key.cert;
        *self.certificate.write() = fresh.into();
        Ok(changed)
    }

    /// Where another device should go: a name of the user's certificate, or this machine's address.
    pub fn url(&self) -> String {
        let address = as_host(interfaces::main_address(self.listen.ip()));
        let names = &self.certificate().names;
        let named = match self.source {
            Source::Generated { .. } if names.contains(&address) => None,
            Source::Generated { .. } => names.iter().find(|name| name.ends_with(".local")).cloned(),
            _ => self.best_name(),
        };
        let host = named.unwrap_or(address);
        match self.port() {
            443 => format!("https://{host}"),
            port => format!("https://{host}:{port}"),
        }
    }

    /// The certificate's first name that is no wildcard, and not loopback if there is a choice.
    fn best_name(&self) -> Option<String> {
        let certificate = self.certificate();
        let exact = || {
            certificate
                .names
                .iter()
                .filter(|name| !name.starts_with('*'))
        };
        let remote = exact().find(|name| !is_loopback_name(name));
        remote.or_else(|| exact().next()).cloned()
    }

    pub fn acceptor(self: &Arc<Self>) -> anyhow::Result<tokio_rustls::TlsAcceptor> {
        let versions = ServerConfig::builder_with_provider(default_provider().into())
            .with_safe_default_protocol_versions()?;
        let mut config = versions
            .with_no_client_auth()
            .with_cert_resolver(self.clone());
        config.alpn_protocols = vec![
            b"h2".to_vec(),
            b"http/1.1".to_vec(),
            acme::CHALLENGE_PROTOCOL.to_vec(),
        ];
        Ok(Arc::new(config).into())
    }
}

impl ResolvesServerCert for Tls {
    fn resolve(&self, hello: ClientHello) -> Option<Arc<CertifiedKey>> {
        if hello
            .alpn()
            .into_iter()
            .flatten()
            .any(|protocol| protocol == acme::CHALLENGE_PROTOCOL)
        {
            return self.challenge.read().clone();
        }
        Some(self.certificate().key.clone())
    }
}
