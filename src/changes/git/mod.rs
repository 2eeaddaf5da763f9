//! The repositories of a project's copy: making them like the project's, and bringing their commits
//! home. This is the only code that writes in a project's repository, and it only adds objects and
//! refs there.

mod branch;
mod history;
mod mirror;
mod pair;
mod transfer;

pub use self::{
    branch::{check_branch, commit_to_branch},
    history::History,
    mirror::{begin_history, catch_up, mirror, take_over},
    pair::{Mirror, Pair},
};
