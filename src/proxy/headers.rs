//! Which headers cross the gateway, in each direction.

use http::{HeaderMap, HeaderName, HeaderValue, Uri, Version, header, request::Parts};

use crate::{
    dsh::Endpoint,
    gate::{SURFACE_HEADER, SURFACE_QUERY},
    model::{ErrorCode, Problem},
};

pub const IMMUTABLE: HeaderValue = HeaderValue::from_static("private, max-age=31536000, immutable");
pub const NO_STORE: HeaderValue = HeaderValue::from_static("no-store");

/// Hana puts these beside a surface session in its frames' addresses. `token` is its owner token,
/// and so is a part of `hana-css`.
const HANA_QUERY: [&str; 4] = [SURFACE_QUERY, "token", "hana-css", "pluginIframeTicket"];

/// RFC 9110 §7.6.1, and the older names still in use.
fn is_hop_by_hop(name: &str) -> bool {
    matches!(
        name,
        "connection" | "keep-alive" | "te" | "trailer" | "transfer-encoding" | "upgrade"
    ) || name.starts_with("proxy-")
}

/// Credentials of ours or Hana's, and whatever would tell dsh or a plugin that the request is not
/// local.
fn stays_with_us(name: &str) -> bool {
    let credential = matches!(
        name,
        "authorization" | "cookie" | "referer" | SURFACE_HEADER
    ) || name.starts_with("x-hana-")
        || name.starts_with("x-dsh-gateway-");
    let remote = matches!(name, "forwarded" | "via" | "x-real-ip" | "cf-connecting-ip")
        || name.starts_with("x-forwarded-");
    // Replies come plain, so that they can be rewritten; we have already answered `Expect`.
    credential || remote || matches!(name, "accept-encoding" | "expect")
}

fn remove_hop_by_hop_and(headers: &mut HeaderMap, also: impl Fn(&str) -> bool) {
    let listed = headers
        .get_all(header::CONNECTION)
        .iter()
        .filter_map(|value| value.to_str().ok());
    let listed: Vec<_> = listed
        .flat_map(|value| value.split(','))
        .map(str::trim)
        .collect();
    let unwanted = |name: &str| {
        let is_listed = listed.iter().any(|token| token.eq_ignore_ascii_case(name));
        is_hop_by_hop(name) || also(name) || is_listed
    };
    let names: Vec<HeaderName> = headers
        .keys()
        .filter(|name| unwanted(name.as_str()))
        .cloned()
        .collect();
    for name in names {
        headers.remove(name);
    }
}

fn mark_as_socket(headers: &mut HeaderMap) {
    headers.insert(header::CONNECTION, HeaderValue::from_static("Upgrade"));
    headers.insert(header::UPGRADE, HeaderValue::from_static("websocket"));
}

pub fn wants_socket(headers: &HeaderMap) -> Result<bool, Problem> {
    match headers.get(header::UPGRADE) {
        Some(protocol) if protocol.as_bytes().eq_ignore_ascii_case(b"websocket") => Ok(true),
        // Anything else, h2c above all, would be a tunnel past the gate.
        Some(_) => Err(Problem::new(
            ErrorCode::BadUpgrade,
            t!("upgrade-not-websocket"),
        )),
        None if headers.contains_key(header::SEC_WEBSOCKET_KEY) => Err(Problem::new(
            ErrorCode::UpgradeMissing,
            t!("upgrade-header-dropped"),
        )),
        None => Ok(false),
    }
}

/// Makes a request look as if a browser on dsh's own machine had sent it.
pub fn for_upstream(
    request: &mut Parts,
    endpoint: &Endpoint,
    socket: bool,
    may_be_index: bool,
) -> Result<(), Problem> {
    request.uri = target(&request.uri, request.headers.contains_key(SURFACE_HEADER))
        .ok_or_else(|| Problem::new(ErrorCode::BadTarget, t!("request-path-missing")))?;
    request.version = Version::HTTP_11;
    let headers = &mut request.headers;
    let chunked = headers.contains_key(header::TRANSFER_ENCODING);
    // A 304 would leave the browser with an index that names the bundles of an earlier dsh.
    let wants_page = may_be_index
        && headers
            .get(header::ACCEPT)
            .is_some_and(|accept| accept.as_bytes().starts_with(b"text/html"));
    remove_hop_by_hop_and(headers, |name| {
        let is_conditional = matches!(name, "if-none-match" | "if-modified-since");
        stays_with_us(name) || (wants_page && is_conditional)
    });
    headers.insert(header::HOST, endpoint.host.clone());
    endpoint.address.vouch_for(headers);
    if let Some(origin) = headers.get_mut(header::ORIGIN) {
        *origin = endpoint.origin.clone();
    }
    if let Some(site) = headers.get_mut("sec-fetch-site") {
        *site = HeaderValue::from_static("same-origin");
    }
    if let Some(cookie) = endpoint.cookie() {
        headers.insert(header::COOKIE, cookie);
    }
    if socket {
        mark_as_socket(headers);
    } else if chunked {
        // Without this hyper would send a GET's body of unknown length as no body at all.
        headers.insert(
            header::TRANSFER_ENCODING,
            HeaderValue::from_static("chunked"),
        );
    }
    Ok(())
}

