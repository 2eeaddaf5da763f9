//! Ids, each of its own type, so that one cannot be passed as another.

use std::{borrow::Borrow, fmt, ops::Deref};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$meta:meta])* $name:ident;)+) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize, JsonSchema)]
        #[serde(transparent)]
        #[schemars(inline)]
        pub struct $name(String);

        impl From<String> for $name {
            fn from(id: String) -> Self {
                Self(id)
            }
        }

        impl From<&str> for $name {
            fn from(id: &str) -> Self {
                Self(id.to_owned())
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    )+};
}

ids! {
    OpId;
    SessionId;
    ApprovalId;
    /// Of a message in dsh's log. It survives a fork and an upgrade of dsh.
    MessageId;
    /// Of a tool call. Some providers reuse them.
    CallId;
    /// Of a background job, within its session.
    JobId;
    /// What dsh wants back with the answer to a request for a decision.
    Ticket;
}

impl OpId {
    /// Whether a prompt's id has the form that the gateway gives.
    pub fn could_be_ours(&self) -> bool {
        self.starts_with("op_")
    }

    /// What an addition to the op is sent as. dsh wants each prompt to have an id of its own.
    pub fn steering(&self, unique: &str) -> Self {
        Self(format!("{self}+{unique}"))
    }

    /// What its task is sent as when dsh has had it before, and did nothing with it.
    pub fn repeating_task(&self, unique: &str) -> Self {
        self.steering(&format!("task_{unique}"))
    }

    /// Whether a prompt with this id is its op's task, and no addition to that.
    pub fn is_of_task(&self) -> bool {
        self.split_once('+')
            .is_none_or(|(_, rest)| rest.starts_with("task_"))
    }

    /// The op that a prompt with this id is for.
    pub fn op(&self) -> Self {
        self.split('+').next().unwrap_or_default().into()
    }
}
