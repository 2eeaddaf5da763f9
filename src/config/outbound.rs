//! The proxy that the environment names for requests to other machines.
//!
//! reqwest reads the same variables, but goes direct without a word when it cannot use one, and
//! takes an empty variable to hide its other spelling.

use anyhow::Context;
use reqwest::{
    ClientBuilder, NoProxy, Proxy,
    dns::{Addrs, Name, Resolve, Resolving},
};
use url::Url;

use super::values::is_loopback_name;

const SOCKS_PORT: u16 = 1080;

/// A client for requests to `target`. Where no variable names a proxy, the system's settings hold.
pub fn client_for(target: &Url) -> anyhow::Result<ClientBuilder> {
    let client = reqwest::Client::builder();
    if target.host_str().is_some_and(is_loopback_name) {
        return Ok(client.no_proxy());
    }
    let own_variable = format!("{}_PROXY", target.scheme().to_uppercase());
    let Some((variable, value)) = variable(&own_variable).or_else(|| variable("ALL_PROXY")) else {
        return Ok(client);
    };
    // The value may hold a password, so it is never shown.
    let url = proxy_url(&value).with_context(|| t!("proxy-variable-unusable", variable))?;
    let listed = variable_value("NO_PROXY");
    let exempt = exempt_hosts(&listed, target.port_or_known_default());
    let is_socks_4 = url.scheme() == "socks4";
    let client = client.proxy(Proxy::all(url)?.no_proxy(NoProxy::from_string(&exempt)));
    if is_socks_4 {
        return Ok(client.dns_resolver(Ipv4Resolver));
    }
    Ok(client)
}

/// The spelling of `name` that is set, and its value.
fn variable(name: &str) -> Option<(String, String)> {
    let spellings = [name.to_owned(), name.to_lowercase()];
    spellings.into_iter().find_map(|name| {
        let value = std::env::var(&name).ok()?;
        // `set` in Windows' cmd keeps the quotes.
        let value = value.trim().trim_matches(['"', '\'']);
        (!value.is_empty()).then(|| (name, value.to_owned()))
    })
}

fn variable_value(name: &str) -> String {
    variable(name).map(|(_, value)| value).unwrap_or_default()
}

fn proxy_url(value: &str) -> Option<Url> {
    let (scheme, rest) = value.split_once("://").unwrap_or(("http", value));
    let scheme = scheme.to_lowercase();
    let scheme = match scheme.as_str() {
        // GNOME writes `socks`. The proxy looks names up, since the local DNS may give a false
        // address for a blocked service.
        "socks" | "socks5" => "socks5h",
        known @ ("http" | "https" | "socks4" | "socks4a" | "socks5h") => known,
        _ => return None,
    };
    let mut url = Url::parse(&format!("{scheme}://{rest}")).ok()?;
    if url.port_or_known_default().is_none() {
        url.set_port(Some(SOCKS_PORT)).ok()?;
    }
    Some(url)
}

/// `NO_PROXY` as reqwest reads it, for a request to `port`.
fn exempt_hosts(listed: &str, port: Option<u16>) -> String {
    let entries = listed.split([',', ';', ' ']);
    let hosts = entries.filter_map(|entry| {
        let entry = entry.strip_prefix("*.").unwrap_or(entry);
        let host = match entry.rsplit_once(':') {
            Some((host, only)) if host.ends_with(']') || !host.contains(':') => {
                (only.parse().ok() == port).then_some(host)?
            }
            _ => entry,
        };
        Some(host.trim_matches(['[', ']'])).filter(|host| !host.is_empty())
    });
    Vec::from_iter(hosts).join(",")
}

/// SOCKS4 has no room for an IPv6 address.
struct Ipv4Resolver;

impl Resolve for Ipv4Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str().to_owned(), 0)).await?;
            Ok(Box::new(found.filter(|address| address.is_ipv4())) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proxy_is_read_as_people_write_it() {
        for (value, expected) in [
            ("127.0.0.1:7890", Some("http://127.0.0.1:7890/")),
            ("HTTP://proxy.test", Some("http://proxy.test/")),
            ("me:p@ss@[::1]:1", Some("http://me:p%40ss@[::1]:1/")),
            ("socks://proxy.test:1/", Some("socks5h://proxy.test:1/")),
            ("socks5://proxy.test", Some("socks5h://proxy.test:1080")),
            ("socks4://proxy.test:1", Some("socks4://proxy.test:1")),
            ("ftp://proxy.test", None),
            ("http://proxy.test:port", None),
            ("socks5://", None),
        ] {
            let url = proxy_url(value);
            assert_eq!(url.as_ref().map(Url::as_str), expected, "{value}");
        }
    }

    #[test]
    fn an_exemption_may_have_a_wildcard_or_a_port() {
        let listed = "*.corp.test; a.test:443, b.test:80 ::1,[fd00::1]:443,[fd00::2],10.0.0.0/8,*";
        assert_eq!(
            exempt_hosts(listed, Some(443)),
            "corp.test,a.test,::1,fd00::1,fd00::2,10.0.0.0/8,*"
        );
    }

    #[tokio::test]
    async fn socks_4_is_given_only_ipv4_addresses() {
        let resolve = |name: &str| Ipv4Resolver.resolve(name.parse().unwrap());
        assert_eq!(resolve("127.0.0.1").await.unwrap().count(), 1);
        assert_eq!(resolve("::1").await.unwrap().count(), 0);
    }
}
