//! Takes back permission that a session should no longer have.

use std::time::Duration;

use futures_util::future::join_all;

use super::Ops;
use crate::{
    lifecycle::plan::Action,
    model::{PermissionMode, Problem, Session, SessionId},
};

const RETRY: Duration = Duration::from_secs(2);

impl Ops {
    /// A refusal shows in health, and is tried again for as long as the plan asks.
    pub(super) async fn lower(
        &self,
        session_id: &SessionId,
        mode: PermissionMode,
    ) -> Result<(), Problem> {
        let client = self.client()?;
        let alone = self.mode_locks.lock(session_id).await;
        let action = Action::Lower(session_id.clone(), mode);
        // With no history to check against, too little permission beats too much.
        if matches!(
            self.is_still_due(&action, &Session::with_id(session_id.clone()), &client)
                .await,
            Ok(false)
        ) {
            return Ok(());
        }
        let id = session_id.clone();
        let logged = self
            .ledger
            .read(move |db| db.sessions().state(&id))
            .await?
            .mode;
        if logged.is_none_or(|logged| logged > mode)
            && let Err(error) = client.set_permission_mode(session_id, mode).await
        {
            drop(alone);
            let why = t!("session-cannot-be-set-back", session_id, mode, error);
            if !error.is_outage() {
                self.status
                    .update(|facts| drop(facts.unlowered.insert(session_id.clone(), why)));
            }
            tokio::time::sleep(RETRY).await;
            return Err(error.into());
        }
        let id = session_id.clone();
        Ok(self
            .ledger
            .write(move |db| db.orders().end_loans(&id, None))
            .await?)
    }

    /// For a gateway that is stopping, and will not be there when their ops end.
    pub async fn take_back_full_access(&self) {
        let loans = self
            .ledger
            .read(|db| db.orders().loans())
            .await
            .unwrap_or_default();
        let Some(client) = self.upstream.blind_client() else {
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
