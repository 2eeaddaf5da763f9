//! How the rules and the ledger refer to an op.

use serde::{Deserialize, Serialize};

/// An op's place in the ledger. Unlike its id, which an import may replace, it never changes.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct OpKey(pub i64);
