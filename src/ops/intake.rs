//! Checks a delegated task and puts it in the queue.

use std::{sync::Arc, time::Duration};

use super::{
    attachments, edges::Edges, environments::Environments, models::Models, placement::Placer,
    planner::Planner,
};
use super::{placement::real_folder, sidebar::Sidebar};
use crate::{
    books::{self, ops::Delegation},
    checkpoints::Checkpoints,
    config::{LiveSettings, Project},
    dsh::Client,
    health::Feature,
    ledger::Receipt,
    lifecycle::{
        OpKey, Order, environment,
        order::{self, given},
    },
    model::{ErrorCode, OpRequest, Problem, Selection, State, Time, secret},
    platform::{Locks, blocking},
    text::dates,
};

/// A dsh that is starting is worth a wait, and one in any other trouble only that of a reconnect.
const START_TIMEOUT: Duration = Duration::from_secs(60);
const RECONNECT_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Intake {
    edges: Edges,
    placer: Arc<Placer>,
    models: Arc<Models>,
    environments: Arc<Environments>,
    checkpoints: Arc<Checkpoints>,
    sidebar: Sidebar,
    settings: LiveSettings,
    /// So that of two tasks with one idempotency key, the second finds the first.
    key_locks: Locks<String>,
}

impl Intake {
    pub(super) fn new(
        planner: &Planner,
        placer: Arc<Placer>,
        models: Arc<Models>,
        environments: Arc<Environments>,
        sidebar: Sidebar,
    ) -> Self {
        Self {
            edges: planner.edges.clone(),
            placer,
            models,
            environments,
            checkpoints: sidebar.checkpoints.clone(),
            sidebar,
            settings: planner.settings.clone(),
            key_locks: Locks::default(),
        }
    }

    /// Returns once the op is stored.
    pub async fn accept(
        &self,
        request: OpRequest,
        idempotency_key: Option<String>,
    ) -> Result<OpKey, Problem> {
        let (request_digest, mut request) = blocking(move || digested(request)).await?;
        let _alone = match &idempotency_key {
            Some(key) => Some(self.key_locks.lock(key).await),
            None => None,
        };
        let receipt = Receipt {
            idempotency_key,
            request_digest,
        };
        if let Some(op) = self.repeated(&receipt).await? {
            return Ok(op);
        }
        if let Some(project) = self.project_of(&request).await {
            project.fill_in(&mut request);
        }
        let mut order = Order::from_request(&request)?;
        order.max_cost = order.max_cost.or(self.settings.get().max_cost);
        if let Some(typed) = given(&request.at) {
            order.start_at(start_time(typed)?, Time::now())?;
        }
        let caller = order::caller(&request)?.to_owned();

        if let Some(fault) = self
            .edges
            .ledger
            .fault()
            .filter(|_| self.edges.upstream.client().is_none())
        {
            return Err(Problem::new(ErrorCode::LedgerUnavailable, fault));
        }
        let client = self.healthy_client().await?;
        self.edges.compatibility.permit(Feature::Delegating).await?;
        order.selection = self.models.model_for(&request, &client).await?;
        self.ensure_budget_can_be_kept(&order).await?;
        let preset = choose_preset(&request, &client).await?;

        self.environments
            .ensure_variables_can_be_set(&order, preset.as_deref())
            .await?;

        self.ensure_commands_can_be_run(&order)?;
        if let Some(earlier) = request.after.clone().filter(|id| !id.is_empty()) {
            order.after = Some(self.edges.find(earlier).await?);
        }
        let (data, files) = (
            self.edges.data.clone(),
            std::mem::take(&mut request.attachments),
        );
        let attached = blocking(move || attachments::save(&data, &files)).await??;
        order.attachments = attached.paths();

        if request.worktree {
            order.workplace = self.placer.move_into_worktree(&mut request).await?;
            let folder = request.cwd.as_deref().unwrap_or_default();
            (self.sidebar)
                .add(&client, folder, &order.workplace.project, &request.task)
                .await;
        }
        let place = self
            .placer
            .place(&client, &request, preset.as_deref())
            .await?;
        if !request.worktree {
            order.workplace = self.checkpoints.workplace_of(&place.cwd).await?;
        }
        self.environments
            .ensure_variables_can_be_set(&order, place.preset.as_deref())
            .await?;
        // Keeps a follow-up from being queued in a worktree that is about to go.
        let _worktree = self.checkpoints.hold_worktree(&order.workplace).await;
        if request.worktree {
            // An op that is never sent leaves its folder empty.
            self.checkpoints.tidy_later(&order.workplace);
        }
        self.placer
            .ensure_usable(&place.session_id, &place.cwd)
            .await?;
        let delegation = Delegation {
            session_id: place.session_id,
            cwd: place.cwd,
            make_current: place.make_current,
            task: request.task.trim().to_owned(),
            caller,
            order,
            receipt,
            note: place.note,
        };
        let environments = self.environments.clone();
        let enqueued = self.edges.ledger.write(move |db| {
            let order = delegation.order.clone();
            let op = books::ops::enqueue(db, delegation, Time::now())?;
            // Before the commit, after which the op may be sent at once.
            environments.remember(op, &order, request.env);
            Ok(op)
        });
        let op = enqueued.await?;
        attached.keep();
        Ok(op)
    }

