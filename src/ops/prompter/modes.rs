//! Takes back permission that a session should no longer have.

use std::time::Duration;

use futures_util::future::join_all;

use super::Prompter;
use crate::{
    lifecycle::plan::Action,
    model::{PermissionMode, Problem, Session, SessionId, Time},
};

const RETRY: Duration = Duration::from_secs(2);

impl Prompter {
    /// A refusal shows in health, and is tried again for as long as the plan asks.
    pub async fn lower(&self, session_id: &SessionId, mode: PermissionMode) -> Result<(), Problem> {
        let client = self.edges.client()?;
        let alone = self.session_locks.lock(session_id).await;
        let action = Action::Lower(session_id.clone(), mode);
        // With no history to check against, too little permission beats too much.
        if matches!(
            self.planner
                .is_still_due(&action, &Session::with_id(session_id.clone()), &client)
                .await,
            Ok(false)
        ) {
            return Ok(());
        }
        let id = session_id.clone();
        let logged = self
            .edges
            .ledger
            .read(move |db| db.sessions().state(&id))
            .await?
            .mode;
        if logged.is_none_or(|logged| logged > mode)
            && let Err(error) = client.set_permission_mode(session_id, mode).await
        {
            drop(alone);
            let why = message!("mode-restore-failed", session_id, mode, error);
            if !error.is_outage() {
                self.edges
                    .status
                    .update(|facts| drop(facts.unlowered.insert(session_id.clone(), why)));
            }
            tokio::time::sleep(RETRY).await;
            return Err(error.into());
        }
        let id = session_id.clone();
        Ok(self
            .edges
            .ledger
            .write(move |db| db.loans().end(&id, None, Time::now()))
            .await?)
    }

    /// For a gateway that is stopping, and will not be there when their ops end.
    pub async fn take_back_full_access(&self) {
        let loans = self
            .edges
            .ledger
            .read(|db| db.loans().outstanding())
            .await
            .unwrap_or_default();
        let Some(client) = self.edges.upstream.blind_client() else {
            return;
        };
        let mode = PermissionMode::default();
        let lowerings = loans
            .iter()
            .map(|loan| client.set_permission_mode(&loan.session_id, mode));
        for error in join_all(lowerings)
            .await
            .into_iter()
            .filter_map(Result::err)
        {
            tracing::warn!("a session keeps full access until the next start: {error}");
        }
    }
}
