//! Looks at the ports of the jobs that ops wait for, and notes which of them are servers.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::{
    ledger::{self, Db, Ledger},
    lifecycle::{
        OpKey,
        servers::{Listener, Listeners},
    },
    model::{Background, BackgroundKind, Time},
    platform::{blocking, sockets},
};

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// dsh gives each command the first, and the guard the second.
const VARIABLES: [&str; 2] = ["DSH_SESSION_ID", "DSH_COMMAND_STARTED_AT"];

/// An op that has not ended, when it began, and its background work.
type Waiter = (OpKey, Time, Vec<Background>);

pub async fn keep_looking(ledger: Ledger) {
    let (mut listeners, mut looked_at) = (Listeners::default(), Instant::now());
    loop {
        let waiting = ledger.until(|db| Ok(Some(waiters(db)?).filter(|it| !it.is_empty())));
        let waiters = waiting.await.unwrap_or_default();
        let present = blocking(|| sockets::listeners_with(VARIABLES)).await;
        let present = present.into_iter().flatten().flatten();
        let present = present.filter_map(|([session_id, started_at], port)| {
            Some(Listener {
                session_id: session_id.into(),
                command_started_at: Time(started_at.parse().ok()?),
                port,
            })
        });
        listeners.saw(present.collect(), looked_at.elapsed());
        looked_at = Instant::now();
        for (op, since, background) in waiters {
            if listeners.account_for(&background, since) {
                let jobs = background.into_iter().map(|work| work.id).collect();
                // It then waits as it does for any other job.
                let _ = ledger
                    .write(move |db| db.rounds().update(op, |it| it.servers = jobs))
                    .await;
            }
        }
        sleep(LOOK_EVERY).await;
    }
}

fn waiters(db: Db) -> ledger::Result<Vec<Waiter>> {
    let mut waiters = Vec::new();
    for op in db.background().owners()? {
        let head = db.ops().head(op)?;
        if head.state.has_ended() {
            continue;
        }
        let (background, servers) = (
            db.background().running_for(op)?,
            db.rounds().of(op)?.servers,
        );
        let is_unknown =
            |it: &Background| it.kind == BackgroundKind::Job && !servers.contains(&it.id);
        if background.iter().any(is_unknown) {
            waiters.push((op, head.started_at, background));
        }
    }
    Ok(waiters)
}