    /// What is wrong with the folder or the session is said later.
    async fn project_of(&self, request: &OpRequest) -> Option<Project> {
        let settings = self.settings.get();
        settings.project.first()?;
        let mut cwd = given(&request.cwd).map(str::to_owned);
        if let Some(id) = request
            .session_id
            .clone()
            .filter(|id| !id.trim().is_empty())
        {
            let stored = self.edges.ledger.read(move |db| db.sessions().get(&id));
            cwd = stored.await.ok()??.session.cwd;
        }
        let cwd = cwd?;
        let folder = match self.checkpoints.worktree_at(cwd.as_ref()).await.ok()? {
            Some(place) => place.project,
            None => real_folder(&cwd).await.ok()?,
        };
        blocking(move || Project::of(folder.as_ref(), &settings.project).cloned())
            .await
            .ok()?
    }

    async fn repeated(&self, receipt: &Receipt) -> Result<Option<OpKey>, Problem> {
        let Some(key) = receipt.idempotency_key.clone() else {
            return Ok(None);
        };
        match self
            .edges
            .ledger
            .read(move |db| db.orders().made_with(&key))
            .await?
        {
            Some((_, digest)) if digest != receipt.request_digest => {
                let detail = t!("idempotency-key-reused");
                Err(Problem::new(ErrorCode::IdempotencyKeyReused, detail))
            }
            known => Ok(known.map(|(op, _)| op)),
        }
    }

    async fn healthy_client(&self) -> Result<Arc<Client>, Problem> {
        let is_starting = self.edges.status.get().state == State::Starting;
        let client = self
            .edges
            .client_within(if is_starting {
                START_TIMEOUT
            } else {
                RECONNECT_TIMEOUT
            })
            .await?;
        match self.edges.status.get().heartbeat_fault {
            Some(fault) => Err(Problem::new(ErrorCode::DshNotReady, fault.cause)),
            None => Ok(client),
        }
    }

    /// Only the guard can run a command in dsh's sandbox.
    fn ensure_commands_can_be_run(&self, order: &Order) -> Result<(), Problem> {
        let why = match (&order.setup, &order.check) {
            _ if self.edges.is_guarded() => return Ok(()),
            (Some(_), _) => t!("setup-needs-guard"),
            (_, Some(_)) => t!("check-needs-guard"),
            (None, None) => return Ok(()),
        };
        Err(Problem::new(ErrorCode::UnsupportedByDsh, why))
    }

    /// Under a budget, a model with no price is refused.
    async fn ensure_budget_can_be_kept(&self, order: &Order) -> Result<(), Problem> {
        if !self.settings.get().budgets().any() && order.max_cost.is_none() {
            return Ok(());
        }
        self.edges.compatibility.permit(Feature::Budgets).await?;
        let Some(Selection {
            provider, model, ..
        }) = &order.selection
        else {
            return Ok(());
        };
        let tariffs = self.edges.ledger.tariffs();
        if tariffs.has_price(provider, model, Time::now()) {
            return Ok(());
        }
        let detail = t!("budget-needs-priced-model", model, provider);
        Err(Problem::new(ErrorCode::UnpricedModel, detail))
    }
}

fn start_time(typed: &str) -> Result<Time, Problem> {
    let now = Time::now()
        .timestamp()
        .to_zoned_datetime(jiff::tz::TimeZone::system());
    let start = dates::coming_moment(typed, &now);
    let start = start.map_err(|why| Problem::new(ErrorCode::BadRequest, why))?;
    Ok(Time(start.as_millisecond()))
}

/// With what tells a repeat of it from another request. It may hold 50 MiB of attachments.
fn digested(mut request: OpRequest) -> (String, OpRequest) {
    let asked = environment::without_unasked(request.env.clone());
    let whole = std::mem::replace(&mut request.env, asked);
    let digest = secret::digest(serde_json::to_vec(&request).unwrap_or_default());
    request.env = whole;
    (digest, request)
}

async fn choose_preset(request: &OpRequest, client: &Client) -> Result<Option<String>, Problem> {
    let Some(wanted) = given(&request.agent_preset) else {
        return Ok(None);
    };
    let found = client.preset(wanted).await?;
    found
        .map(Some)
        .map_err(|valid| order::unknown("agentPreset", wanted, &valid))
}
