//! Where a dsh listens, and our login there.

use std::time::Duration;

use http::{HeaderMap, HeaderName, HeaderValue};
use parking_lot::RwLock;
use url::Url;

use super::prose::Phrase;
use crate::config::values::is_loopback_name;

const SECRET_HEADER: HeaderName = HeaderName::from_static("x-dsh-gateway-secret");

/// A listening dsh.
#[derive(Clone)]
pub struct Address {
    pub authority: String,
    /// The `Host` that makes a request look local to dsh and its plugins.
    local_host: String,
    pub(super) token: Option<String>,
    /// What the guard wants with every request, if we launched this dsh.
    pub(super) secret: Option<HeaderValue>,
}

impl Address {
    pub fn from_url(url: &Url) -> Self {
        let name = url.host_str().unwrap_or_default();
        let port = url.port().unwrap_or(80);
        let local_name = if is_loopback_name(name) {
            name
        } else {
            "127.0.0.1"
        };
        Self {
            authority: format!("{name}:{port}"),
            local_host: format!("{local_name}:{port}"),
            token: token_in(url),
            secret: None,
        }
    }

    pub fn with_secret(self, secret: &str) -> Self {
        let mut secret = HeaderValue::from_str(secret).ok();
        if let Some(secret) = &mut secret {
            secret.set_sensitive(true);
        }
        Self { secret, ..self }
    }

    /// Adds what gets a request past the guard.
    pub fn vouch_for(&self, headers: &mut HeaderMap) {
        if let Some(secret) = &self.secret {
            headers.insert(SECRET_HEADER, secret.clone());
        }
    }

    /// The same, for a request that has no headers yet.
    pub fn pass(&self) -> HeaderMap {
        let mut headers = HeaderMap::new();
        self.vouch_for(&mut headers);
        headers
    }

    pub fn has_token(&self) -> bool {
        self.token.is_some()
    }

    /// A line of dsh's output, fit for a log.
    pub fn redact(line: &str) -> String {
        match line.split_once("token=") {
            Some((before, _)) => format!("{before}token=…"),
            None => line.to_owned(),
        }
    }
}

fn token_in(url: &Url) -> Option<String> {
    let (_, token) = url.query_pairs().find(|(name, _)| name == "token")?;
    Some(token.into_owned())
}

/// What a launched dsh has printed about its address. Plugins supply those lines, so there may be
/// several or none, and they may name a public address in place of the real one.
pub struct Announcement {
    /// The port that dsh was told to take, unless a line names another on loopback.
    port: u16,
    port_is_confirmed: bool,
    token: Option<String>,
    has_line: bool,
}

impl Announcement {
    pub fn expecting(port: u16) -> Self {
        Self {
            port,
            port_is_confirmed: false,
            token: None,
            has_line: false,
        }
    }

    /// Takes a line of dsh's output. Returns whether it was an announcement.
    pub fn read(&mut self, line: &str) -> bool {
        let words = Phrase::Listening
            .after_first(line)
            .into_iter()
            .flat_map(str::split_whitespace);
        let mut urls = words.filter_map(|word| Url::parse(word).ok());
        let Some(url) = urls.find(|url| matches!(url.scheme(), "http" | "https")) else {
            return false;
        };
        let is_local = url.scheme() == "http" && url.host_str().is_some_and(is_loopback_name);
        if let Some(port) = url.port().filter(|_| is_local && !self.port_is_confirmed) {
            self.port_is_confirmed = port == self.port;
            self.port = port;
        }
        self.token = self.token.take().or_else(|| token_in(&url));
        self.has_line = true;
        true
    }

    /// Whether dsh has said that it is up.
    pub fn has_line(&self) -> bool {
        self.has_line
    }

    pub fn address(&self) -> Address {
        let authority = format!("127.0.0.1:{}", self.port);
        Address {
            local_host: authority.clone(),
            authority,
            token: self.token.clone(),
            secret: None,
        }
    }
}

/// All that a request needs in order to be accepted by dsh.
pub struct Endpoint {
    pub address: Address,
    pub host: HeaderValue,
    pub origin: HeaderValue,
    cookie: RwLock<Option<HeaderValue>>,
}

impl Endpoint {
    /// dsh closes an idle connection after 5 s. Letting go first means never writing to one as it
    /// closes.
    pub const IDLE_LIMIT: Duration = Duration::from_secs(3);

    pub(super) fn to(address: Address) -> Option<Self> {
        Some(Self {
            host: address.local_host.parse().ok()?,
            origin: format!("http://{}", address.local_host).parse().ok()?,
            cookie: RwLock::default(),
            address,
        })
    }

    pub fn can_log_in(&self) -> bool {
        self.address.has_token()
    }

    pub fn cookie(&self) -> Option<HeaderValue> {
        self.cookie.read().clone()
    }

    pub(super) fn set_cookie(&self, cookie: &str) {
        let Ok(mut cookie) = HeaderValue::from_str(cookie) else {
            return;
        };
        cookie.set_sensitive(true);
        *self.cookie.write() = Some(cookie);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn announced(lines: &[&str]) -> (String, Option<String>) {
        let mut announcement = Announcement::expecting(4201);
        for line in lines {
            announcement.read(line);
        }
        let address = announcement.address();
        (address.authority, address.token)
    }

    #[test]
    fn any_number_of_lines_gives_the_loopback_address_and_the_token() {
        let with_token = ("127.0.0.1:4201".to_owned(), Some("kw_0-h".to_owned()));
        let local = "dsh web: http://127.0.0.1:4201/?token=kw_0-h (LAN: http://10.0.0.2:4201/)";
        let public = "dsh web: https://dsh.test/ui/?token=kw_0-h";
        let plugin = "dsh web: http://127.0.0.1:9/dashboard";
        assert_eq!(announced(&[local]), with_token);
        assert_eq!(announced(&[public]), with_token);
        assert_eq!(
            announced(&["dsh web: https://dsh.test/", local, plugin]),
            with_token
        );
        assert_eq!(announced(&[plugin, local]), with_token);
        assert_eq!(
            announced(&["dsh web: opening the browser"]),
            (with_token.0, None)
        );
    }

    #[test]
    fn a_launcher_that_chooses_its_own_port_is_believed() {
        assert_eq!(
            announced(&["dsh web: http://127.0.0.1:5000"]).0,
            "127.0.0.1:5000"
        );
    }

    #[test]
    fn the_token_never_reaches_a_log() {
        let line = "dsh web: http://127.0.0.1:1/?token=kw_0 (LAN: http://10.0.0.2:1/?token=kw_0)";
        assert!(!Address::redact(line).contains("kw_0"));
    }
}
