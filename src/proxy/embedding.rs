//! Makes a reply's own rules on who may frame it mean the same through the gateway as at dsh.

use http::{HeaderMap, HeaderValue, header};

/// Every liberty but an origin: whoever frames a preview's page, it never runs as the gateway.
const OPAQUE_ORIGIN: &str = "sandbox allow-downloads allow-forms allow-modals allow-pointer-lock \
    allow-popups allow-popups-to-escape-sandbox allow-scripts";

/// The gateway's policy on framing. It goes beside any that dsh set, since browsers enforce all.
pub fn policy(hana_origin: Option<&str>) -> HeaderValue {
    if let Some(hana) = hana_origin
        && let Ok(with_hana) = format!("frame-ancestors 'self' {hana} file:").try_into()
    {
        return with_hana;
    }
    const { HeaderValue::from_static("frame-ancestors 'self'") }
}

/// No `frame-ancestors` matches an opaque origin, so a frame within a preview gets this instead.
pub fn preview_policy() -> HeaderValue {
    HeaderValue::from_static(OPAQUE_ORIGIN)
}

/// Browsers ignore `X-Frame-Options` beside our `frame-ancestors`, so `DENY` is said again in
/// those terms. `SAMEORIGIN` is what our policy says already.
pub fn restate_frame_options(reply: &mut HeaderMap) {
    let Some(options) = reply.remove(header::X_FRAME_OPTIONS) else {
        return;
    };
    let policies = reply.get_all(header::CONTENT_SECURITY_POLICY).iter();
    let mut policies = policies.filter_map(|policy| policy.to_str().ok());
    let overruled = policies.any(|policy| policy.contains("frame-ancestors"));
    if options.as_bytes().eq_ignore_ascii_case(b"deny") && !overruled {
        let nobody = HeaderValue::from_static("frame-ancestors 'none'");
        reply.append(header::CONTENT_SECURITY_POLICY, nobody);
    }
}

/// Every ancestor is checked, so a page that lets dsh's page frame it must let Hana's as well.
pub fn admit_hana(reply: &mut HeaderMap, hana_origin: &str) {
    let header::Entry::Occupied(mut policies) = reply.entry(header::CONTENT_SECURITY_POLICY) else {
        return;
    };
    for policy in policies.iter_mut() {
        let Ok(text) = policy.to_str() else { continue };
        let widen = |directive| with_hana(directive, hana_origin);
        let widened: String = text.split_inclusive([';', ',']).map(widen).collect();
        if let Ok(widened) = HeaderValue::try_from(widened) {
            *policy = widened;
        }
    }
}

fn with_hana(directive: &str, hana_origin: &str) -> String {
    if directive.split_whitespace().next() != Some("frame-ancestors") {
        return directive.to_owned();
    }
    // `*` does not match Hana's `file:` page.
    let anyone = directive.split([' ', ';', ',']).any(|source| source == "*");
    if !anyone && !directive.contains("'self'") {
        return directive.to_owned();
    }
    directive.replacen(
        "frame-ancestors",
        &format!("frame-ancestors {hana_origin} file:"),
        1,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply(headers: &[(&str, &str)]) -> HeaderMap {
        let parsed = |(name, value): &(&str, &str)| (name.parse().unwrap(), value.parse().unwrap());
        headers.iter().map(parsed).collect()
    }

    #[test]
    fn only_a_denial_that_counts_is_restated() {
        let restated = |headers: &[(&str, &str)]| {
            let mut reply = reply(headers);
            restate_frame_options(&mut reply);
            reply
                .values()
                .any(|value| value == "frame-ancestors 'none'")
        };
        assert!(restated(&[("x-frame-options", "DENY")]));
        assert!(!restated(&[("x-frame-options", "SAMEORIGIN")]));
        let own_policy = ("content-security-policy", "frame-ancestors 'self'");
        assert!(!restated(&[("x-frame-options", "DENY"), own_policy]));
    }

    #[test]
    fn hana_may_frame_only_what_dsh_may() {
        for (policy, expected) in [
            (
                "a; frame-ancestors 'self'",
                "a; frame-ancestors http://hana file: 'self'",
            ),
            (
                "frame-ancestors *; sandbox",
                "frame-ancestors http://hana file: *; sandbox",
            ),
            (
                "frame-ancestors 'none', img-src 'self'",
                "frame-ancestors 'none', img-src 'self'",
            ),
            ("frame-ancestors *.a.test", "frame-ancestors *.a.test"),
        ] {
            let mut reply = reply(&[("content-security-policy", policy)]);
            admit_hana(&mut reply, "http://hana");
            assert_eq!(reply[header::CONTENT_SECURITY_POLICY], expected);
        }
    }
}
