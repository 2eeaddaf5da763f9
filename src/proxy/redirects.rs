//! Keeps a browser at the gateway when a reply sends it to dsh's own address.
//!
//! A plugin builds such an address from the `Host` that we gave it, which no browser should see.

use http::{HeaderMap, HeaderValue, header};
use url::{Position, Url};

use crate::config::values::is_loopback_name;

pub fn keep_at_gateway(reply: &mut HeaderMap, dsh_origin: &HeaderValue) {
    if let Some(location) = reply.get_mut(header::LOCATION) {
        make_relative(location, 0, dsh_origin);
    }
    if let Some(refresh) = reply.get_mut(header::REFRESH) {
        // As in `5; url=http://…`.
        let equals = refresh.as_bytes().iter().position(|byte| *byte == b'=');
        make_relative(refresh, equals.map_or(0, |at| at + 1), dsh_origin);
    }
}

/// Changes the address that begins at `start`, if it is dsh's.
fn make_relative(value: &mut HeaderValue, start: usize, dsh_origin: &HeaderValue) {
    let changed = || {
        let (before, address) = str::from_utf8(value.as_bytes())
            .ok()?
            .split_at_checked(start)?;
        let target = target_at_dsh(address, dsh_origin.to_str().ok()?)?;
        HeaderValue::try_from(format!("{before}{target}")).ok()
    };
    if let Some(changed) = changed() {
        *value = changed;
    }
}

fn target_at_dsh(address: &str, dsh_origin: &str) -> Option<String> {
    let url = match address.strip_prefix("//") {
        Some(rest) => Url::parse(&format!("http://{rest}")),
        None => Url::parse(address),
    };
    let url = url.ok()?;
    let dsh = Url::parse(dsh_origin).ok()?;
    let same_port = url.scheme() == dsh.scheme() && url.port() == dsh.port();
    if !same_port || !is_loopback_name(url.host_str()?) {
        return None;
    }
    let target = &url[Position::BeforePath..];
    // A browser would take a leading `//` for the start of another host's name.
    let guard = if target.starts_with("//") { "/." } else { "" };
    Some(format!("{guard}{target}"))
}

#[cfg(test)]
mod tests {
    use http::HeaderName;

    use super::*;

    fn sent_down(name: HeaderName, value: &str) -> HeaderValue {
        let value = HeaderValue::from_bytes(value.as_bytes()).unwrap();
        let mut reply = HeaderMap::from_iter([(name.clone(), value)]);
        keep_at_gateway(
            &mut reply,
            &HeaderValue::from_static("http://127.0.0.1:4201"),
        );
        reply[name].clone()
    }

    #[test]
    fn an_address_of_dsh_loses_its_origin() {
        for (location, expected) in [
            ("http://127.0.0.1:4201/a?b=%2C#c", "/a?b=%2C#c"),
            ("http://localhost:4201", "/"),
            ("//127.0.0.1:4201/a", "/a"),
            ("http://127.0.0.1:4201//other.test/a", "/.//other.test/a"),
        ] {
            assert_eq!(sent_down(header::LOCATION, location), expected);
        }
        let refresh = sent_down(header::REFRESH, "0; url=http://127.0.0.1:4201/a?b=c");
        assert_eq!(refresh, "0; url=/a?b=c");
    }

    #[test]
    fn any_other_address_is_left_alone() {
        let others = [
            "http://127.0.0.1:42010/",
            "http://127.0.0.1:4201@a.test/",
            "//a.test:4201",
        ];
        for location in others.into_iter().chain(["../a", "/a", "?a", "", "/会议"]) {
            assert_eq!(
                sent_down(header::LOCATION, location).as_bytes(),
                location.as_bytes()
            );
        }
    }
}
