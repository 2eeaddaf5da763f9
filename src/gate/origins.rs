//! The Host and Origin check, which stops DNS rebinding and other sites' pages. Forwarded headers
//! play no part.

use http::{header, request::Parts, uri::Authority};
use parking_lot::RwLock;

use super::Peer;
use crate::{
    config::values::{Origin, is_loopback_name},
    model::{ErrorCode, Problem},
    text,
};

/// How much of a refused origin is repeated in the refusal.
const MAX_QUOTED_CHARS: usize = 200;

/// Where a request that passed was addressed.
#[derive(Clone, Copy)]
pub struct Place {
    /// To a loopback name, from this machine.
    pub local: bool,
    /// As far as the browser is concerned.
    pub https: bool,
}

pub struct Origins {
    /// Each `--public-url`, and then the tunnel's: its host name, and the origin as a browser spells it.
    public: RwLock<Vec<(String, String)>>,
    /// How many of those are from the settings.
    configured: usize,
    /// The TLS certificate's names, where `*.` stands for one label.
    certified: RwLock<Vec<String>>,
}

impl Origins {
    pub fn new(public: &[Origin]) -> Self {
        Self {
            public: RwLock::new(public.iter().map(spellings).collect()),
            configured: public.len(),
            certified: RwLock::default(),
        }
    }

    /// The tunnel's former address may be anybody's by now, so it is dropped.
    pub fn set_tunnel(&self, tunnel: Option<&Origin>) {
        let mut public = self.public.write();
        public.truncate(self.configured);
        public.extend(tunnel.map(spellings));
    }

    pub fn is_tunnel(&self, origin: &str) -> bool {
        let public = self.public.read();
        public.iter().position(|(_, known)| known == origin) == Some(self.configured)
    }

    pub fn first_public(&self) -> Option<String> {
        let public = self.public.read();
        public.first().map(|(_, origin)| origin.clone())
    }

    pub fn certify(&self, names: Vec<String>) {
        let mut certified = self.certified.write();
        *certified = names;
    }

    pub fn admit(&self, request: &Parts, peer: Peer) -> Result<Place, Problem> {
        // A page with `Referrer-Policy: no-referrer` posts its own forms with `Origin: null`.
        let site = || request.headers.get("sec-fetch-site");
        self.check(request, peer, || {
            site().is_some_and(|site| site == "same-origin")
        })
    }

    /// Also lets a sandboxed frame by, whose origin is `null`.
    pub(super) fn admit_opaque(&self, request: &Parts, peer: Peer) -> Result<Place, Problem> {
        self.check(request, peer, || true)
    }

    fn check<F>(&self, request: &Parts, peer: Peer, may_be_null: F) -> Result<Place, Problem>
    where
        F: Fn() -> bool,
    {
        let host = host_of(request)
            .ok_or_else(|| Problem::new(ErrorCode::BadHost, t!("host-header-invalid")))?;
        // Ports are not compared: tunnels and front proxies change them, and rebinding needs a
        // name.
        let name = host.host();
        let loopback = is_loopback_name(name);
        let direct = loopback || (peer.tls && self.is_certified(name));
        let all_public = self.public.read();
        let mut public = all_public
            .iter()
            .filter(|(public, _)| public.eq_ignore_ascii_case(name))
            .peekable();
        if !direct && public.peek().is_none() {
            let detail = t!("host-unlisted", name);
            return Err(Problem::new(ErrorCode::UnlistedHost, detail));
        }
        let local = loopback && peer.address.is_loopback();
        let origins = request.headers.get_all(header::ORIGIN).iter();
        let mut origins = origins.filter(|origin| *origin != "null" || !may_be_null());
        let Some(origin) = origins.next() else {
            let behind_https_proxy =
                !direct && public.all(|(_, origin)| origin.starts_with("https:"));
            return Ok(Place {
                local,
                https: peer.tls || behind_https_proxy,
            });
        };
        // Two origins, or one that is not text, match nothing.
        let origin = match origin.to_str() {
            Ok(origin) if origins.next().is_none() => origin,
            _ => "",
        };
        let scheme = if peer.tls { "https://" } else { "http://" };
        let own = origin.strip_prefix(scheme);
        let is_own = direct && own.is_some_and(|own| own.eq_ignore_ascii_case(host.as_str()));
        // A front proxy may have replaced the Host with our loopback address.
        if !is_own && !all_public.iter().any(|(_, public)| public == origin) {
            let detail = t!(
                "origin-foreign",
                origin = text::cut(origin, MAX_QUOTED_CHARS)
            );
            return Err(Problem::new(ErrorCode::ForeignOrigin, detail));
        }
        Ok(Place {
            local: local && is_own,
            https: origin.starts_with("https:"),
        })
    }

