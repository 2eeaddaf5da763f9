//! Turns, how they end, and changes to the session itself.

use serde::Deserialize;

use super::read;
use crate::{
    dsh::json::lenient,
    model::{
        Hint, Message, RetryCause,
        log::{Ending, Kind},
    },
};

const NO_KEY: &str = "MISSING_CREDENTIAL";

/// Why a request to the model failed.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Failure {
    #[serde(deserialize_with = "lenient")]
    message: Option<String>,
    #[serde(deserialize_with = "lenient")]
    code: String,
    /// The provider's HTTP status.
    #[serde(deserialize_with = "lenient")]
    pub status: Option<u16>,
}

impl Failure {
    /// Whether the model never took the request, so that it cannot have been billed.
    pub fn is_refusal(&self) -> bool {
        // Before 0.2 a stream that broke has the same code, and begins "DeepSeek API stream".
        let said = self.message.as_deref().unwrap_or_default();
        let never_connected = self.is_transport() && said.starts_with("DeepSeek API request to");
        self.status.is_some() || self.code == NO_KEY || never_connected
    }

    pub fn is_transport(&self) -> bool {
        self.code == "TRANSPORT"
    }

    pub fn retry_cause(&self) -> RetryCause {
        match (self.code.as_str(), self.status) {
            ("RATE_LIMIT", _) | (_, Some(429)) => RetryCause::RateLimit,
            ("SERVER", _) | (_, Some(500..)) => RetryCause::ServerError,
            ("TRANSPORT" | "TIMEOUT" | "STREAM_CLOSED", _) => RetryCause::Unreachable,
            _ => RetryCause::BadReply,
        }
    }

    /// An empty balance can come with the status of a rate limit.
    fn is_passing(&self) -> bool {
        const CODES: [&str; 6] = [
            "RATE_LIMIT",
            "SERVER",
            "TRANSPORT",
            "TIMEOUT",
            "STREAM_CLOSED",
            "EMPTY_RESPONSE",
        ];
        let by_status = matches!(self.status, Some(408 | 429 | 500..)) && self.code != "QUOTA";
        by_status || CODES.contains(&self.code.as_str())
    }

    fn explain(&self) -> Message {
        let said = self
            .message
            .clone()
            .map_or_else(|| message!("model-request-failed"), Message::from);
        let advice = match (self.code.as_str(), self.status) {
            (NO_KEY, _) => {
                return Hint::NoKey.after(message!("turn-failed-no-key", said));
            }
            ("QUOTA", _) | (_, Some(402)) => {
                message!("turn-failed-no-balance")
            }
            ("AUTH", _) => {
                return Hint::KeyRefused.after(message!("turn-failed-key-refused", said));
            }
            ("CONTENT_REFUSED", _) => {
                message!("turn-failed-content-refused")
            }
            _ => return said,
        };
        message!("turn-failure-with-dsh-words", advice, said)
    }
}

pub fn started(data: &str) -> Option<Kind> {
    #[derive(Deserialize)]
    struct Started {
        turn: i64,
    }
    Some(Kind::TurnStarted(read::<Started>(data)?.turn))
}

/// A turn ends however its reason is written, and an unknown reason is never success.
pub fn ended(data: &str) -> Option<Kind> {
    #[derive(Default, Deserialize)]
    struct Ended {
        reason: Reason,
    }
    #[derive(Default, Deserialize)]
    struct Reason {
        kind: String,
        #[serde(default, deserialize_with = "lenient")]
        reason: Cause,
        #[serde(default, deserialize_with = "lenient")]
        error: Failure,
    }
    #[derive(Default, Deserialize)]
    struct Cause {
        kind: String,
    }
    let Ended { reason } = read(data).unwrap_or_default();
    Some(Kind::TurnEnded(match reason.kind.as_str() {
        "completed" => Ending::Completed,
        "max-tokens" => Ending::MaxTokens,
        "blocked" => Ending::Blocked,
        "interrupted" => Ending::Interrupted,
        "aborted" if reason.reason.kind == "disposed" => Ending::Interrupted,
        "aborted" | "forked" => Ending::Aborted,
        "error" if reason.error.is_passing() => Ending::Unavailable(reason.error.explain()),
        "error" => Ending::Failed(reason.error.explain()),
        other => Ending::Failed(message!("turn-ending-unknown", other)),
    }))
}

pub fn titled(data: &str) -> Option<Kind> {
    #[derive(Deserialize)]
    struct Titled {
        title: String,
    }
    Some(Kind::Titled(read::<Titled>(data)?.title))
}

pub fn folder_changed(data: &str) -> Option<Kind> {
    #[derive(Deserialize)]
    struct Changed {
        cwd: String,
    }
    Some(Kind::FolderChanged(read::<Changed>(data)?.cwd))
}

pub fn goal_changed(data: &str) -> Option<Kind> {
    #[derive(Deserialize)]
    struct Change {
        goal: Option<Goal>,
        cleared: Option<Goal>,
        operation: Option<String>,
    }
    #[derive(Deserialize)]
    struct Goal {
        id: String,
        phase: Option<String>,
    }
    let Change {
        goal,
        cleared,
        operation,
    } = read(data)?;
    let active = goal
        .as_ref()
        .is_some_and(|goal| goal.phase.as_deref() == Some("active"));
    Some(Kind::GoalChanged {
        id: goal.or(cleared)?.id,
        active,
        resumed: operation.as_deref() == Some("resume"),
    })
}

pub fn mode_changed(data: &str) -> Option<Kind> {
    #[derive(Deserialize)]
    struct Changed {
        mode: crate::model::PermissionMode,
    }
    Some(Kind::ModeChanged(read::<Changed>(data)?.mode))
}
