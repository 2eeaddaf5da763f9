//! The life of an op, as pure functions of state, event and time.
//!
//! Nothing here touches SQL, a clock, a socket or a task. It may use `model` only. `books` runs
//! these rules against the ledger, and `ops` carries out what they plan.
//!
//! | Question | Answered in |
//! |---|---|
//! | What may a caller ask for? | [`order`] |
//! | Which session does a task run in? | [`placement`] |
//! | Which op does a log event belong to? | [`reader`] |
//! | Is an op over, and how did it end? | [`settle`] |
//! | Does a check or another prompt follow? | [`rounds`] |
//! | Is its job a server? | [`servers`] |
//! | Has the clock jumped? | [`clock`] |
//! | Is its end worth a push? | [`pushes`] |
//! | Has it reached a limit? | [`limits`] |
//! | Has it reached a budget, and is its person to be asked? | [`budget`] |
//! | Do the log and the guard tell of the same request? | [`metering`] |
//! | What does a queued op wait for? | [`queue`] |
//! | May this step run, and in which mode? | [`verdict`] |
//! | Is a session's full access lent? | [`loan`] |
//! | What should be done now? | [`plan`] |
//! | What does a rewind take back? | [`rewind`] |
//! | Has this call been allowed already? | [`grant`] |
//! | Whose is a change to a file, and what does an undo do? | [`files`] |
//! | Does a decision fit, and whose was it? | [`approval`] |

pub mod approval;
pub mod budget;
mod change;
pub mod clock;
pub mod environment;
pub mod files;
pub mod grant;
mod identity;
pub mod limits;
pub mod loan;
pub mod metering;
mod op;
pub mod order;
pub mod placement;
pub mod plan;
pub mod pushes;
pub mod queue;
pub mod reader;
pub mod rewind;
pub mod rounds;
pub mod servers;
mod session;
pub mod settle;
mod spent;
pub mod summary;
#[cfg(test)]
mod tests;
pub mod verdict;
pub mod world;

pub use self::{
    change::{CallEnding, Change, Entry, LoggedApproval, Request, WebOp},
    identity::{OpKey, WEB_CALLER},
    op::{Cause, Conclusion, ImportedState, OpDetails, OpHead, OpState, Stop},
    order::Order,
    session::{OpenCall, SessionState, TurnKey},
};