    /// Whether the TLS certificate is for this host.
    pub fn is_certified(&self, name: &str) -> bool {
        let rest = name.split_once('.').map(|(_, rest)| rest);
        self.certified
            .read()
            .iter()
            .any(|certified| match certified.strip_prefix("*.") {
                Some(domain) => rest.is_some_and(|rest| rest.eq_ignore_ascii_case(domain)),
                None => certified.eq_ignore_ascii_case(name),
            })
    }
}

fn spellings(origin: &Origin) -> (String, String) {
    (origin.host().to_owned(), origin.to_string())
}

/// A target in absolute form, which is also how HTTP/2 arrives, overrides the header (RFC 9112
/// §3.2.2).
fn host_of(request: &Parts) -> Option<Authority> {
    let mut headers = request.headers.get_all(header::HOST).iter();
    let host = match (request.uri.authority(), headers.next(), headers.next()) {
        (Some(authority), _, None) => authority.clone(),
        (None, Some(header), None) => header.as_bytes().try_into().ok()?,
        _ => return None,
    };
    (!host.as_str().contains('@')).then_some(host)
}

#[cfg(test)]
mod tests {
    use std::net::{IpAddr, Ipv4Addr};

    use super::*;

    const PEER: Peer = Peer {
        address: IpAddr::V4(Ipv4Addr::LOCALHOST),
        tls: false,
        process: crate::gate::Process::Ordinary,
    };

    fn request(host: &str, origin: &str, site: &str) -> Parts {
        let request = http::Request::builder()
            .header("host", host)
            .header("origin", origin);
        request
            .header("sec-fetch-site", site)
            .body(())
            .unwrap()
            .into_parts()
            .0
    }

    #[test]
    fn only_a_listed_host_with_its_own_origin_passes() {
        use ErrorCode::{BadHost, ForeignOrigin, UnlistedHost};
        const LOCAL: Result<bool, ErrorCode> = Ok(true);
        const REMOTE: Result<bool, ErrorCode> = Ok(false);

        let origins = Origins::new(&["https://gw.test".parse().unwrap()]);
        for (host, origin, expected) in [
            ("localhost:1", "http://localhost:1", LOCAL),
            ("[::1]:1", "http://[::1]:1", LOCAL),
            ("gw.test", "https://gw.test", REMOTE),
            ("127.0.0.1:1", "https://gw.test", REMOTE),
            ("localhost:1", "http://localhost:2", Err(ForeignOrigin)),
            ("gw.test", "http://gw.test", Err(ForeignOrigin)),
            ("other.test", "http://other.test", Err(UnlistedHost)),
            ("a@localhost", "http://localhost", Err(BadHost)),
        ] {
            let verdict = origins.admit(&request(host, origin, "same-origin"), PEER);
            let verdict = verdict
                .map(|place| place.local)
                .map_err(|refusal| refusal.code);
            assert_eq!(verdict, expected, "{origin} at {host}");
        }
    }

    #[test]
    fn a_null_origin_passes_only_if_the_browser_says_that_the_page_is_ours() {
        let origins = Origins::new(&[]);
        let passes = |site| {
            origins
                .admit(&request("localhost", "null", site), PEER)
                .is_ok()
        };
        assert!(passes("same-origin"));
        assert!(!passes("same-site") && !passes("cross-site") && !passes("none"));
    }

    #[test]
    fn a_guest_still_needs_a_listed_host_and_no_foreign_origin() {
        let origins = Origins::new(&[]);
        let passes = |host, origin| {
            let request = request(host, origin, "cross-site");
            origins.admit_opaque(&request, PEER).is_ok()
        };
        assert!(passes("localhost", "null"));
        assert!(!passes("other.test", "null") && !passes("localhost", "http://other.test"));
    }
}
