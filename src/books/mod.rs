//! Keeps the books: inside one transaction, loads from the ledger, asks `lifecycle`, and stores what
//! it says. Each function is a step that the observer, the dispatcher or the API takes.
//!
//! It may use `lifecycle`, `ledger` and `search`. It never calls dsh, and is told the time.

pub mod approvals;
pub mod budget;
pub mod clock;
pub mod ending;
mod forget;
mod import;
mod log;
pub mod ops;
pub mod overview;
mod past;
pub mod requests;
pub mod rewind;
pub mod rounds;
pub mod settling;
pub mod steers;
pub mod step;
#[cfg(test)]
mod tests;
pub mod view;
mod world;

pub use self::{
    forget::{Forgetting, forget},
    import::{ImportedOp, import},
    log::{peek, read_log},
    world::{live_op, world},
};
