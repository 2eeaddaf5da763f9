//! The gateway's own pages: the console, an approval, logging in, and errors for a person to read.

use axum::response::{IntoResponse, Response};
use base64::{Engine, engine::general_purpose::STANDARD};
use http::{HeaderMap, HeaderValue, StatusCode, header};
use sha2::{Digest, Sha256};

use crate::{
    model::{ErrorCode, Problem},
    text::{escape_html, messages},
};

const STYLE: &str = concat!(
    include_str!("../../pages/base.css"),
    include_str!("../../pages/notice.css")
);
const LOGIN_SCRIPT: &str = include_str!("../../pages/login/login.js");
const LOGIN_HEAD: &str = "<link rel=\"manifest\" href=\"/gateway/login/manifest.json\">\
    <link rel=\"apple-touch-icon\" href=\"/gateway/login/icon.png\">";

#[derive(rust_embed::Embed)]
#[folder = "pages"]
pub struct PageFiles;

/// The console and Hana's pages both import from these, as if from their own folders.
pub const SHARED_FOLDERS: [&str; 2] = ["shared/", "vendor/"];

const CONSOLE_STYLE: &str = concat!(
    include_str!("../../pages/base.css"),
    include_str!("../../pages/shared/parts.css"),
    include_str!("../../pages/shared/review.css"),
    include_str!("../../pages/console/console.css")
);
/// For the shadow roots in dsh's page.
const SLOT_STYLE: &str = concat!(
    include_str!("../../pages/base.css"),
    include_str!("../../pages/shared/parts.css"),
    include_str!("../../pages/shared/review.css"),
    include_str!("../../pages/slots/slots.css")
);
const CONSOLE_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; \
    require-trusted-types-for 'script'";
const RELOAD_SECONDS: HeaderValue = HeaderValue::from_static("2");

pub fn console(hana_origin: Option<&str>) -> Response {
    application("/gateway/assets", "console.js", hana_origin.unwrap_or(""))
}

/// `assets` is under the link's own path, since its holder may have no credential.
pub fn approval(assets: &str) -> Response {
    application(assets, "approval-page.js", "")
}

fn application(assets: &str, script: &str, hana_origin: &str) -> Response {
    let assets = escape_html(assets);
    let hana_origin = escape_html(hana_origin);
    let html = format!(
        "<!doctype html><html data-hana-origin=\"{hana_origin}\"><meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" \
         content=\"width=device-width, initial-scale=1, viewport-fit=cover\">\
         <meta name=\"referrer\" content=\"same-origin\">\n\
         <title>dsh-gateway</title><link rel=\"icon\" href=\"data:,\">\
         <link rel=\"stylesheet\" href=\"{assets}/console.css\">\n\
         <script type=\"module\" src=\"{assets}/{script}\"></script><body></body></html>"
    );
    let headers = [
        (header::CONTENT_TYPE, "text/html; charset=utf-8"),
        (header::CONTENT_SECURITY_POLICY, CONSOLE_POLICY),
    ];
    (headers, html).into_response()
}

pub fn asset(name: &str) -> Result<Response, Problem> {
    let style = match name {
        "console.css" => Some(CONSOLE_STYLE),
        "slots.css" => Some(SLOT_STYLE),
        _ => None,
    };
    if let Some(style) = style {
        let headers = [(header::CONTENT_TYPE, "text/css; charset=utf-8")];
        return Ok((headers, style).into_response());
    }
    let script = ["console/", "slots/"]
        .into_iter()
        .chain(SHARED_FOLDERS)
        .find_map(|folder| PageFiles::get(&format!("{folder}{name}")))
        .filter(|_| name.ends_with(".js"))
        .ok_or_else(|| Problem::new(ErrorCode::NotFound, t!("console-file-unknown")))?;
    let headers = [(header::CONTENT_TYPE, "text/javascript; charset=utf-8")];
    Ok((headers, script.data).into_response())
}

/// Whether the request is a browser going to a page.
pub fn is_navigation(headers: &HeaderMap) -> bool {
    let accept = headers.get(header::ACCEPT);
    accept.is_some_and(|accept| accept.as_bytes().starts_with(b"text/html"))
}

