//! A gateway in front of `dsh web`.
//!
//! Each group below uses only its own modules and those of the groups above it.
//! `docs/architecture.md` has the picture.

// Words that every layer shares. The first has a macro that the others use.
#[macro_use]
mod text;

pub mod model;
#[cfg(test)]
mod testing;

// Rules: no SQL, clock, socket or task.
mod agent;
pub mod lifecycle;
pub mod tariff;

// Edges: one outside thing each.
pub mod changes;
pub mod config;
pub mod dsh;
mod git_control;
pub mod ledger;
mod platform;
pub mod search;

// Workers: they read an edge, ask the rules, and act on an edge.
pub mod books;
mod checkpoints;
mod health;
mod notify;
mod observer;
mod ops;
mod rehearsal;
mod steps;
mod supervisor;
mod tls;

// For the benchmarks.
pub use checkpoints::Recorder;

// The request path.
mod api;
mod gate;
mod proxy;
mod server;

// The command line, a client of the API like any other.
pub mod cli;
