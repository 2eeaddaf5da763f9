//! Lets the browser come back from signing in to a DeepSeek account.
//!
//! It comes from the provider's site, and it has no cookie of ours if Hana handed the sign-in to
//! the system's browser. So the callback needs no credential, but only while a sign-in that a
//! visitor began is under way. Its `state` goes from dsh straight to the provider, so only dsh
//! can check that.

use std::time::Instant;

use http::{Method, StatusCode, request::Parts};
use parking_lot::{Mutex, MutexGuard};
use tokio_util::sync::CancellationToken;

use crate::dsh::web::{SIGN_IN_CALLBACK, SIGN_IN_LIFE};

/// dsh runs one sign-in at a time.
#[derive(Default)]
pub struct SignIn(Mutex<Option<Attempt>>);

struct Attempt {
    deadline: Instant,
    /// Cancelled if the visitor who began it is revoked, or the gateway stops.
    disconnect: CancellationToken,
}

impl SignIn {
    fn attempt(&self) -> MutexGuard<'_, Option<Attempt>> {
        self.0.lock()
    }

    pub fn begin(&self, disconnect: CancellationToken) {
        let deadline = Instant::now() + SIGN_IN_LIFE;
        *self.attempt() = Some(Attempt {
            deadline,
            disconnect,
        });
    }

    /// If this request may be the callback, the `disconnect` token of whoever began the sign-in.
    pub(super) fn awaits(&self, request: &Parts, now: Instant) -> Option<CancellationToken> {
        if request.method != Method::GET || request.uri.path() != SIGN_IN_CALLBACK {
            return None;
        }
        let attempt = self.attempt();
        let Attempt {
            deadline,
            disconnect,
        } = attempt.as_ref()?;
        let is_open = now < *deadline && !disconnect.is_cancelled();
        is_open.then(|| disconnect.clone())
    }

    /// dsh refuses a wrong `state` and goes on waiting, so a stranger cannot end a sign-in.
    pub fn callback_answered(&self, status: StatusCode) {
        if status.is_success() || status.is_redirection() {
            *self.attempt() = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use http::Request;

    use super::*;

    const CALLBACK: &str = "/oauth/callback?code=c&state=s";

    fn request(method: &str, target: &str) -> Parts {
        Request::builder()
            .method(method)
            .uri(target)
            .body(())
            .unwrap()
            .into_parts()
            .0
    }

    fn admits(sign_in: &SignIn, method: &str, target: &str) -> bool {
        sign_in
            .awaits(&request(method, target), Instant::now())
            .is_some()
    }

    fn begun() -> (SignIn, CancellationToken) {
        let (sign_in, disconnect) = (SignIn::default(), CancellationToken::new());
        sign_in.begin(disconnect.clone());
        (sign_in, disconnect)
    }

    #[test]
    fn a_sign_in_opens_the_callback_and_nothing_else() {
        assert!(!admits(&SignIn::default(), "GET", CALLBACK));
        let (sign_in, _) = begun();
        assert!(admits(&sign_in, "GET", CALLBACK));
        assert!(!admits(&sign_in, "POST", CALLBACK));
        for target in ["/", "/oauth/callback/", "/oauth/callback/../../api/file"] {
            assert!(!admits(&sign_in, "GET", target), "{target}");
        }
    }

    #[test]
    fn the_callback_closes_once_dsh_has_taken_it() {
        let (sign_in, _) = begun();
        sign_in.callback_answered(StatusCode::BAD_REQUEST);
        assert!(admits(&sign_in, "GET", CALLBACK));
        sign_in.callback_answered(StatusCode::FOUND);
        assert!(!admits(&sign_in, "GET", CALLBACK));
    }

    #[test]
    fn the_callback_closes_when_the_device_that_began_is_revoked() {
        let (sign_in, disconnect) = begun();
        disconnect.cancel();
        assert!(!admits(&sign_in, "GET", CALLBACK));
    }

    #[test]
    fn the_callback_closes_when_dsh_stops_waiting() {
        let (sign_in, _) = begun();
        let after = |wait| sign_in.awaits(&request("GET", CALLBACK), Instant::now() + wait);
        assert!(after(SIGN_IN_LIFE / 2).is_some());
        assert!(after(SIGN_IN_LIFE).is_none());
    }
}
