//! The files by which a repository makes git run a program: its configuration, its hooks, and what
//! points at those.
//!
//! The sandbox cannot forbid writing them, since `git remote add` and `git init` must work. So a
//! [`Survey`] is taken before a command runs, and [`Repair`] afterwards takes back what it planted.
//! All of it blocks, and none of it runs git. It may use `platform`.

mod config;
mod control;
mod finder;
mod keys;
mod named_file;
mod paths;
mod references;
mod repair;
mod scope;
mod survey;
#[cfg(test)]
mod tests;
mod writer;

pub use self::{
    finder::{Finder, MAX_FOLDERS},
    named_file::Use,
    paths::is_dot_git,
    repair::{Findings, Moment, Repair},
    scope::Scope,
    survey::Survey,
};
