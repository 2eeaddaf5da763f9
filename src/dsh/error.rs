//! The ways in which a call to dsh fails.

use super::{call::Call, prose::Phrase};
use crate::{model::ErrorCode, problem::Problem};

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// dsh may or may not have acted.
    #[error("dsh does not answer: {0}")]
    Unreachable(String),
    #[error("dsh refused our login")]
    Unauthorized,
    /// dsh has the call under none of the names that we know.
    #[error("this dsh has no call for {call} (tried {tried}); upgrade dsh-gateway")]
    Missing { call: Call, tried: String },
    #[error("dsh refused: {message} ({code})")]
    Refused { code: String, message: String },
    #[error("dsh failed with HTTP 500 at {path}")]
    Failed { path: String },
    #[error("dsh gave an answer that this gateway does not understand: {0}")]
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
            let detail = "another dsh process is writing this session; \
                          close it there, or use another session";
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
