//! The shapes of the ledger's JSON columns.
//!
//! They repeat types of `model` and `lifecycle` on purpose: those may be renamed freely, and these
//! are the format. A new field needs a default, or else a migration.

mod approval;
mod changes;
mod message;
mod op;
mod words;

pub use self::{
    approval::{StoredDecision, StoredQuestion},
    changes::StoredChanges,
    message::{op_in_notice, word_op_in_notice},
    op::{StoredDetails, StoredEnding, StoredOrder, StoredState},
    words::Word,
};
