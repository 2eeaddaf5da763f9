//! dsh's static files: each compressed once, and kept by browsers where its address names its
//! contents.
//!
//! A file is fetched from dsh every time, which on loopback costs little, and only its compressed
//! form is kept, under the hash of its contents. So nothing here can be stale.

use std::{sync::Arc, time::Duration};

use axum::{BoxError, body::Body, response::Response};
use futures_util::{StreamExt, stream};
use http::{HeaderValue, Method, StatusCode, header, request::Parts, uri::PathAndQuery};
use sha1::{Digest, Sha1};
use tokio::sync::Semaphore;

use super::{
    compress::{Coding, is_compressible},
    file_cache::{FileCache, Key},
    headers::{IMMUTABLE, has_directive, is_type},
    pictures::{Holder, Pictures},
};
use crate::model::{ErrorCode, Problem};

/// A larger file streams through like any other reply.
const MAX_FILE: usize = 32 << 20;
/// Bounds the memory that whole files take while they are hashed and compressed.
const AT_ONCE: usize = 8;
/// After this a file streams through, so that a plugin's stalled files cannot hold up the page.
const TURN_TIMEOUT: Duration = Duration::from_secs(5);

const STATIC_PREFIXES: [&str; 3] = ["/assets/", "/plugins/", "/favicon"];
/// A shorter `rev` could match a hash by chance.
const MIN_REV_LENGTH: usize = 8;

const REVALIDATE: HeaderValue = HeaderValue::from_static("private, no-cache");

/// What matters of a request that may be for a static file.
pub struct Wanted {
    target: PathAndQuery,
    coding: Option<Coding>,
    known_tags: Option<HeaderValue>,
    /// A preview could not fetch a lifted picture.
    is_for_dshs_page: bool,
}

impl Wanted {
    pub fn by(request: &Parts, is_guest: bool) -> Option<Self> {
        let target = request.uri.path_and_query()?;
        let is_static = STATIC_PREFIXES
            .iter()
            .any(|prefix| target.path().starts_with(prefix));
        if request.method != Method::GET || !is_static {
            return None;
        }
        Some(Self {
            target: target.clone(),
            is_for_dshs_page: !is_guest,
            coding: Coding::accepted_by(&request.headers),
            known_tags: request.headers.get(header::IF_NONE_MATCH).cloned(),
        })
    }

    /// Vite puts a hash in each asset's name. dsh 0.1.0 gives a plugin's bundle the start of its
    /// SHA-1 as `rev`, but serves today's bytes for any `rev`, so that is checked.
    fn names_contents(&self, hash: &str) -> bool {
        let query = self.target.query().unwrap_or_default();
        let rev = query.strip_prefix("rev=").unwrap_or_default();
        let rev_matches = rev.len() >= MIN_REV_LENGTH && hash.starts_with(rev);
        rev_matches || is_hashed_asset(self.target.path())
    }

    fn browser_has(&self, hash: &str) -> bool {
        let tags = self.known_tags.as_ref().and_then(|tags| tags.to_str().ok());
        tags.is_some_and(|tags| tags.contains(hash))
    }
}

/// As in `/assets/index-B3xk9_aZ.js`: a dash and eight characters that are not a plain word.
fn is_hashed_asset(path: &str) -> bool {
    let name = path.strip_prefix("/assets/").unwrap_or_default();
    let (stem, _extension) = name.split_once('.').unwrap_or_default();
    let Some([b'-', hash @ ..]) = stem.as_bytes().last_chunk::<9>() else {
        return false;
    };
    hash.iter()
        .any(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
}

/// HTML is not one: dsh 0.1.0 answers for a missing file with its index.
pub fn is_file<B>(response: &http::Response<B>) -> bool {
    let headers = response.headers();
    let types = [
        "text/javascript",
        "application/javascript",
        "text/css",
        "application/wasm",
        "font/",
        "image/",
    ];
    let plain =
        !headers.contains_key(header::CONTENT_ENCODING) && !has_directive(headers, "no-store");
    let has_file_type = types.iter().any(|prefix| is_type(headers, prefix));
    response.status() == StatusCode::OK && plain && has_file_type
}

fn holder_of_pictures(headers: &http::HeaderMap) -> Option<Holder> {
    if is_type(headers, "text/css") {
        return Some(Holder::Style);
    }
    is_type(headers, "text/javascript").then_some(Holder::Script)
}

pub struct Files {
    cache: Arc<FileCache>,
    turns: Semaphore,
    pub pictures: Pictures,
}

impl Files {
    pub fn new(pictures: Pictures, has_remote_users: bool) -> Self {
        Self {
            pictures,
            cache: FileCache::new(has_remote_users),
            turns: Semaphore::new(AT_ONCE),
        }
    }

    pub async fn serve(&self, wanted: Wanted, response: Response) -> Result<Response, Problem> {
        let served = self.try_serve(wanted, response).await;
        served.map_err(|error| {
            Problem::new(ErrorCode::DshFailed, t!("upstream-file-truncated", error))
        })
    }

    async fn try_serve(&self, wanted: Wanted, response: Response) -> Result<Response, BoxError> {
        let Ok(_turn) = tokio::time::timeout(TURN_TIMEOUT, self.turns.acquire()).await else {
            return Ok(response);
        };
        let (mut head, body) = response.into_parts();
        let mut chunks = body.into_data_stream();
        let mut file = Vec::new();
        let mut hasher = Sha1::new();
        while let Some(chunk) = chunks.next().await.transpose()? {
            hasher.update(&chunk);
            file.extend_from_slice(&chunk);
            if file.len() > MAX_FILE {
                let whole = stream::iter([Ok(file.into())]).chain(chunks);
                return Ok(Response::from_parts(head, Body::from_stream(whole)));
            }
        }
        let hash: String = hasher
            .finalize()
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();

        let headers = &mut head.headers;
        let lasts = has_directive(headers, "immutable") || wanted.names_contents(&hash);
        headers.insert(
            header::CACHE_CONTROL,
            if lasts { IMMUTABLE } else { REVALIDATE },
        );
        headers.insert(header::ETAG, format!("W/\"{hash}\"").try_into()?);
        headers.insert(header::VARY, HeaderValue::from_static("accept-encoding"));
        if wanted.browser_has(&hash) {
            headers.remove(header::CONTENT_LENGTH);
            head.status = StatusCode::NOT_MODIFIED;
            return Ok(Response::from_parts(head, Body::empty()));
        }
        let coding = match wanted.coding {
            Some(coding) if is_compressible(headers) => coding,
            _ => return Ok(Response::from_parts(head, file.into())),
        };
        coding.label(headers);
        let holder = holder_of_pictures(headers).filter(|_| wanted.is_for_dshs_page);
        let key = Key {
            hash,
            coding,
            has_pictures_lifted: holder.is_some(),
        };
        let pictures = self.pictures.clone();
        let contents = move || match holder {
            Some(holder) => pictures.lift(&file, holder),
            None => file,
        };
        let compressed = self.cache.compressed(key, contents).await?;
        Ok(Response::from_parts(head, compressed.into()))
    }
}
