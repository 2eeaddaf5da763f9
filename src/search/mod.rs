//! Finds sessions by their prompts, answers and titles.
//!
//! It has two tables of its own in the ledger's file, `texts` and `text_index`. It may use `model`,
//! and `ledger` for a transaction.

mod find;
mod index;
mod words;

pub use self::{
    find::{Query, find},
    index::Index,
};
