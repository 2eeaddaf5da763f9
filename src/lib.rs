//! A gateway in front of `dsh web`.
//!
//! Each group below uses only its own modules and those of the groups above it; `docs/architecture.md` has the picture.

// Words that every layer shares.
#[cfg(test)]
mod fuzz;
mod metrics;
pub mod model;
mod platform;
mod problem;
mod secret;
mod status;
mod text;

// What the user set.
pub mod config;
pub mod tariff;

// dsh itself, and what we keep about it.
mod compatibility;
pub mod dsh;
pub mod ledger;

// Work that goes on with no request in flight.
mod doctor;
mod notify;
mod observer;
mod ops;
mod rehearsal;
mod supervisor;
mod tls;

// The request path.
mod api;
mod gate;
mod pages;
mod proxy;
mod server;

// The command line, a client of the API like any other.
pub mod cli;
