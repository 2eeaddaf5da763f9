//! Puts our script at the top of dsh's page, as the page streams.

use std::{
    mem::take,
    sync::{Arc, LazyLock},
};

use axum::{BoxError, body::Body, response::Response};
use futures_util::{StreamExt, stream};
use http::{HeaderValue, StatusCode, header};
use lol_html::{
    element,
    html_content::ContentType,
    send::{Element, HtmlRewriter, Settings},
};
use parking_lot::Mutex;

use super::{
    body::{Filter, filtered},
    headers::{NO_STORE, is_type},
};
use crate::{dsh::web, text};

/// The files share one scope, and later ones use the constants of earlier ones as they load. So they
/// are listed in that order, and not embedded as a folder.
const SOURCES: [&str; 15] = [
    include_str!("../../theme/banner.js"),
    include_str!("../../theme/modules.js"),
    include_str!("../../theme/preload.js"),
    include_str!("../../theme/remote.js"),
    include_str!("../../theme/storage.js"),
    include_str!("../../theme/session.js"),
    include_str!("../../theme/frame.js"),
    include_str!("../../theme/theme.js"),
    include_str!("../../theme/console-tab.js"),
    include_str!("../../theme/previews.js"),
    include_str!("../../theme/connection.js"),
    include_str!("../../theme/slots.js"),
    include_str!("../../theme/approval-panel.js"),
    include_str!("../../theme/lost-script.js"),
    include_str!("../../theme/phone.js"),
];

static SCRIPT: LazyLock<String> = LazyLock::new(|| {
    format!(
        "(() => {{\n'use strict';\nconst TOKEN_MAP = {};\nconst PHONE_STYLE = {};\n\
         const SLOT_STYLE = {};\n{}}})()",
        include_str!("../../theme/tokens.json"),
        serde_json::json!(include_str!("../../theme/phone.css")),
        serde_json::json!(include_str!("../../theme/slots.css")),
        SOURCES.concat()
    )
});

/// A page with a policy of its own, or a download, is not the index.
pub fn is_page<B>(response: &http::Response<B>) -> bool {
    let headers = response.headers();
    let foreign = [
        header::CONTENT_SECURITY_POLICY,
        header::CONTENT_DISPOSITION,
        header::CONTENT_ENCODING,
    ];
    response.status() == StatusCode::OK
        && is_type(headers, "text/html")
        && !foreign.iter().any(|name| headers.contains_key(name))
}

/// Rewrites a page only if it begins as dsh's index does. A plugin's own page is left as it is.
pub async fn rewrite_if_index(response: Response, hana_origin: Option<&str>) -> Response {
    let (head, body) = response.into_parts();
    let mut chunks = body.into_data_stream();
    // dsh writes its index all at once. Waiting for more would hold back a page that trickles.
    let Some(first) = chunks.next().await else {
        return Response::from_parts(head, Body::empty());
    };
    let is_index = first
        .as_ref()
        .is_ok_and(|html| web::is_start_of_index(html));
    let whole = Body::from_stream(stream::iter([first]).chain(chunks));
    let response = Response::from_parts(head, whole);
    if is_index {
        rewrite(response, hana_origin)
    } else {
        response
    }
}

pub fn rewrite(mut response: Response, hana_origin: Option<&str>) -> Response {
    let headers = response.headers_mut();
    for stale in [header::CONTENT_LENGTH, header::ETAG, header::LAST_MODIFIED] {
        headers.remove(stale);
    }
    // A kept index would name bundles that no longer exist. dsh's own <meta charset> comes too late
    // to count.
    headers.insert(header::CACHE_CONTROL, NO_STORE);
    headers.insert(
        header::CONTENT_TYPE,
        HeaderValue::from_static("text/html; charset=utf-8"),
    );
    let script = format!(
        "<script data-hana-origin=\"{}\">{}</script>",
        text::escape_html(hana_origin.unwrap_or("")),
        *SCRIPT
    );
    response.map(|body| filtered(body, injector(script)))
}

struct Injector<Sink: lol_html::OutputSink> {
    rewriter: HtmlRewriter<'static, Sink>,
    output: Arc<Mutex<Vec<u8>>>,
}

fn injector(script: String) -> impl Filter {
    let mut script = Some(script);
    let inject = element!("head, script, body", move |element: &mut Element| {
        match script.take() {
            Some(script) if element.tag_name() == "script" => {
                element.before(&script, ContentType::Html)
            }
            Some(script) => element.prepend(&script, ContentType::Html),
            None => {}
        }
        Ok(())
    });
    // Browsers fetch a manifest without cookies unless told otherwise.
    let manifest = element!("link[rel=manifest]", |manifest: &mut Element| {
        manifest.set_attribute("crossorigin", "use-credentials")?;
        Ok(())
    });
    let settings = Settings::new_send()
        .append_element_content_handler(inject)
        .append_element_content_handler(manifest);
    let output = Arc::<Mutex<Vec<u8>>>::default();
    let sink = output.clone();
    let sink = move |bytes: &[u8]| sink.lock().extend_from_slice(bytes);
    Injector {
        rewriter: HtmlRewriter::new(settings, sink),
        output,
    }
}

fn drain(output: &Mutex<Vec<u8>>) -> Vec<u8> {
    take(&mut output.lock())
}

impl<Sink: lol_html::OutputSink + Send + 'static> Filter for Injector<Sink> {
    fn push(&mut self, chunk: &[u8]) -> Result<Vec<u8>, BoxError> {
        self.rewriter.write(chunk)?;
        Ok(drain(&self.output))
    }

    fn finish(self) -> Result<Vec<u8>, BoxError> {
        self.rewriter.end()?;
        Ok(drain(&self.output))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_script_of_the_theme_folder_is_left_out() {
        let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/theme")).unwrap();
        let mut scripts: Vec<_> = folder
            .map(|entry| entry.unwrap().path())
            .filter(|path| path.extension().is_some_and(|ending| ending == "js"))
            .map(|path| std::fs::read_to_string(path).unwrap())
            .collect();
        let mut listed = SOURCES;
        scripts.sort();
        listed.sort();
        assert!(scripts == listed, "SOURCES and theme/*.js differ");
    }

    #[test]
    fn the_script_goes_in_once_however_the_page_is_split() {
        let page =
            "<html><!-- <head> --><HEAD><script>'<head>会'</script></head><body></body></html>";
        for size in 1..page.len() {
            let mut filter = injector("<i>".into());
            let mut output: Vec<u8> = page
                .as_bytes()
                .chunks(size)
                .flat_map(|chunk| filter.push(chunk).unwrap())
                .collect();
            output.extend(filter.finish().unwrap());
            assert_eq!(
                String::from_utf8(output).unwrap(),
                page.replace("<HEAD>", "<HEAD><i>")
            );
        }
    }

    #[test]
    fn nothing_in_the_script_ends_its_element() {
        assert!(!SCRIPT.to_lowercase().contains("</script") && !SCRIPT.contains("<!--"));
    }
}