/// Holds no secret: the link's code is in the fragment, and the script spends it.
pub fn login() -> Response {
    let template = include_str!("../../pages/login/login.html");
    // `{{id}}` stands for a message, which is HTML.
    let fill = |part: &str| match part.split_once("}}") {
        Some((id, rest)) => messages::text(id, Vec::new()) + rest,
        None => part.to_owned(),
    };
    let body: String = template.split("{{").map(fill).collect();
    document("dsh", &body, LOGIN_SCRIPT)
}

/// What makes the login page installable. A browser fetches these without its cookie.
pub fn login_file(name: &str) -> Option<Response> {
    let (media_type, bytes): (_, &[u8]) = match name {
        "manifest.json" => (
            "application/manifest+json",
            include_bytes!("../../pages/login/manifest.json"),
        ),
        "icon.png" => ("image/png", include_bytes!("../../pages/login/icon.png")),
        // Whether a browser registers it tells whether it trusts the certificate.
        "probe.js" => ("text/javascript", b""),
        _ => return None,
    };
    Some(([(header::CONTENT_TYPE, media_type)], bytes).into_response())
}

/// While dsh is away the page reloads itself, and so becomes dsh's page once that is back.
pub fn problem(problem: &Problem) -> Response {
    if problem.status == StatusCode::UNAUTHORIZED {
        return (problem.status, login()).into_response();
    }
    let waiting = problem.code.means_dsh_is_away();
    let (title, hint) = match problem.status {
        _ if waiting => (t!("page-waiting-title"), t!("page-waiting-help")),
        _ if problem.code == ErrorCode::BadLink => (t!("page-link-dead-title"), String::new()),
        StatusCode::FORBIDDEN => (t!("page-forbidden-title"), String::new()),
        _ => (t!("page-error-title"), String::new()),
    };
    let body = format!(
        "<h1>{title}</h1><p>{hint}</p><pre>{}</pre><small>{}</small>",
        escape_html(&problem.to_string()),
        problem.code
    );
    let mut response = document(&title, &body, "");
    *response.status_mut() = problem.status;
    if waiting {
        response
            .headers_mut()
            .insert(header::REFRESH, RELOAD_SECONDS);
    }
    response
}

fn document(title: &str, body: &str, script: &str) -> Response {
    let language = messages::language();
    let html = format!(
        "<!doctype html><html lang=\"{language}\"><meta charset=\"utf-8\">\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{title}</title><link rel=\"icon\" href=\"data:,\">{LOGIN_HEAD}<style>{STYLE}</style>\
         <main>{body}</main><script>{script}</script></html>"
    );
    let hash = |source: &str| STANDARD.encode(Sha256::digest(source));
    let policy = format!(
        "default-src 'none'; style-src 'sha256-{}'; script-src 'sha256-{}'; connect-src 'self'; \
         img-src 'self' data:; manifest-src 'self'; worker-src 'self'; base-uri 'none'",
        hash(STYLE),
        hash(script)
    );
    let headers = [
        (header::CONTENT_TYPE, "text/html; charset=utf-8"),
        (header::CACHE_CONTROL, "no-store"),
        (header::CONTENT_SECURITY_POLICY, &policy),
    ];
    (headers, html).into_response()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_asset_hides_another_of_its_name() {
        let paths: Vec<_> = PageFiles::iter().collect();
        let names = paths.iter().map(|path| path.rsplit('/').next());
        assert_eq!(
            std::collections::HashSet::<_>::from_iter(names).len(),
            paths.len()
        );
    }

    #[test]
    fn only_the_pages_scripts_and_styles_are_assets() {
        for name in [
            "console.js",
            "socket.js",
            "mount.js",
            "console.css",
            "slots.css",
        ] {
            assert!(asset(name).is_ok(), "{name}");
        }
        for name in ["", "login.js", "../login/login.js", "records.d.ts"] {
            assert!(asset(name).is_err(), "{name}");
        }
    }
}
