//! The certificate of the listener for other machines: the user's own or a generated one, kept
//! current.
//!
//! It may use `config`, `model`, `platform` and `text`. It knows nothing of requests.

mod generate;
pub mod pin;

use std::{
    net::{IpAddr, SocketAddr},
    path::PathBuf,
    sync::{Arc, PoisonError, RwLock},
};

use anyhow::{Context, ensure};
use rustls::{
    ServerConfig,
    crypto::aws_lc_rs::default_provider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use sha2::{Digest, Sha256};
use x509_parser::extensions::GeneralName;

use crate::{
    config::{DataDir, Settings, values::is_loopback_name},
    model::Time,
    text,
};

#[derive(Debug)]
pub struct Certificate {
    key: Arc<CertifiedKey>,
    /// As they stand in a URL.
    pub names: Vec<String>,
    /// SHA-256, as browsers show it.
    pub fingerprint: String,
    /// What `connect` trusts, unless a public authority vouches for the certificate.
    pub pin: Option<String>,
    pub expires_at: Time,
}

#[derive(Clone, Debug)]
pub enum Source {
    Files {
        chain: PathBuf,
        key: PathBuf,
    },
    /// One file with the key and the certificate.
    Generated(PathBuf),
}

impl Source {
    pub fn of(settings: &Settings, data: &DataDir) -> Self {
        match settings.tls_cert.clone().zip(settings.tls_key.clone()) {
            Some((chain, key)) => Self::Files { chain, key },
            None => Self::Generated(data.join("tls.pem")),
        }
    }

    pub fn read(&self) -> anyhow::Result<Certificate> {
        self.parse().with_context(|| match self {
            Self::Files { chain, .. } => format!("cannot use {}", chain.display()),
            Self::Generated(file) => format!(
                "{} is damaged. Delete it, and the next start makes a new certificate, which \
                 each device must accept again",
                file.display()
            ),
        })
    }

    fn parse(&self) -> anyhow::Result<Certificate> {
        let (chain_file, key_file) = match self {
            Self::Files { chain, key } => (chain, key),
            Self::Generated(both) => (both, both),
        };
        let chain: Vec<_> = CertificateDer::pem_slice_iter(text::read(chain_file)?.as_bytes())
            .flatten()
            .collect();
        let leaf = chain
            .first()
            .with_context(|| format!("{} has no PEM certificate", chain_file.display()))?
            .clone();
        let pin = chain
            .last()
            .filter(|top| pin::is_self_signed(top))
            .map(|top| pin::of(top));
        let key = PrivateKeyDer::from_pem_slice(text::read(key_file)?.as_bytes());
        let key = key.ok().with_context(|| {
            format!("{} has no unencrypted PEM private key", key_file.display())
        })?;
        let key = CertifiedKey::from_der(chain, key, &default_provider()).with_context(|| {
            format!(
                "{} is not a usable key for {}",
                key_file.display(),
                chain_file.display()
            )
        })?;
        let (_, parsed) = x509_parser::parse_x509_certificate(&leaf)?;
        let names: Vec<_> = parsed
            .subject_alternative_name()?
            .iter()
            .flat_map(|extension| &extension.value.general_names)
            .filter_map(host_name)
            .collect();
        ensure!(
            !names.is_empty(),
            "{} names no host (it has no subjectAltName), so no browser accepts it",
            chain_file.display()
        );
        let fingerprint = Sha256::digest(&leaf)
            .iter()
            .map(|byte| format!("{byte:02X}"))
            .collect::<Vec<_>>()
            .join(":");
        Ok(Certificate {
            key: key.into(),
            names,
            fingerprint,
            pin,
            expires_at: Time(parsed.validity().not_after.timestamp() * 1000),
        })
    }

    /// A generated certificate is replaced only when it nears its end or lacks the address that
    /// devices are sent to.
    fn current(&self, listen: IpAddr) -> anyhow::Result<Certificate> {
        let Self::Generated(path) = self else {
            return self.read();
        };
        let mut former_names = Vec::new();
        if path.exists() {
            let kept = self.read()?;
            let wanted = as_host(generate::main_address(listen));
            let life_left_ms = kept.expires_at.0 - Time::now().0;
            if kept.names.contains(&wanted) && life_left_ms > generate::RENEW_MS {
                return Ok(kept);
            }
            former_names = kept.names;
        }
        generate::write(path, listen, former_names)?;
        self.read()
    }
}

fn host_name(name: &GeneralName) -> Option<String> {
    match name {
        GeneralName::DNSName(name) => Some(name.to_lowercase()),
        GeneralName::IPAddress(bytes) => {
            let v4 = <[u8; 4]>::try_from(*bytes).map(IpAddr::from);
            let v6 = <[u8; 16]>::try_from(*bytes).map(IpAddr::from);
            v4.or(v6).ok().map(as_host)
        }
        _ => None,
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
}

impl Tls {
    pub fn new(source: Source, listen: SocketAddr) -> anyhow::Result<Arc<Self>> {
        Ok(Arc::new(Self {
            certificate: RwLock::new(source.current(listen.ip())?.into()),
            source,
            listen,
        }))
    }

    pub fn certificate(&self) -> Arc<Certificate> {
        self.certificate
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    pub fn port(&self) -> u16 {
        self.listen.port()
    }

    /// Returns whether the certificate changed. After an error, as while its files are half
    /// written, the old one stays.
    pub fn refresh(&self) -> anyhow::Result<bool> {
        let fresh = self.source.current(self.listen.ip())?;
        let changed = fresh.key.cert != self.certificate().key.cert;
        *self
            .certificate
            .write()
            .unwrap_or_else(PoisonError::into_inner) = fresh.into();
        Ok(changed)
    }

    /// Where another device should go: a name of the user's certificate, or this machine's address.
    pub fn url(&self) -> String {
        let named = match self.source {
            Source::Files { .. } => self.best_name(),
            Source::Generated(_) => None,
        };
        let host = named.unwrap_or_else(|| as_host(generate::main_address(self.listen.ip())));
        format!("https://{host}:{}", self.port())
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
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Ok(Arc::new(config).into())
    }
}

impl ResolvesServerCert for Tls {
    fn resolve(&self, _: ClientHello) -> Option<Arc<CertifiedKey>> {
        Some(self.certificate().key.clone())
    }
}
