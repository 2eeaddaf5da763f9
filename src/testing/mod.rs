//! What the tests of several modules share.

#[cfg(unix)]
pub mod files;
pub mod fuzz;
mod imports;
pub mod scene;

/// How far paused time has run ahead of the real clock.
pub fn skipped_time() -> std::time::Duration {
    let paused = tokio::time::Instant::now().into_std();
    paused.saturating_duration_since(std::time::Instant::now())
}
