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
/// For whatever a browser waits for.
const BROTLI_QUALITY: u32 = 5;
/// It saves a further seventh, and takes sixty times as long.
const BEST_BROTLI_QUALITY: u32 = 11;
/// A whole file is compressed once and kept, so it gets a large window: 4 MiB.
const FILE_WINDOW_BITS: u32 = 22;
/// A stream holds its window for as long as it is open, so it gets a small one: 256 KiB.
const STREAM_WINDOW_BITS: u32 = 18;
const BROTLI_BUFFER: usize = 16 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Coding {
    Brotli,
    Gzip,
}

impl Coding {
    /// The coding that the client likes best, brotli winning a tie (RFC 9110 §12.5.3).
    pub fn accepted_by(request: &HeaderMap) -> Option<Self> {
        let offers = request.get(header::ACCEPT_ENCODING)?.to_str().ok()?;
        let weight = |coding: Self| {
            let named = weight_of(coding.name(), offers);
            named.or_else(|| weight_of("*", offers)).unwrap_or(0.0)
        };
        let brotli = weight(Self::Brotli);
        let gzip = weight(Self::Gzip);
        if brotli > 0.0 && brotli >= gzip {
            Some(Self::Brotli)
        } else if gzip > 0.0 {
            Some(Self::Gzip)
        } else {
            None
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
        let mut encoder = Encoder::new(self, FILE_WINDOW_BITS);
        encoder.writer().write_all(bytes)?;
        encoder.finish()
    }
}

/// Compresses a file's brotli form again, as well as brotli can.
pub fn tighten_brotli(mut compressed: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = brotli::CompressorWriter::new(
        Vec::new(),
        BROTLI_BUFFER,
        BEST_BROTLI_QUALITY,
        FILE_WINDOW_BITS,
    );
    brotli::BrotliDecompress(&mut compressed, &mut encoder)?;
    Ok(encoder.into_inner())
}

/// The weight of `name` in a list such as `br;q=0.5, gzip`. One that cannot be read counts as 0.
fn weight_of(name: &str, offers: &str) -> Option<f32> {
    for offer in offers.split(',') {
        let (offered, parameter) = offer.split_once(';').unwrap_or((offer, "q=1"));
        if offered.trim().eq_ignore_ascii_case(name) {
            let (_, weight) = parameter.split_once('=').unwrap_or_default();
            return Some(weight.trim().parse().unwrap_or(0.0));
        }
    }
    None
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
    (is_text || types.iter().any(|prefix| is_type(headers, prefix)))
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
    if let Some(tag) = headers.get_mut(header::ETAG)
        && tag.as_bytes().starts_with(b"\"")
        && let Ok(weak) = HeaderValue::from_bytes(&[b"W/", tag.as_bytes()].concat())
    {
        *tag = weak;
    }
    response.map(|body| filtered(body, Encoder::new(coding, STREAM_WINDOW_BITS)))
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
                    BROTLI_BUFFER,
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
        let output = match self {
            Self::Brotli(encoder) => encoder.get_mut(),
            Self::Gzip(encoder) => encoder.get_mut(),
        };
        Ok(take(output))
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
