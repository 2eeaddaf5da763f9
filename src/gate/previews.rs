//! What a preview, which is a plugin's page in a sandboxed frame, may load, and the proof it shows.
//!
//! Such a frame has an opaque origin, so the browser takes it for another site and withholds the
//! session's cookie. It does send a partitioned cookie, if a sandboxed frame under the same
//! top-level site received it. Fonts are fetched with no cookie at all, but they name their
//! stylesheet as `Referer`, so a preview's stylesheets are moved to addresses that hold a key.

use http::{Method, Uri, header, request::Parts};
use serde::{Deserialize, Serialize};
use url::Url;

use super::COOKIE_LIFE_MS;
use crate::{
    dsh::web,
    model::{Time, secret},
};

/// Followed by a ticket, this is the address that sets the preview cookie.
pub const TICKET_PATH: &str = "/gateway/preview/";
const FONT_KEY_PARAMETER: &str = "dsh-gateway-fonts=";
const FONT_EXTENSIONS: [&str; 4] = [".woff2", ".woff", ".ttf", ".otf"];
const TICKET_LIFE_MS: i64 = 60_000;
/// A font is fetched when it is first needed, which may be long after its stylesheet.
const FONT_KEY_LIFE_MS: i64 = 24 * 3_600_000;

/// The values of `Sec-Fetch-Dest` for the parts of a page. `fetch()` and new tabs are not such.
const PARTS_OF_A_PAGE: &str = "audio font frame iframe image script style track video";

/// Whose previews a proof is for.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Owner {
    Device(String),
    /// Hana's frame, which is good at loopback only.
    Local,
}

/// Each is sealed for its own purpose, so that one seen in an address cannot stand for another.
#[derive(Clone, Copy)]
pub enum Proof {
    Ticket,
    Cookie,
    FontKey,
}

impl Proof {
    fn purpose(self) -> &'static str {
        match self {
            Self::Ticket => "preview-ticket",
            Self::Cookie => "preview-cookie",
            Self::FontKey => "preview-fonts",
        }
    }

    fn life_ms(self) -> i64 {
        match self {
            Self::Ticket => TICKET_LIFE_MS,
            Self::Cookie => COOKIE_LIFE_MS,
            Self::FontKey => FONT_KEY_LIFE_MS,
        }
    }

    pub fn seal(self, key: &str, owner: &Owner) -> String {
        let expires_at = Time(Time::now().0 + self.life_ms());
        secret::seal(key, self.purpose(), owner, expires_at)
    }

    pub fn open(self, key: &str, sealed: &str) -> Option<Owner> {
        secret::unseal(key, self.purpose(), sealed)
    }
}

fn destination(request: &Parts) -> Option<&str> {
    request.headers.get("sec-fetch-dest")?.to_str().ok()
}

/// The path as dsh will read it, with dot segments, backslashes and a leading `//host` resolved.
fn resolved_path(request: &Parts) -> Option<String> {
    let url = Url::parse("http://dsh")
        .ok()?
        .join(request.uri.path())
        .ok()?;
    Some(url.path().to_ascii_lowercase())
}

/// Whether a preview may make this request.
pub fn may_load(request: &Parts) -> bool {
    let only_reads = matches!(request.method, Method::GET | Method::HEAD);
    let is_part = PARTS_OF_A_PAGE
        .split(' ')
        .any(|part| destination(request) == Some(part));
    only_reads && is_part && resolved_path(request).is_some_and(|path| !is_closed(&path))
}

fn is_closed(path: &str) -> bool {
    let is_ours = matches!(path.split('/').nth(1), Some("gateway" | "webui"));
    is_ours || web::is_api(path) || web::is_index_path(path) || path == web::SIGN_IN_CALLBACK
}

pub fn is_stylesheet(request: &Parts) -> bool {
    destination(request) == Some("style")
}

/// The rest of the target stays byte for byte, which dsh's `/plugins/??a,b&rev=1` needs.
pub fn with_font_key(stylesheet: &Uri, key: &str) -> String {
    // A browser would take a leading `//` for the start of another host's name.
    let path = format!("/.{}", stylesheet.path());
    match stylesheet.query() {
        Some(query) => format!("{path}?{query}&{FONT_KEY_PARAMETER}{key}"),
        None => format!("{path}?{FONT_KEY_PARAMETER}{key}"),
    }
}

