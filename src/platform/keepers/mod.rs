//! Starts keepers, and tells whether a process runs under one.
//!
//! The gateway may have other children, such as a front proxy that a shell started before it ran
//! `exec`, so being its descendant says nothing.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;

pub use self::os::{forget, spawn, standing_of};

/// Where a process stands to the keepers that this process has started and not forgotten.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Kept,
    Outside,
    /// It has ended or cannot be traced, so it may be either.
    Unknown,
}
