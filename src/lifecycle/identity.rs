//! How the rules and the ledger refer to an op, and to its caller.

use serde::{Deserialize, Serialize};

/// The caller of every op that was typed in dsh's own page.
pub const WEB_CALLER: &str = "web";

/// An op's place in the ledger. Unlike its id, which an import may replace, it never changes.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct OpKey(pub i64);
