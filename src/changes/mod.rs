//! A project's files: scanning them, keeping copies, and writing them back.
//!
//! No git program is run, and a project's own repository is only read, except in `git`. All of it
//! blocks.

pub mod copy;
mod disk;
pub mod faults;
pub mod format_2;
pub mod git;
mod ignore;
mod patch;
mod present;
mod repository;
mod spelling;
pub mod store;
#[cfg(test)]
mod tests;
pub mod text;
mod transaction;
mod tree;

pub use self::{
    ignore::{Patterns, Rules},
    patch::Patch,
    present::{Present, real_path},
    repository::{HeadLogs, objects_of, project_of},
    store::Store,
    transaction::{Disturbed, InUse, Transaction, listed},
    tree::{Depth, Limits, Scanned, TooWide, Tree, below, folders},
};
