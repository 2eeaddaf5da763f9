//! Lifts large pictures out of dsh's scripts and styles, into files that are fetched only when
//! they are shown. They are kept on disk, since a browser keeps the script past a restart.

use std::{io, ops::Range, path::PathBuf};

use axum::response::{IntoResponse, Response};
use base64::{Engine, engine::general_purpose::STANDARD};
use http::header;
use memchr::memmem;

use super::headers::IMMUTABLE;
use crate::{model::secret, platform};

pub const PATH: &str = "/gateway/pictures/";
/// A smaller one costs less than a request of its own would.
const MIN_BASE64: usize = 16 * 1024;
/// Those of dozens of releases. Past it, pictures stay where they are.
const MAX_FILES: usize = 512;
/// Each media type's subtype, and its file's ending.
const TYPES: [(&str, &str); 5] = [
    ("webp", "webp"),
    ("png", "png"),
    ("jpeg", "jpg"),
    ("gif", "gif"),
    ("svg+xml", "svg"),
];

#[derive(Clone, Copy)]
pub enum Holder {
    Script,
    Style,
}

#[derive(Clone)]
pub struct Pictures {
    pub folder: PathBuf,
}

impl Pictures {
    pub fn lift(&self, file: &[u8], holder: Holder) -> Vec<u8> {
        let (mut lifted, mut copied_to) = (Vec::with_capacity(file.len()), 0);
        for start in memmem::find_iter(file, "data:image/") {
            let Some((ending, base64)) = picture_at(file, start) else {
                continue;
            };
            let (before, after) = (&file[..start], &file[base64.end..]);
            let is_only_an_address = match holder {
                Holder::Style => before.ends_with(b"url(") && after.starts_with(b")"),
                Holder::Script => is_imported_asset(before, after, ending),
            };
            if is_only_an_address && let Ok(name) = self.keep(&file[base64.clone()], ending) {
                lifted.extend_from_slice(&file[copied_to..start]);
                lifted.extend_from_slice(format!("{PATH}{name}").as_bytes());
                copied_to = base64.end;
            }
        }
        lifted.extend_from_slice(&file[copied_to..]);
        lifted
    }

    /// Returns the file's name.
    fn keep(&self, base64: &[u8], ending: &str) -> io::Result<String> {
        let name = format!("{}.{ending}", secret::digest(base64));
        let path = self.folder.join(&name);
        if !path.exists() {
            platform::create_private_dir(&self.folder)?;
            if self.folder.read_dir()?.count() >= MAX_FILES {
                return Err(io::ErrorKind::QuotaExceeded.into());
            }
            platform::write_private(&path, STANDARD.decode(base64).map_err(io::Error::other)?)?;
        }
        Ok(name)
    }

    pub async fn serve(&self, name: &str) -> Option<Response> {
        let (digest, ending) = name.split_once('.')?;
        let (subtype, _) = TYPES.iter().find(|(_, known)| *known == ending)?;
        secret::decode(digest).filter(|hash| hash.len() == 32)?;
        let picture = tokio::fs::read(self.folder.join(name)).await.ok()?;
        // An SVG that is opened as a page must run nothing at our origin.
        let headers = [
            (header::CONTENT_TYPE, format!("image/{subtype}")),
            (header::CONTENT_SECURITY_POLICY, "sandbox".to_owned()),
        ];
        Some((headers, [(header::CACHE_CONTROL, IMMUTABLE)], picture).into_response())
    }
}

/// The ending for a large picture's `data:` URL, and where its base64 is.
fn picture_at(file: &[u8], start: usize) -> Option<(&'static str, Range<usize>)> {
    TYPES.iter().find_map(|(subtype, ending)| {
        let head = format!("data:image/{subtype};base64,");
        let rest = file[start..].strip_prefix(head.as_bytes())?;
        let length = rest
            .iter()
            .take_while(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte))
            .count();
        let start = start + head.len();
        (length >= MIN_BASE64).then_some((*ending, start..start + length))
    })
}

/// Code may take a `data:` URL apart. So only this is lifted: a file that dsh's bundler inlined,
/// and whose variable is used as nothing but a value in an object, such as an element's `src`.
///
/// ```text
/// //#region src/client/assets/welcome.webp
/// var welcome_default = "data:image/webp;base64,…";
/// ```
fn is_imported_asset(before: &[u8], after: &[u8], ending: &str) -> bool {
    let mut lines = before.rsplit(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
    let (Some(declaration), Some(region)) = (lines.next(), lines.next()) else {
        return false;
    };
    let variable = declaration
        .strip_prefix(b"var ")
        .and_then(|rest| rest.strip_suffix(b" = \""));
    let is_asset =
        region.starts_with(b"//#region src/client/assets/") && region.ends_with(ending.as_bytes());
    let Some(variable) = variable.filter(|_| is_asset && after.starts_with(b"\";")) else {
        return false;
    };
    memmem::find_iter(after, variable).all(|at| {
        let preceding = after[..at].trim_ascii_end().last();
        let following = after[at + variable.len()..].trim_ascii_start().first();
        matches!(preceding, Some(b':' | b'?')) && matches!(following, Some(b',' | b'}' | b':'))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_picture_is_lifted_only_where_nothing_but_its_address_is_used() {
        let folder = tempfile::tempdir().unwrap();
        let pictures = Pictures {
            folder: folder.path().join("pictures"),
        };
        let url = format!("data:image/png;base64,{}", "A".repeat(MIN_BASE64));
        let asset = format!("//#region src/client/assets/a.png\n\tvar a_default = \"{url}\";\n");
        for (holder, source, is_lifted) in [
            (
                Holder::Script,
                format!("{asset}jsx(\"img\", {{ src: dark ? a_default : other }})"),
                true,
            ),
            (
                Holder::Script,
                format!("{asset}({{ src: a_default }}); atob(a_default.slice(22))"),
                false,
            ),
            (Holder::Script, format!("{asset}decode(a_default)"), false),
            (Holder::Script, format!("const mine = \"{url}\";"), false),
            (
                Holder::Script,
                format!("css = \"a{{mask:url({url})}}\""),
                false,
            ),
            (Holder::Style, format!("a{{mask:url({url})}}"), true),
            (
                Holder::Style,
                "a{mask:url(data:image/png;base64,AAAA)}".to_owned(),
                false,
            ),
            (Holder::Style, format!("a{{mask:url({url}A)}}"), false),
        ] {
            let lifted = String::from_utf8(pictures.lift(source.as_bytes(), holder)).unwrap();
            let name = format!("{PATH}{}.png", secret::digest("A".repeat(MIN_BASE64)));
            assert!(
                lifted
                    == if is_lifted {
                        source.replace(&url, &name)
                    } else {
                        source
                    }
            );
        }
    }
}
