//! Stops an op and all that it has set off, whatever state the disk and dsh's history are in.

use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::{edges::Edges, planner::Planner};
use crate::{
    books,
    dsh::Client,
    ledger::{self, Db},
    lifecycle::{Conclusion, OpKey, OpState, Stop, plan::Action},
    model::{Background, BackgroundKind, ErrorCode, JobId, Problem, Session, SessionId, Time},
};

/// For calls to a dsh that may be frozen.
const BLIND_TIMEOUT: Duration = Duration::from_secs(2);
/// Before asking again of a dsh that has no way to end a job.
const HOPELESS_RETRY: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Stopper {
    pub(super) edges: Edges,
    pub(super) planner: Planner,
}

impl Stopper {
    pub async fn stop(&self, op: OpKey, stop: Stop) -> Result<(), Problem> {
        let now = Time::now();
        self.transition(op, move |state| state.stop(stop.clone(), now))
            .await
    }

    /// If the ledger cannot be written, the change holds in memory until it can.
    async fn transition(
        &self,
        op: OpKey,
        change: impl Fn(&OpState) -> Option<OpState> + Clone + Send + Sync + 'static,
    ) -> Result<(), Problem> {
        let stored_change = change.clone();
        let store = move |db: Db| books::ops::transition(db, op, &stored_change).map(drop);
        match self.edges.ledger.write(store.clone()).await {
            Ok(()) => return Ok(()),
            // It would fail again later, so holding it would only hide that.
            Err(error @ ledger::Error::Statement(_)) => return Err(error.into()),
            Err(_) => {}
        }
        if let Some(state) = change(&self.edges.head(op).await?.state) {
            self.edges.ledger.defer(op, state, store);
        }
        Ok(())
    }

    /// A foreground subagent refuses, and ends with its parent's turn.
    pub(super) async fn cancel_turn(&self, session: &Session) -> Result<(), Problem> {
        let client = self.edges.client()?;
        let is_due = match self
            .planner
            .is_still_due(&Action::CancelTurn(session.clone()), session, &client)
            .await
        {
            Ok(is_due) => is_due,
            // Live events still tell whose turn it is, unless some were missed.
            Err(_) => self.edges.status.get().blind_to(&session.id).is_none(),
        };
        if is_due {
            client.cancel_turn(session).await?;
        }
        Ok(())
    }

    pub(super) async fn end_background(&self, work: Background) -> Result<(), Problem> {
        let ended = self
            .end_in_dsh(
                &*self.edges.client()?,
                &work.session_id,
                work.kind,
                &work.id,
            )
            .await;
        if ended
            .as_ref()
            .is_err_and(|problem| problem.code == ErrorCode::UnsupportedByDsh)
        {
            sleep(HOPELESS_RETRY).await;
        }
        ended?;
        Ok(self
            .edges
            .ledger
            .write(move |db| db.background().set_stopped(&work))
            .await?)
    }

    async fn end_in_dsh(
        &self,
        client: &Client,
        session_id: &SessionId,
        kind: BackgroundKind,
        id: &JobId,
    ) -> Result<(), Problem> {
        if kind == BackgroundKind::Schedule {
            return Ok(client.delete_schedule(session_id, id).await?);
        }
        // Before 0.2 only the guard can.
        match (
            client.kill_job(session_id, id).await,
            self.edges.upstream.guard(),
        ) {
            (Err(error), Some(guard)) if error.is_missing() => {
                Ok(guard.kill_job(session_id, id).await?)
            }
            (killed, _) => Ok(killed?),
        }
    }

    /// What dsh does not stop now is stopped once it is seen again.
    pub(super) async fn abandon(
        &self,
        op: OpKey,
        session_id: &SessionId,
        stop: Stop,
    ) -> Result<(), Problem> {
        self.stop(op, stop.clone()).await?;
        if let Some(client) = self.edges.upstream.blind_client() {
            let _ = timeout(BLIND_TIMEOUT, self.stop_blindly(op, session_id, &client)).await;
        }
        let now = Time::now();
        self.transition(op, move |state| {
            state.end(Conclusion::Stopped(stop.clone()), now)
        })
        .await
    }

    /// Tells whose work is whose from dsh's history, without the ledger taking it in.
    async fn stop_blindly(&self, op: OpKey, root: &SessionId, client: &Client) {
        let listed = client.sessions().await.unwrap_or_default();
        let mut family = vec![Session::with_id(root.clone())];
        let has_ended = self
            .edges
            .head(op)
            .await
            .is_ok_and(|head| head.state.has_ended());
        let mut has_latest_turn = false;
        while let Some(session) = family.pop() {
            let unread = self.edges.unread(&session, client).await;
            // An op is sent to an idle session, so with no history the turn is taken to be its own.
            let is_presumed = unread.is_err() && !has_ended && !session.is_subagent;
            let unread = unread.unwrap_or_default();
            let peeked = session.clone();
            let Ok(state) = self
                .edges
                .ledger
                .read(move |db| books::peek(db, &peeked, &unread))
                .await
            else {
                continue;
            };
            has_latest_turn |= is_presumed || state.last_op() == Some(op);
            let may_be_new_subagent =
                session.is_subagent && session.running && state.last_op().is_none();
            if is_presumed
                || state.current_op() == Some(op)
                || has_latest_turn && may_be_new_subagent
            {
                let _ = client.cancel_turn(&session).await;
            }
            for (kind, id) in state.background_of(op) {
                let _ = self.end_in_dsh(client, &session.id, kind, id).await;
            }
            let is_child =
                |other: &&Session| other.subagent_of() == Some(&session.id) && other.id != *root;
            family.extend(listed.iter().filter(is_child).cloned());
        }
    }
}
