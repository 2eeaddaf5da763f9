//! What dsh's web server has at which address: its page, its API, and account sign-in.

use std::time::Duration;

use super::prose::Phrase;

/// The call with which dsh's page begins a sign-in. It names the page's own origin.
pub const SIGN_IN_START: &str = "/api/account/startSignIn";

/// Where, at that origin, the provider sends the browser back. dsh checks the `state` there.
pub const SIGN_IN_CALLBACK: &str = "/oauth/callback";

/// How long dsh waits for the browser to come back.
pub const SIGN_IN_LIFE: Duration = Duration::from_secs(10 * 60);

pub fn is_api(path: &str) -> bool {
    path == "/api" || path.starts_with("/api/")
}

pub fn is_index_path(path: &str) -> bool {
    matches!(path, "/" | "/index.html")
}

/// dsh 0.1.0 also serves its index at every path that no plugin has taken.
pub fn is_start_of_index(html: &[u8]) -> bool {
    Phrase::Index.occurs_in(&String::from_utf8_lossy(html))
}