/// Splits an address from [`with_font_key`] into the address that it was and the key.
fn split_font_key(address: &str) -> Option<(&str, &str)> {
    let (before, key) = address.rsplit_once(FONT_KEY_PARAMETER)?;
    Some((before.strip_suffix(['?', '&'])?, key))
}

pub fn without_font_key(stylesheet: &Uri) -> Option<Uri> {
    let (target, _) = split_font_key(stylesheet.path_and_query()?.as_str())?;
    target.parse().ok()
}

/// A key may end up in a front proxy's log, so it is good for font files alone.
pub fn font_key_in(request: &Parts) -> Option<&str> {
    let stylesheet = request.headers.get(header::REFERER)?.to_str().ok()?;
    let (_, key) = split_font_key(stylesheet)?;
    let path = resolved_path(request)?;
    FONT_EXTENSIONS
        .iter()
        .any(|extension| path.ends_with(extension))
        .then_some(key)
}

#[cfg(test)]
mod tests {
    use http::Request;

    use super::*;

    fn request(method: &str, target: &str, header: (&str, &str)) -> Parts {
        let request = Request::builder()
            .method(method)
            .uri(target)
            .header(header.0, header.1);
        request.body(()).unwrap().into_parts().0
    }

    #[test]
    fn a_preview_only_reads_the_parts_of_a_page() {
        let allowed = |method, kind| may_load(&request(method, "/a/b", ("sec-fetch-dest", kind)));
        assert!(allowed("GET", "style") && allowed("HEAD", "image") && allowed("GET", "iframe"));
        assert!(!allowed("POST", "iframe"));
        for kind in ["document", "empty", "websocket", "serviceworker", ""] {
            assert!(!allowed("GET", kind), "{kind}");
        }
    }

    #[test]
    fn no_spelling_of_a_closed_path_is_open() {
        let allowed = |target| may_load(&request("GET", target, ("sec-fetch-dest", "image")));
        let plain = ["/", "/index.html", "/api", "/api/file", "/oauth/callback"];
        let ours = ["/gateway", "/gateway/v1/ops", "/webui/health"];
        let disguised = [
            "/a/../api/x",
            "/a/%2e%2E/api/x",
            "//a/api/x",
            "/a\\..\\api/x",
            "/API/x",
        ];
        for target in plain.into_iter().chain(ours).chain(disguised) {
            assert!(!allowed(target), "{target}");
        }
        assert!(allowed("/apiary/a.png") && allowed("/plugins/a/api/b.png"));
    }

    #[test]
    fn one_proof_does_not_stand_for_another() {
        let font_key = Proof::FontKey.seal("key", &Owner::Local);
        assert_eq!(Proof::FontKey.open("key", &font_key), Some(Owner::Local));
        assert_eq!(Proof::Cookie.open("key", &font_key), None);
        assert_eq!(Proof::Ticket.open("key", &font_key), None);
    }

    #[test]
    fn a_stylesheet_moves_within_the_gateway_and_reaches_dsh_as_it_was() {
        let gateway = Url::parse("http://gateway.test").unwrap();
        for target in [
            "/a.css",
            "/a.css?",
            "/plugins/??@a/b.css,c.css&rev=1",
            "//other.test/a",
        ] {
            let original: Uri = target.parse().unwrap();
            let moved = gateway.join(&with_font_key(&original, "k")).unwrap();
            assert_eq!(moved.origin(), gateway.origin());
            assert_eq!(
                without_font_key(&moved.as_str().parse().unwrap()).unwrap(),
                target
            );
            assert_eq!(without_font_key(&original), None);
        }
    }

    #[test]
    fn a_font_key_opens_only_fonts() {
        let referer = ("referer", "http://gateway.test/a.css?dsh-gateway-fonts=k");
        assert_eq!(
            font_key_in(&request("GET", "/a/b.woff2?v=1", referer)),
            Some("k")
        );
        assert_eq!(
            font_key_in(&request("GET", "/a/b.js?.woff2", referer)),
            None
        );
    }
}
