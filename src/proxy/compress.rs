//! Compresses replies as they stream.

use std::{io, mem::take};

use axum::{BoxError, response::Response};
use http::{HeaderMap, HeaderValue, StatusCode, header};
use http_body::Body as _;

use super::{
    body::{Filter, filtered},
    headers::{has_directive, is_type},
};

/// Below this, a reply fits one packet either way.
const WORTH_COMPRESSING: u64 = 1024;
/// Quality 11 saves a further tenth, and takes twenty times as long: longer than the first visitor's whole download.
const BROTLI_QUALITY: u32 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Coding {
    Brotli,
    Gzip,
}

impl Coding {
    /// The coding that the client likes best, brotli winning a tie (RFC 9110 §12.5.3).
    pub fn accepted_by(request: &HeaderMap) -> Option<Self> {
        let offers = request.get(header::ACCEPT_ENCODING)?.to_str().ok()?;
        let weight_of = |name: &str| {
            let mut offers = offers
                .split(',')
                .map(|offer| offer.split_once(';').unwrap_or((offer, "q=1")));
            let (_, weight) =
                offers.find(|(offered, _)| offered.trim().eq_ignore_ascii_case(name))?;
            Some(
                weight
                    .split_once('=')
                    .and_then(|(_, q)| q.trim().parse::<f32>().ok())
                    .unwrap_or(0.0),
            )
        };
        let [brotli, gzip] = [Self::Brotli, Self::Gzip].map(|coding| {
            weight_of(coding.name())
                .or_else(|| weight_of("*"))
                .unwrap_or(0.0)
        });
        if brotli > 0.0 && brotli >= gzip {
            Some(Self::Brotli)
        } else {
            (gzip > 0.0).then_some(Self::Gzip)
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Brotli => "br",
            Self::Gzip => "gzip",
        }
    }

    pub fn label(self, headers: &mut HeaderMap) {
        headers.insert(
            header::CONTENT_ENCODING,
            HeaderValue::from_static(self.name()),
        );
        headers.remove(header::CONTENT_LENGTH);
        headers.remove(header::ACCEPT_RANGES);
    }

    pub fn compress(self, bytes: &[u8]) -> Result<Vec<u8>, BoxError> {
        let mut encoder = Encoder::new(self, 22);
        encoder.writer().write_all(bytes)?;
        encoder.finish()
    }
}

/// Event streams are not among these: a compressor would hold their events back.
pub fn is_compressible(headers: &HeaderMap) -> bool {
    let types = [
        "application/json",
        "application/javascript",
        "application/x-ndjson",
        "application/wasm",
        "image/svg",
        "font/ttf",
    ];
    let is_text = is_type(headers, "text/") && !is_type(headers, "text/event-stream");
    (is_text || types.iter().any(|it| is_type(headers, it)))
        && !headers.contains_key(header::CONTENT_ENCODING)
        && !has_directive(headers, "no-transform")
}

pub fn compressed(mut response: Response, coding: Coding) -> Response {
    let is_small = response
        .body()
        .size_hint()
        .upper()
        .is_some_and(|size| size < WORTH_COMPRESSING);
    if is_small || response.status() != StatusCode::OK || !is_compressible(response.headers()) {
        return response;
    }
    let headers = response.headers_mut();
    coding.label(headers);
    headers.append(header::VARY, HeaderValue::from_static("accept-encoding"));
    // A strong tag promises these very bytes (RFC 9110 §8.8.3).
    if let Some(tag) = headers
        .get_mut(header::ETAG)
        .filter(|tag| tag.as_bytes().starts_with(b"\""))
        && let Ok(weak) = HeaderValue::from_bytes(&[b"W/", tag.as_bytes()].concat())
    {
        *tag = weak;
    }
    response.map(|body| filtered(body, Encoder::new(coding, 18)))
}

enum Encoder {
    Brotli(Box<brotli::CompressorWriter<Vec<u8>>>),
    Gzip(flate2::write::GzEncoder<Vec<u8>>),
}

impl Encoder {
    fn new(coding: Coding, brotli_window_bits: u32) -> Self {
        match coding {
            Coding::Brotli => Self::Brotli(
                brotli::CompressorWriter::new(
                    Vec::new(),
                    16 * 1024,
                    BROTLI_QUALITY,
                    brotli_window_bits,
                )
                .into(),
            ),
            Coding::Gzip => Self::Gzip(flate2::write::GzEncoder::new(
                Vec::new(),
                flate2::Compression::default(),
            )),
        }
    }

    fn writer(&mut self) -> &mut dyn io::Write {
        match self {
            Self::Brotli(encoder) => encoder,
            Self::Gzip(encoder) => encoder,
        }
    }
}

impl Filter for Encoder {
    /// Flushes, so that a reply that trickles still arrives as it is written.
    fn push(&mut self, chunk: &[u8]) -> Result<Vec<u8>, BoxError> {
        self.writer().write_all(chunk)?;
        self.writer().flush()?;
        Ok(take(match self {
            Self::Brotli(encoder) => encoder.get_mut(),
            Self::Gzip(encoder) => encoder.get_mut(),
        }))
    }

    fn finish(self) -> Result<Vec<u8>, BoxError> {
        Ok(match self {
            Self::Brotli(encoder) => encoder.into_inner(),
            Self::Gzip(encoder) => encoder.finish()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_decide_the_coding() {
        for (offers, expected) in [
            ("gzip, deflate, br, zstd", Some(Coding::Brotli)),
            ("GZIP", Some(Coding::Gzip)),
            ("br;q=0.5, gzip; q=0.8", Some(Coding::Gzip)),
            ("gzip;q=0", None),
            ("*, br;q=0", Some(Coding::Gzip)),
            ("identity", None),
        ] {
            let request =
                HeaderMap::from_iter([(header::ACCEPT_ENCODING, HeaderValue::from_static(offers))]);
            assert_eq!(Coding::accepted_by(&request), expected, "{offers}");
        }
    }
}
