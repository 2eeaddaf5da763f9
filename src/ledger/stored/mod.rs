//! The shapes of the ledger's JSON columns.
//!
//! A type is here if it is stored in another shape than the model gives it. The rest are stored as
//! they are, and `tests.rs` fails if one of their fields is renamed. A new field needs a default,
//! or else a migration.

mod changes;
mod message;
mod op;
#[cfg(test)]
mod tests;
mod words;

pub use self::{
    changes::StoredChanges,
    message::{op_in_notice, withhold_output_in_notice, word_op_in_notice},
    op::{StoredDetails, StoredEnding, StoredOrder, StoredState},
    words::Word,
};
