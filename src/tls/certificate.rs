//! A certificate with its key, read from PEM files.

use std::{path::Path, sync::Arc};

use anyhow::{Context, ensure};
use rcgen::{CertificateParams, KeyPair};
use rustls::{
    crypto::aws_lc_rs::default_provider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::CertifiedKey,
};
use sha2::{Digest, Sha256};
use x509_parser::extensions::GeneralName;

use super::{as_host, machine, pin};
use crate::{model::Time, text};

#[derive(Debug)]
pub struct Certificate {
    pub(super) key: Arc<CertifiedKey>,
    /// As they stand in a URL.
    pub names: Vec<String>,
    pub fingerprint: String,
    /// What `connect` trusts, unless a public authority vouches for the certificate.
    pub pin: Option<String>,
    /// In DER, if the gateway's own authority signed it.
    pub own_authority: Option<Vec<u8>>,
    valid_from: Time,
    pub expires_at: Time,
}

impl Certificate {
    pub(super) fn read(chain_file: &Path, key_file: &Path) -> anyhow::Result<Self> {
        let chain: Vec<_> = CertificateDer::pem_slice_iter(text::read(chain_file)?.as_bytes())
            .flatten()
            .collect();
        ensure!(
            !chain.is_empty(),
            t!("certificate-pem-missing", chain_file = chain_file.display())
        );
        let key = PrivateKeyDer::from_pem_slice(text::read(key_file)?.as_bytes());
        let key = key
            .ok()
            .with_context(|| t!("private-key-pem-missing", key_file = key_file.display()))?;
        let key = CertifiedKey::from_der(chain, key, &default_provider()).with_context(|| {
            t!(
                "private-key-mismatch",
                key_file = key_file.display(),
                chain_file = chain_file.display()
            )
        })?;
        let certificate = Self::of(key.into())?;
        ensure!(
            !certificate.names.is_empty(),
            t!(
                "certificate-names-no-host",
                chain_file = chain_file.display()
            )
        );
        Ok(certificate)
    }

    pub(super) fn of(key: Arc<CertifiedKey>) -> anyhow::Result<Self> {
        let leaf = key.end_entity_cert()?;
        let (_, parsed) = x509_parser::parse_x509_certificate(leaf)?;
        let names = parsed.subject_alternative_name()?;
        let names = names
            .iter()
            .flat_map(|extension| &extension.value.general_names);
        let top = key.cert.last().filter(|top| pin::is_self_signed(top));
        Ok(Self {
            names: names.filter_map(host_name).collect(),
            fingerprint: fingerprint(leaf),
            pin: top.map(pin::of),
            own_authority: None,
            valid_from: Time(parsed.validity().not_before.timestamp() * 1000),
            expires_at: Time(parsed.validity().not_after.timestamp() * 1000),
            key,
        })
    }

    /// When a third of its life is left.
    pub(super) fn renewal_time(&self) -> Time {
        self.valid_from + (self.expires_at - self.valid_from) * 2 / 3
    }
}

/// SHA-256, as browsers show it.
pub fn fingerprint(der: &[u8]) -> String {
    let bytes: Vec<_> = Sha256::digest(der)
        .iter()
        .map(|byte| format!("{byte:02X}"))
        .collect();
    bytes.join(":")
}

pub(super) fn self_signed(params: &CertificateParams) -> anyhow::Result<Arc<CertifiedKey>> {
    let key = KeyPair::generate()?;
    let chain = vec![params.self_signed(&key)?.into()];
    let signer = default_provider()
        .key_provider
        .load_private_key(key.into())?;
    Ok(CertifiedKey::new(chain, signer).into())
}

fn host_name(name: &GeneralName) -> Option<String> {
    match name {
        GeneralName::DNSName(name) => Some(name.to_lowercase()),
        GeneralName::IPAddress(bytes) => machine::address_in(bytes).map(as_host),
        _ => None,
    }
}
