//! Setting values that are checked as they are parsed, from a flag or from the file alike.

use std::{fmt, net::SocketAddr, str::FromStr, time::Duration};

use serde::{Deserialize, Deserializer, de};
use url::{Host, Url};

use crate::text::typed::deserialize_from_text;

deserialize_from_text!(Domain, Listen, HttpUrl, Origin, UpstreamUrl, WantedRelease);

/// One of an enum's words, in any letter case.
pub fn word<T: clap::ValueEnum + fmt::Display>(text: &str) -> Result<T, String> {
    let valid = || {
        T::value_variants()
            .iter()
            .map(T::to_string)
            .collect::<Vec<_>>()
            .join(", ")
    };
    T::from_str(text.trim(), true).map_err(|_| t!("choice-invalid", text, valid = valid()))
}

pub fn any_case<'de, D: Deserializer<'de>, T: clap::ValueEnum + fmt::Display>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    word(&String::deserialize(deserializer)?)
        .map(Some)
        .map_err(de::Error::custom)
}

#[derive(Clone, Copy, Debug)]
pub struct Listen(pub SocketAddr);

impl FromStr for Listen {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let address = text
            .to_lowercase()
            .replace("localhost:", "127.0.0.1:")
            .parse();
        address
            .map(Self)
            .map_err(|_| t!("listen-address-invalid", text))
    }
}

/// A URL may hold a secret, so errors do not repeat it and `Debug` shows only its origin.
#[derive(Clone, PartialEq)]
pub struct HttpUrl(pub Url);

impl FromStr for HttpUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let url = Url::parse(text)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Self).ok_or_else(|| t!("url-scheme-invalid"))
    }
}

impl fmt::Debug for HttpUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.origin().ascii_serialization())
    }
}

/// A scheme, host and port, spelled as a browser's `Origin` header spells them.
#[derive(Clone, Debug)]
pub struct Origin(Url);

impl Origin {
    pub fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }

    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default()
    }
}

impl FromStr for Origin {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let HttpUrl(url) = text.parse()?;
        if url.path() != "/" {
            return Err(t!("public-url-has-path", path = url.path()));
        }
        let plain = |host: &str| {
            host.chars()
                .all(|c| c.is_ascii_alphanumeric() || "-._[]:".contains(c))
        };
        let extras =
            url.query().is_some() || url.fragment().is_some() || !url.username().is_empty();
        if extras || !url.host_str().is_some_and(plain) {
            return Err(t!("public-url-not-an-origin"));
        }
        Ok(Self(url))
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.origin().ascii_serialization())
    }
}

/// A name in the DNS, in lower case and in ASCII.
#[derive(Clone, Debug)]
pub struct Domain(pub String);

impl FromStr for Domain {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match Host::parse(text) {
            Ok(Host::Domain(name)) if !name.contains('*') => Ok(Self(name)),
            _ => Err(t!("domain-invalid")),
        }
    }
}

/// Whether a host name, as in a URL, can only mean this machine.
pub fn is_loopback_name(name: &str) -> bool {
    // The usual name is known without parsing, since every request asks.
    if name == "127.0.0.1" {
        return true;
    }
    match Host::parse(name) {
        Ok(Host::Domain(domain)) => domain == "localhost",
        Ok(Host::Ipv4(address)) => address.is_loopback(),
        Ok(Host::Ipv6(address)) => address.is_loopback(),
        Err(_) => false,
    }
}

/// A release of dsh on npm.
#[derive(Clone, Debug, PartialEq)]
pub enum WantedRelease {
    Latest,
    Exact(semver::Version),
}

impl FromStr for WantedRelease {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lowercase = text.to_lowercase();
        if lowercase == "latest" {
            return Ok(Self::Latest);
        }
        let release = lowercase.trim_start_matches('v').parse().map(Self::Exact);
        release.map_err(|_| t!("dsh-version-invalid", text))
    }
}

impl fmt::Display for WantedRelease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Latest => f.write_str("latest"),
            Self::Exact(release) => release.fmt(f),
        }
    }
}

/// The URL that `dsh web` prints.
#[derive(Clone, Debug)]
pub struct UpstreamUrl(pub HttpUrl);

impl FromStr for UpstreamUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let url: HttpUrl = text.trim().trim_start_matches("dsh web:").trim().parse()?;
        if url.0.scheme() != "http" || url.0.path() != "/" {
            return Err(t!("upstream-url-invalid"));
        }
        Ok(Self(url))
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub struct Seconds(pub Duration);

impl TryFrom<f64> for Seconds {
    type Error = String;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        if !(0.1..=86_400.0).contains(&seconds) {
            return Err(t!("seconds-out-of-range"));
        }
        Ok(Self(Duration::from_secs_f64(seconds)))
    }
}
