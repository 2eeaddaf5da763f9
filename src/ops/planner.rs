//! Gathers the world that the plan looks at.

use std::{sync::Arc, time::Duration};

use tokio::time::timeout;

use super::{clock::Clock, edges::Edges};
use crate::{
    books,
    config::LiveSettings,
    dsh::Client,
    ledger,
    lifecycle::{
        plan::{self, Action},
        world::World,
    },
    model::{Budgets, Problem, Session, log::Kind},
};

const CATCH_UP_TIMEOUT: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct Planner {
    pub(super) edges: Edges,
    pub(super) settings: LiveSettings,
    pub clock: Arc<Clock>,
}

impl Planner {
    pub fn budgets(&self) -> Budgets {
        self.settings.get().budgets()
    }

    pub async fn world(&self) -> Result<World, ledger::Error> {
        let (budgets, now) = (self.budgets(), self.clock.now().await);
        let mut world = self
            .edges
            .ledger
            .read(move |db| books::world(db, budgets, now))
            .await?;
        let facts = self.edges.status.get();
        let ledger_fault = self.edges.ledger.lasting_fault();
        world.ledger_fault = ledger_fault.map(|(lasted, cause)| (lasted, cause.into()));
        world.is_guarded = self.edges.is_guarded();
        for op in &mut world.ops {
            let blindness = facts.blind_to(&op.session_id);
            op.blindness = blindness.map(|(since, cause)| (since.elapsed(), cause.to_owned()));
        }
        Ok(world)
    }

    /// Whether the plan still has an action on a session, and was made knowing of every turn that
    /// has begun or ended there. dsh acts on whatever turn is current, which may be a person's.
    pub async fn is_still_due(
        &self,
        action: &Action,
        session: &Session,
        client: &Client,
    ) -> Result<bool, Problem> {
        if let Some(seq) = self.unread_turning_point(session, client).await? {
            // A new session's mode is often in dsh's log a moment before it is in the ledger.
            let id = session.id.clone();
            let read = self.edges.ledger.until(move |db| {
                let mark = db.sessions().mark(&id)?;
                Ok(mark.filter(|mark| mark.seq >= seq))
            });
            let has_caught_up = timeout(CATCH_UP_TIMEOUT, read).await.is_ok();
            if !has_caught_up || self.unread_turning_point(session, client).await?.is_some() {
                return Ok(false);
            }
        }
        let world = self.world().await?;
        Ok(plan::plan(&world, world.read_at).contains(action))
    }

    /// The `seq` of the last start or end of a turn, or change of mode, that the ledger lacks.
    async fn unread_turning_point(
        &self,
        session: &Session,
        client: &Client,
    ) -> Result<Option<i64>, Problem> {
        let unread = self.edges.unread(session, client).await?;
        let last = unread.iter().rfind(|event| {
            matches!(
                event.kind,
                Kind::TurnStarted(_) | Kind::TurnEnded(_) | Kind::ModeChanged(_)
            )
        });
        Ok(last.map(|event| event.seq))
    }
}
