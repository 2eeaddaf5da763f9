//! The ways in which a call to dsh fails.

use super::{call::Call, prose::Phrase};
use crate::model::{ErrorCode, Message, Problem};

#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", self.to_message())]
pub enum Error {
    /// dsh may or may not have acted.
    Unreachable(Message),
    Unauthorized,
    /// dsh has the call under none of the names that we know.
    Missing {
        call: Call,
        tried: String,
    },
    Refused {
        code: String,
        message: String,
    },
    Failed {
        path: String,
    },
    Unexpected(Message),
}

impl Error {
    pub fn to_message(&self) -> Message {
        match self {
            Self::Unreachable(cause) => message!("dsh-unreachable", cause),
            Self::Unauthorized => message!("dsh-login-refused"),
            Self::Missing { call, tried } => message!("dsh-call-missing", call, tried),
            Self::Refused { code, message } => message!("dsh-call-refused", message, code),
            Self::Failed { path } => message!("dsh-internal-error", path),
            Self::Unexpected(cause) => message!("dsh-reply-unexpected", cause),
        }
    }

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
        Self::Unreachable(error.root_cause().to_string().into())
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Unexpected(error.to_string().into())
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        if error.is_session_locked() {
            let detail = message!("session-locked");
            return Problem::new(ErrorCode::SessionLocked, detail);
        }
        let detail = error.to_message();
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
