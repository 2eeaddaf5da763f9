//! Acts on dsh for callers of the API: takes tasks in, sends them, holds them to their limits, and
//! answers for them. The rules are `lifecycle`'s. It may use that, `books` and `dsh`.

mod attachments;
mod decide;
mod dispatch;
mod environments;
mod holds;
mod housekeeping;
mod intake;
mod locks;
mod models;
mod modes;
mod placement;
mod send;
mod snapshots;
mod steer;
mod stop;
mod undo;

use std::{sync::Arc, time::Duration};

pub use self::undo::Direction;
use self::{environments::Environments, locks::Locks};
use crate::{
    books::view,
    dsh::{Client, Upstream},
    health::{CompatibilityGate, Status},
    ledger::Ledger,
    lifecycle::{OpHead, OpKey},
    model::{ApprovalId, ErrorCode, Money, OpId, Problem, Session, SessionId, log::Event},
};

pub struct Ops {
    data: crate::config::DataDir,
    upstream: Arc<Upstream>,
    ledger: Ledger,
    status: Status,
    compatibility: CompatibilityGate,
    daily_budget: Option<Money>,
    /// One task at a time, so that two with one key, or two for one folder's current session,
    /// cannot both go first.
    intake: tokio::sync::Mutex<()>,
    /// So that of two answers at once, the second finds the approval decided.
    approval_locks: Locks<ApprovalId>,
    /// Held from deciding on a session's mode until it is set.
    mode_locks: Locks<SessionId>,
    /// Held while a project's store is in use.
    store_locks: Locks<String>,
    /// Since this gateway started. Without it, a ledger that cannot be read holds nobody up.
    has_sent_an_op: std::sync::atomic::AtomicBool,
    /// Held while the user's default model is displaced.
    default_model: tokio::sync::Mutex<()>,
    environments: Environments,
}

impl Ops {
    pub fn new(
        upstream: Arc<Upstream>,
        ledger: Ledger,
        compatibility: CompatibilityGate,
        daily_budget: Option<Money>,
    ) -> Self {
        Self {
            upstream,
            ledger,
            data: compatibility.data.clone(),
            store_locks: Locks::default(),
            has_sent_an_op: false.into(),
            status: compatibility.status.clone(),
            compatibility,
            daily_budget,
            intake: Default::default(),
            approval_locks: Locks::default(),
            mode_locks: Locks::default(),
            default_model: Default::default(),
            environments: Environments::default(),
        }
    }

    /// What the session has logged that the ledger has yet to read.
    async fn unread(&self, session: &Session, client: &Client) -> Result<Vec<Event>, Problem> {
        let id = session.id.clone();
        let mark = self.ledger.read(move |db| db.sessions().mark(&id)).await?;
        Ok(client.history(session, mark).await?.events)
    }

    /// By its id, or by the start of that.
    pub async fn find(&self, id: OpId) -> Result<OpKey, Problem> {
        let wanted = id.clone();
        let found = self.ledger.read(move |db| view::find(db, &wanted)).await?;
        found.map_err(|fitting| match fitting.is_empty() {
            true => Problem::new(ErrorCode::UnknownOp, t!("there-is-no-op", id)),
            false => Problem::new(
                ErrorCode::BadRequest,
                t!("begins-several-ops-ids", id, fitting = fitting.join(", ")),
            ),
        })
    }

    async fn head(&self, op: OpKey) -> Result<OpHead, Problem> {
        Ok(self.ledger.read(move |db| db.ops().head(op)).await?)
    }

    fn client(&self) -> Result<Arc<Client>, Problem> {
        self.upstream
            .client()
            .ok_or_else(|| self.status.not_ready())
    }

    async fn client_within(&self, timeout: Duration) -> Result<Arc<Client>, Problem> {
        self.upstream
            .client_within(timeout)
            .await
            .ok_or_else(|| self.status.not_ready())
    }
}
