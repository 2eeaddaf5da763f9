//! The workers around a fake dsh, on paused time.

mod following;
mod queueing;
mod unattended;

use std::time::Duration;

use crate::lifecycle::{Cause, Stop};

fn cancel() -> Stop {
    Stop::new(Cause::Aborted, "cancelled")
}

async fn seconds(count: u64) {
    tokio::time::sleep(Duration::from_secs(count)).await;
}
