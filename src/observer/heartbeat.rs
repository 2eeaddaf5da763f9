//! Asks dsh at intervals whether it still answers and has the calls that we need.
//!
//! A fault here only shows in health. The connection stays, since a dsh that is merely busy with a
//! long history would otherwise be asked for it again and again.

use std::{convert::Infallible, time::Duration};

use tokio::time::{Instant, sleep, timeout};

use crate::{
    dsh::Error,
    health::{Fault, Status},
    model::State,
};

/// Together under the 15 s within which health tells of a frozen dsh.
const INTERVAL: Duration = Duration::from_secs(4);
const PATIENCE: Duration = Duration::from_secs(8);

pub async fn keep_beating<Check>(check: impl Fn() -> Check, status: &Status) -> Infallible
where
    Check: Future<Output = Result<(), Error>>,
{
    loop {
        sleep(INTERVAL).await;
        beat(check(), status).await;
    }
}

pub async fn beat(check: impl Future<Output = Result<(), Error>>, status: &Status) {
    let silence = || {
        Error::Unreachable(message!(
            "heartbeat-timed-out",
            seconds = PATIENCE.as_secs()
        ))
    };
    let checked = timeout(PATIENCE, check)
        .await
        .unwrap_or_else(|_| Err(silence()));
    let fault = checked.err().map(|error| {
        let state = match &error {
            Error::Unreachable(_) => State::Unreachable,
            Error::Unauthorized => State::Unauthorized,
            Error::Missing { call, .. } if call.is_needed_to_observe() => State::Unobserved,
            _ => State::Ready,
        };
        Fault {
            state,
            cause: error.to_message(),
            since: Instant::now(),
        }
    });
    status.update(|facts| {
        if let Some(new) = fault.as_ref().filter(|_| facts.heartbeat_fault.is_none()) {
            tracing::warn!("{}", new.cause);
        }
        facts.heartbeat_fault = fault;
    });
}