/// Makes a request from [`for_upstream`] look like another site's, so that dsh's own defences hold.
pub fn as_stranger(request: &mut HeaderMap) {
    request.remove(header::COOKIE);
    request.insert("sec-fetch-site", HeaderValue::from_static("cross-site"));
    if let Some(origin) = request.get_mut(header::ORIGIN) {
        *origin = HeaderValue::from_static("null");
    }
}

pub fn for_downstream(headers: &mut HeaderMap, socket: bool) {
    remove_hop_by_hop_and(headers, |name| name == "set-cookie");
    if socket {
        mark_as_socket(headers);
    }
}

/// The path and query byte for byte, less Hana's credentials. dsh's `/plugins/??a,b&rev=1` survives
/// no re-encoding.
fn target(uri: &Uri, from_hana: bool) -> Option<Uri> {
    let whole = uri.path_and_query()?;
    let path = whole.path();
    if !path.starts_with('/') {
        return None;
    }
    let is_named = |pair: &str, names: &[&str]| {
        url::form_urlencoded::parse(pair.as_bytes()).any(|(name, _)| names.contains(&&*name))
    };
    let pairs = || whole.query().into_iter().flat_map(|query| query.split('&'));
    // Unless the request is Hana's, a parameter such as `token` is a plugin's own.
    let signs_of_hana: &[&str] = if from_hana {
        &HANA_QUERY
    } else {
        &[SURFACE_QUERY]
    };
    if !pairs().any(|pair| is_named(pair, signs_of_hana)) {
        return Some(whole.clone().into());
    }
    let kept: Vec<_> = pairs()
        .filter(|pair| !is_named(pair, &HANA_QUERY))
        .collect();
    let query = kept.join("&");
    let separator = if query.is_empty() { "" } else { "?" };
    format!("{path}{separator}{query}").parse().ok()
}

pub fn is_type(headers: &HeaderMap, prefix: &str) -> bool {
    let start = headers
        .get(header::CONTENT_TYPE)
        .and_then(|value| value.as_bytes().get(..prefix.len()));
    start.is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes()))
}

pub fn has_directive(headers: &HeaderMap, directive: &str) -> bool {
    let lines = headers.get_all(header::CACHE_CONTROL).iter();
    let mut given = lines
        .filter_map(|line| line.to_str().ok())
        .flat_map(|line| line.split(','));
    given.any(|given| given.trim().eq_ignore_ascii_case(directive))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(pairs: &[(&str, &str)]) -> HeaderMap {
        let parsed = |(name, value): &(&str, &str)| (name.parse().unwrap(), value.parse().unwrap());
        pairs.iter().map(parsed).collect()
    }

    #[test]
    fn a_reply_loses_its_cookies_and_whatever_connection_names() {
        let mut reply = headers(&[
            ("connection", "close, X-Private"),
            ("x-private", "1"),
            ("keep-alive", "timeout=5"),
            ("set-cookie", "a=b"),
            ("etag", "1"),
        ]);
        for_downstream(&mut reply, false);
        assert_eq!(reply, headers(&[("etag", "1")]));
    }

    #[test]
    fn credentials_and_signs_of_a_remote_client_never_reach_dsh() {
        for name in [
            "authorization",
            "cookie",
            "referer",
            "x-hana-a",
            "x-forwarded-for",
            "via",
        ] {
            assert!(stays_with_us(name), "{name}");
        }
        assert!(!stays_with_us("content-type"));
    }

    #[test]
    fn a_target_loses_hanas_credentials_and_nothing_else() {
        for (given, from_hana, expected) in [
            ("/plugins/??a,b&rev=1", true, "/plugins/??a,b&rev=1"),
            ("/a?token=t", false, "/a?token=t"),
            ("/a?token=t", true, "/a"),
            ("/a?pluginSurfaceSession=s&b=%2C&token=t", false, "/a?b=%2C"),
        ] {
            assert_eq!(
                target(&given.parse().unwrap(), from_hana).unwrap(),
                expected
            );
        }
    }
}
