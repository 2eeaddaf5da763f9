//! Chooses an op's model, and keeps the user's own default as it was.

use super::edges::Edges;
use crate::{
    dsh::Client,
    lifecycle::order,
    model::{OpRequest, Problem, Selection, SessionId},
};

pub struct Models {
    edges: Edges,
    /// Held while the user's default model is displaced. Under the guard it never is.
    displacing: tokio::sync::Mutex<()>,
}

impl Models {
    pub(super) fn new(edges: Edges) -> Self {
        Self {
            edges,
            displacing: Default::default(),
        }
    }

    pub(super) async fn model_for(
        &self,
        request: &OpRequest,
        client: &Client,
    ) -> Result<Option<Selection>, Problem> {
        let default = {
            let _alone = self.displacing.lock().await;
            self.put_default_back(client).await?;
            match self.default_by_guard().await {
                Some(default) => Ok(default),
                None => client.default_model().await,
            }
        };
        match (default, order::chooses_model(request)) {
            (Ok(default), true) => {
                order::select_model(request, &default, &client.catalog().await?).map(Some)
            }
            (Ok(default), false) => Ok(Some(default)),
            (Err(error), false) if error.is_missing() => Ok(None),
            (Err(error), _) => Err(error.into()),
        }
    }

    /// What it displaces is stored first, so that it is put back even after a crash.
    pub(super) async fn select_model(
        &self,
        client: &Client,
        session_id: &SessionId,
        selection: &Selection,
    ) -> Result<(), Problem> {
        // If the guard cannot, dsh's own call either does it or says what is wrong.
        if let Some(guard) = self.edges.upstream.guard()
            && guard.select_model(session_id, selection).await.is_ok()
        {
            return Ok(());
        }
        let _alone = self.displacing.lock().await;
        self.put_default_back(client).await?;
        let displaced = client.displaced_by(selection).await?;
        self.edges
            .ledger
            .write(move |db| db.meta().set_displaced_default(Some(displaced)))
            .await?;
        client.select_model(session_id, selection).await?;
        self.put_default_back(client).await
    }

    pub(super) async fn restore_default_model(&self, client: &Client) -> Result<(), Problem> {
        let _alone = self.displacing.lock().await;
        self.put_default_back(client).await
    }

    /// dsh's own call for this describes every setting that it has.
    async fn default_by_guard(&self) -> Option<Selection> {
        self.edges.upstream.guard()?.default_model().await.ok()
    }

    async fn put_default_back(&self, client: &Client) -> Result<(), Problem> {
        let Some(displaced) = self
            .edges
            .ledger
            .read(|db| db.meta().displaced_default())
            .await?
        else {
            return Ok(());
        };
        match client.restore_default_model(&displaced).await {
            Err(error) if error.is_outage() => return Err(error.into()),
            // Trying for ever would hold up every op.
            Err(error) => tracing::warn!("cannot put your default model back: {error}"),
            Ok(()) => {}
        }
        Ok(self
            .edges
            .ledger
            .write(|db| db.meta().set_displaced_default(None))
            .await?)
    }
}
