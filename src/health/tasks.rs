//! Owns the gateway's long-lived tasks. One that panics shows in health and is started again, so
//! the gateway never looks well while a part of it does nothing.

use std::{panic::AssertUnwindSafe, time::Duration};

use futures_util::FutureExt;
use tokio::{runtime::Handle, task::JoinSet, time::Instant};

use crate::{
    health::{Backoff, Status},
    model::{Crash, Time},
};

const FIRST_RESTART: Duration = Duration::from_secs(1);
const LAST_RESTART: Duration = Duration::from_secs(30);
/// A task counts as well again once it has run for this long.
const PROBATION: Duration = Duration::from_secs(10);

/// Dropping it ends them all.
pub struct Tasks {
    running: JoinSet<()>,
    status: Status,
}

impl Tasks {
    pub fn new(status: Status) -> Self {
        Self {
            running: JoinSet::new(),
            status,
        }
    }

    /// Runs what `start` makes on `runtime`, until it returns without a panic.
    pub fn spawn<Task>(
        &mut self,
        name: &str,
        runtime: &Handle,
        start: impl FnMut() -> Task + Send + 'static,
    ) where
        Task: Future<Output = ()> + Send + 'static,
    {
        let task = keep_running(name.to_owned(), self.status.clone(), start);
        self.running.spawn_on(task, runtime);
    }

    /// Waits until all have returned.
    pub async fn join(&mut self) {
        while self.running.join_next().await.is_some() {}
    }
}

async fn keep_running<Task: Future<Output = ()>>(
    name: String,
    status: Status,
    mut start: impl FnMut() -> Task,
) {
    let mut backoff = Backoff::new(FIRST_RESTART, LAST_RESTART);
    loop {
        let began = Instant::now();
        let Err(panic) = AssertUnwindSafe(async { start().await })
            .catch_unwind()
            .await
        else {
            return;
        };
        let pause = backoff.after_run(began.elapsed());
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let detail = formatted
            .or(panic.downcast_ref::<&str>().copied())
            .unwrap_or("a panic")
            .to_owned();
        tracing::error!("the {name} crashed, and is started again: {detail}");
        let crash = Crash {
            task: name.clone(),
            detail,
            time: Time::now(),
        };
        let unwell_until = Instant::now() + pause + PROBATION;
        status.update(|facts| drop(facts.crashes.insert(name.clone(), (crash, unwell_until))));
        tokio::time::sleep(pause).await;
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    };

    use tokio::time::sleep;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_task_that_panics_shows_in_health_until_it_has_run_well_again() {
        let (status, starts) = (Status::default(), Arc::new(AtomicU32::new(0)));
        let mut tasks = Tasks::new(status.clone());
        let counted = starts.clone();
        tasks.spawn("observer", &Handle::current(), move || {
            let earlier_starts = counted.fetch_add(1, Ordering::Relaxed);
            async move {
                assert!(earlier_starts >= 2, "a bug");
                std::future::pending().await
            }
        });

        sleep(Duration::from_secs(5)).await;
        assert_eq!(starts.load(Ordering::Relaxed), 3);
        let trouble = status.get().recent_crash().unwrap().to_string();
        assert!(
            trouble.contains("observer") && trouble.contains("a bug"),
            "{trouble}"
        );

        sleep(PROBATION).await;
        assert_eq!(status.get().recent_crash(), None);
        assert_eq!(status.get().crashes.len(), 1);
    }
}
