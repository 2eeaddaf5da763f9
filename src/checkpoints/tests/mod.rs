//! Real folders, with the steps of ops played by hand.

#[cfg(unix)]
mod bench;
#[cfg(unix)]
mod keeping;
#[cfg(unix)]
mod landing;
mod ops;
#[cfg(unix)]
mod owning;
#[cfg(unix)]
mod properties;
#[cfg(unix)]
mod restoring;
#[cfg(unix)]
mod windows;
#[cfg(unix)]
mod worktrees;
