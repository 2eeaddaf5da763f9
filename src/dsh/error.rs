//! The ways in which a call to dsh fails.

use super::{call::Call, prose::Phrase};
use crate::model::{ErrorCode, Problem};

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// dsh may or may not have acted.
    #[error("{}", t!("dsh-does-not-answer", cause = _0))]
    Unreachable(String),
    #[error("{}", t!("dsh-refused-our-login"))]
    Unauthorized,
    /// dsh has the call under none of the names that we know.
    #[error("{}", t!("this-dsh-has-no-call", call, tried))]
    Missing { call: Call, tried: String },
    #[error("{}", t!("dsh-refused", message, code))]
    Refused { code: String, message: String },
    #[error("{}", t!("dsh-failed-with-http-500", path))]
    Failed { path: String },
    #[error("{}", t!("dsh-gave-answer-that-this-gateway", cause = _0))]
    Unexpected(String),
}

impl Error {
    /// Whether the connection is at fault, rather than the one call.
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Unauthorized)
    }

    pub fn is_missing(&self) -> bool {
        matches!(self, Self::Missing { .. })
    }

    /// Whether another dsh process is the session's writer.
    pub fn is_session_locked(&self) -> bool {
        matches!(self, Self::Refused { code, message }
            if code == "session/writer-held" || Phrase::SessionLocked.occurs_in(message))
    }
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        // The URL of a login holds dsh's token.
        let error = anyhow::Error::from(error.without_url());
        Self::Unreachable(error.root_cause().to_string())
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Unexpected(error.to_string())
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        if error.is_session_locked() {
            let detail = t!("another-dsh-process-is-writing");
            return Problem::new(ErrorCode::SessionLocked, detail);
        }
        let detail = error.to_string();
        match error {
            Error::Missing { .. } => Problem::new(ErrorCode::UnsupportedByDsh, detail),
            Error::Refused { .. } => Problem::new(ErrorCode::RefusedByDsh, detail),
            Error::Failed { .. } | Error::Unexpected(_) => {
                Problem::new(ErrorCode::DshFailed, detail)
            }
            Error::Unreachable(_) | Error::Unauthorized => {
                Problem::new(ErrorCode::DshUnreachable, detail)
            }
        }
    }
}
