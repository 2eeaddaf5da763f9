//! Every error code of the API, with its HTTP status.

use std::fmt;

use http::StatusCode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Advice, Approval};

/// The body of every refusal or failure.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ErrorBody {
    pub error: ErrorCode,
    /// What happened and what to do.
    pub detail: String,
    /// The advice in `detail`, for an app that gives its own in its place.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub advice: Vec<Advice>,
    /// With `conflict`: the files that are in the way.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    /// With `already_decided`: what was decided.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval: Option<Box<Approval>>,
}

macro_rules! error_codes {
    ($($status:ident: $($code:ident),+;)+) => {
        /// Stable, for programs to act on.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "snake_case")]
        pub enum ErrorCode { $($($code,)+)+ }

        impl ErrorCode {
            pub const ALL: &[Self] = &[$($(Self::$code,)+)+];

            pub fn status(self) -> StatusCode {
                match self { $($(Self::$code)|+ => StatusCode::$status,)+ }
            }
        }
    };
}

error_codes! {
    BAD_REQUEST: BadAnswer, BadBody, BadCookie, BadCwd, BadFraming, BadHanaOrigin, BadHost,
        BadMethod, BadQuery, BadRequest, BadTarget, BadUpgrade, UnknownValue, UnpricedModel,
        UpgradeMissing;
    UNAUTHORIZED: BadLoginCode, LinkExpired, LinkUsed, Unauthorized;
    FORBIDDEN: BadLink, CrossSite, DshProcess, ForeignOrigin, OtherUser, PairingRequired,
        PluginSurfaceSessionExpired,
        PluginSurfaceSessionInvalid, PluginSurfaceSessionRequired, TokenRequired, UnlistedHost;
    NOT_FOUND: NotFound, UnknownApproval, UnknownDevice, UnknownOp, UnknownSession;
    METHOD_NOT_ALLOWED: MethodNotAllowed;
    CONFLICT: AlreadyDecided, Conflict, NoKey, NoSnapshot, OpEnded, ProjectBusy,
        DshIncompatible, NoPublicAddress, PresetConflict, RefusedByDsh,
        SessionArchived, SessionBusy, SessionLocked;
    PAYLOAD_TOO_LARGE: TooLarge;
    UNPROCESSABLE_ENTITY: IdempotencyKeyReused;
    TOO_MANY_REQUESTS: TooManyLogins;
    NOT_IMPLEMENTED: UnsupportedByDsh;
    BAD_GATEWAY: BalanceFailed, DshFailed, DshUnreachable;
    SERVICE_UNAVAILABLE: CsvFailed, GitFailed, DshNotReady, Internal, LedgerUnavailable, Stopping;
    GATEWAY_TIMEOUT: DshTimeout, Unconfirmed;
}

impl ErrorCode {
    /// Whether the caller asked wrongly, so that asking again in the same way is of no use.
    pub fn is_bad_usage(self) -> bool {
        matches!(
            self.status(),
            StatusCode::BAD_REQUEST | StatusCode::PAYLOAD_TOO_LARGE
        )
    }

    /// Whether it ends by itself once dsh is back.
    pub fn means_dsh_is_away(self) -> bool {
        matches!(
            self,
            Self::DshFailed | Self::DshUnreachable | Self::DshNotReady | Self::DshTimeout
        )
    }
}

/// As it is spelled in JSON.
impl fmt::Display for ErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
