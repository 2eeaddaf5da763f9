//! The ledger and dsh, and what every part of `ops` asks of them.

use std::{sync::Arc, time::Duration};

use crate::{
    books::{self, view},
    config::DataDir,
    dsh::{Client, Prompt, Upstream},
    health::{CompatibilityGate, GuardCheck, Status},
    ledger::Ledger,
    lifecycle::{OpHead, OpKey},
    model::{ErrorCode, OpId, Problem, Session, SessionId, log::Event, secret},
};

#[derive(Clone)]
pub struct Edges {
    pub data: DataDir,
    pub upstream: Arc<Upstream>,
    pub ledger: Ledger,
    pub status: Status,
    pub compatibility: CompatibilityGate,
}

impl Edges {
    pub fn is_guarded(&self) -> bool {
        self.upstream.guard().is_some() && !matches!(self.status.get().guard, GuardCheck::Absent(_))
    }

    /// What the session has logged that the ledger has yet to read.
    pub async fn unread(&self, session: &Session, client: &Client) -> Result<Vec<Event>, Problem> {
        let id = session.id.clone();
        let mark = self.ledger.read(move |db| db.sessions().mark(&id)).await?;
        Ok(client.history(session, mark).await?.events)
    }

    /// By its id, or by the start of that.
    pub async fn find(&self, id: OpId) -> Result<OpKey, Problem> {
        let wanted = id.clone();
        let found = self.ledger.read(move |db| view::find(db, &wanted)).await?;
        found.map_err(|fitting| match fitting.is_empty() {
            true => Problem::new(ErrorCode::UnknownOp, t!("op-unknown", id)),
            false => Problem::new(
                ErrorCode::BadRequest,
                t!("op-id-ambiguous", id, fitting = fitting.join(", ")),
            ),
        })
    }

    pub async fn head(&self, op: OpKey) -> Result<OpHead, Problem> {
        Ok(self.ledger.read(move |db| db.ops().head(op)).await?)
    }

    pub fn client(&self) -> Result<Arc<Client>, Problem> {
        self.upstream
            .client()
            .ok_or_else(|| self.status.not_ready())
    }

    pub async fn client_within(&self, timeout: Duration) -> Result<Arc<Client>, Problem> {
        self.upstream
            .client_within(timeout)
            .await
            .ok_or_else(|| self.status.not_ready())
    }

    /// It joins the turn under way only if that is the op's own.
    pub async fn tell(
        &self,
        op: OpKey,
        id: &OpId,
        session_id: &SessionId,
        text: &str,
    ) -> Result<(), Problem> {
        let client = self.client()?;
        let session = Session::with_id(session_id.clone());
        let unread = self.unread(&session, &client).await?;
        let state = self
            .ledger
            .read(move |db| books::peek(db, &session, &unread))
            .await?;
        let prompt = Prompt {
            text,
            steers: state.current_op() == Some(op),
            ..Prompt::default()
        };
        Ok(client
            .prompt(session_id, &id.steering(&secret::new_id("steer")), prompt)
            .await?)
    }
}
