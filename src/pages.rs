//! The gateway's own pages: the console, an approval, logging in, and errors for a person to read.

use axum::response::{IntoResponse, Response};
use base64::{Engine, engine::general_purpose::STANDARD};
use http::{HeaderMap, HeaderValue, StatusCode, header};
use sha2::{Digest, Sha256};

use crate::{
    model::{ErrorCode, Language},
    problem::Problem,
    text::escape_html,
};

const STYLE: &str = concat!(
    include_str!("../pages/base.css"),
    include_str!("../pages/notice.css")
);
const LOGIN_SCRIPT: &str = include_str!("../pages/login.js");

macro_rules! assets {
    (console: $($name:literal)+; shared: $($shared:literal)+) => {
        &[
            $(($name, include_str!(concat!("../pages/console/", $name))),)+
            $(($shared, include_str!(concat!("../pages/shared/", $shared))),)+
        ]
    };
}

const ASSETS: &[(&str, &str)] = assets! {
    console: "api.js" "approval.js" "approval-page.js" "console.js" "devices.js" "dom.js"
        "format.js" "frame.js" "ops.js" "search.js" "spend.js" "state.js";
    shared: "op-status.js" "question.js" "visible.js"
};
const CONSOLE_STYLE: &str = concat!(
    include_str!("../pages/base.css"),
    include_str!("../pages/console/console.css")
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
    let script = ASSETS.iter().find(|(known, _)| *known == name);
    let (media_type, text) = match script {
        Some((_, text)) => ("text/javascript; charset=utf-8", *text),
        None if name == "console.css" => ("text/css; charset=utf-8", CONSOLE_STYLE),
        None => {
            let detail = "the console has no such file";
            return Err(Problem::new(ErrorCode::NotFound, detail));
        }
    };
    Ok(([(header::CONTENT_TYPE, media_type)], text).into_response())
}

/// The reader's language, if the request is a browser going to a page.
pub fn navigation(headers: &HeaderMap) -> Option<Language> {
    let accept = headers.get(header::ACCEPT)?;
    let wants_page = accept.as_bytes().starts_with(b"text/html");
    wants_page.then(|| language(headers))
}

fn language(headers: &HeaderMap) -> Language {
    let chinese = headers
        .get(header::ACCEPT_LANGUAGE)
        .is_some_and(|wanted| wanted.as_bytes().starts_with(b"zh"));
    if chinese { Language::Zh } else { Language::En }
}

/// Holds no secret: the link's code is in the fragment, and the script spends it.
pub fn login(headers: &HeaderMap) -> Response {
    let language = language(headers);
    let failed = language.pick(
        "这个链接已经用过，或已超过十分钟。请在网关所在的电脑上运行 dsh-gateway open\
         （其他设备用 dsh-gateway pair）获取新链接。",
        "This link has been used, or is over ten minutes old. For a new one, run dsh-gateway open \
         on the gateway's machine, or dsh-gateway pair for another device.",
    );
    let (title, failed_title) =
        language.pick(("正在登录…", "无法登录"), ("Logging in…", "Cannot log in"));
    let body = format!(
        "<h1 id=\"working\">{title}</h1>\
         <div id=\"failed\" hidden><h1>{failed_title}</h1><p>{failed}</p></div>"
    );
    document(language, title, &body, LOGIN_SCRIPT)
}

/// While dsh is away the page reloads itself, and so becomes dsh's page once that is back.
pub fn problem(problem: &Problem, language: Language) -> Response {
    let waiting = problem.code.means_dsh_is_away();
    let (title, hint) = match problem.status {
        _ if waiting => language.pick(
            ("正在等待 dsh", "dsh 就绪后，本页会自动恢复。"),
            (
                "Waiting for dsh",
                "This page recovers by itself when dsh is ready.",
            ),
        ),
        StatusCode::UNAUTHORIZED => language.pick(
            (
                "请先登录",
                "在网关所在的电脑上运行 dsh-gateway open 获取登录链接；\
                 手机等其他设备用 dsh-gateway pair。",
            ),
            ("Please log in", ""),
        ),
        _ if problem.code == ErrorCode::BadLink => language.pick(
            ("链接已失效", "待处理的请求都在控制台里。"),
            ("This link no longer works", ""),
        ),
        StatusCode::FORBIDDEN => language.pick(("访问被拒绝", ""), ("Not allowed", "")),
        _ => language.pick(("出错了", ""), ("Something went wrong", "")),
    };
    let body = format!(
        "<h1>{title}</h1><p>{hint}</p><pre>{}</pre><small>{}</small>",
        escape_html(&problem.detail),
        problem.code
    );
    let mut response = document(language, title, &body, "");
    *response.status_mut() = problem.status;
    if waiting {
        response
            .headers_mut()
            .insert(header::REFRESH, RELOAD_SECONDS);
    }
    response
}

fn document(language: Language, title: &str, body: &str, script: &str) -> Response {
    let html = format!(
        "<!doctype html><html lang=\"{language}\"><meta charset=\"utf-8\">\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{title}</title><link rel=\"icon\" href=\"data:,\"><style>{STYLE}</style>\
         <main>{body}</main><script>{script}</script></html>"
    );
    let hash = |source: &str| STANDARD.encode(Sha256::digest(source));
    let policy = format!(
        "default-src 'none'; style-src 'sha256-{}'; script-src 'sha256-{}'; connect-src 'self'; \
         img-src data:; base-uri 'none'",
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
