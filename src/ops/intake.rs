//! Checks a delegated task and puts it in the queue.

use std::{sync::Arc, time::Duration};

use super::placement::Placer;
use crate::{
    compatibility::{CompatibilityGate, Feature},
    dsh::{Catalog, Client, OfferedModel, Selection, Upstream},
    ledger::{Ledger, NewOrder},
    model::{ErrorCode, Money, OpRequest, State, Time},
    problem::Problem,
    secret,
    status::Status,
    tariff::Tokens,
};

const DEFAULT_TIMEOUT: f64 = 30.0 * 60.0;
const DEFAULT_APPROVAL_TIMEOUT: f64 = 5.0 * 60.0;
const MAX_SECONDS: f64 = 30.0 * 86_400.0;
const MAX_CALLER: usize = 100;

pub struct Intake {
    upstream: Arc<Upstream>,
    ledger: Ledger,
    status: Status,
    compatibility: CompatibilityGate,
    has_daily_budget: bool,
    /// One task at a time, so that two with one key, or two for one folder's current session, cannot both go first.
    turn: tokio::sync::Mutex<()>,
}

impl Intake {
    pub fn new(
        upstream: Arc<Upstream>,
        ledger: Ledger,
        status: Status,
        compatibility: CompatibilityGate,
        has_daily_budget: bool,
    ) -> Self {
        Self {
            upstream,
            ledger,
            status,
            compatibility,
            has_daily_budget,
            turn: tokio::sync::Mutex::default(),
        }
    }

    /// Returns the op's number once it is stored.
    pub async fn accept(
        &self,
        request: OpRequest,
        idempotency_key: Option<String>,
    ) -> Result<i64, Problem> {
        let request_digest = secret::digest(serde_json::json!(request).to_string());
        if let Some(op) = self.repeated(&idempotency_key, &request_digest).await? {
            return Ok(op);
        }
        let task = request.task.trim();
        let caller = given(&request.caller).unwrap_or("api");
        let refusal = |detail: &str| Err(Problem::new(ErrorCode::BadRequest, detail));
        if task.is_empty() {
            return refusal("`task` is empty");
        } else if caller == "web" || caller.chars().count() > MAX_CALLER {
            return refusal(
                "`caller` is at most 100 characters, and `web` is kept for dsh's own UI",
            );
        } else if request.max_cost == Some(Money(0)) {
            return refusal("`maxCost` must be above 0; leave it out for no limit");
        }
        let timeout_ms = millis(
            "timeout",
            request
                .timeout
                .filter(|seconds| *seconds != 0.0)
                .unwrap_or(DEFAULT_TIMEOUT),
        )?;
        let approval_timeout_ms = millis(
            "approvalTimeout",
            request.approval_timeout.unwrap_or(DEFAULT_APPROVAL_TIMEOUT),
        )?;

        let client = self.client().await?;
        self.compatibility.permit(Feature::Delegating).await?;
        let selection = choose_model(&request, &client).await?;
        if self.has_daily_budget || request.max_cost.is_some() {
            self.compatibility.permit(Feature::Budgets).await?;
            selection
                .iter()
                .try_for_each(|selection| self.ensure_priced(selection))?;
        }
        let preset = match given(&request.agent_preset) {
            Some(wanted) => Some(
                client
                    .preset(wanted)
                    .await?
                    .map_err(|valid| unknown("agentPreset", wanted, valid))?,
            ),
            None => None,
        };

        let _turn = self.turn.lock().await;
        if let Some(op) = self.repeated(&idempotency_key, &request_digest).await? {
            return Ok(op);
        }
        let placer = Placer {
            client: &client,
            ledger: &self.ledger,
            preset: preset.as_deref(),
        };
        let place = placer
            .place(
                given(&request.session_id),
                request.session,
                given(&request.cwd),
            )
            .await?;
        let order = NewOrder {
            session_id: place.session_id,
            cwd: place.cwd,
            make_current: place.make_current,
            task: task.to_owned(),
            caller: caller.to_owned(),
            selection,
            permission_mode: request.permission_mode.unwrap_or_default(),
            timeout_ms,
            approval_timeout_ms: Some(approval_timeout_ms).filter(|ms| *ms > 0),
            max_cost: request.max_cost,
            idempotency_key,
            request_digest,
        };
        Ok(self.ledger.write(move |db| db.add_order(&order)).await?)
    }

    fn ensure_priced(
        &self,
        Selection {
            provider, model, ..
        }: &Selection,
    ) -> Result<(), Problem> {
        if self
            .ledger
            .tariffs()
            .cost(provider, model, Time::now(), Tokens::default())
            .is_some()
        {
            return Ok(());
        }
        let detail = format!(
            "no budget can be kept for `{model}` of `{provider}`, which has no price; add a [[price]] to config.toml"
        );
        Err(Problem::new(ErrorCode::UnpricedModel, detail))
    }

    async fn repeated(
        &self,
        key: &Option<String>,
        request_digest: &str,
    ) -> Result<Option<i64>, Problem> {
        let Some(key) = key.clone() else {
            return Ok(None);
        };
        match self.ledger.read(move |db| db.order_by_key(&key)).await? {
            Some((_, digest)) if digest != request_digest => {
                let detail = "this Idempotency-Key was used for a different request";
                Err(Problem::new(ErrorCode::IdempotencyKeyReused, detail))
            }
            known => Ok(known.map(|(op, _)| op)),
        }
    }

    /// A dsh that is starting is worth a wait; one in any other trouble only that of a reconnect.
    async fn client(&self) -> Result<Arc<Client>, Problem> {
        let patience = Duration::from_secs(if self.status.get().state == State::Starting {
            60
        } else {
            5
        });
        let client = self.upstream.client_within(patience).await;
        client
            .filter(|_| self.status.get().heartbeat_fault.is_none())
            .ok_or_else(|| self.status.not_ready())
    }
}

/// Agents often fill an optional field with an empty string.
fn given(field: &Option<String>) -> Option<&str> {
    field
        .as_deref()
        .map(str::trim)
        .filter(|text| !text.is_empty())
}

fn millis(name: &str, seconds: f64) -> Result<i64, Problem> {
    let in_range = (0.0..=MAX_SECONDS)
        .contains(&seconds)
        .then(|| (seconds * 1000.0).ceil() as i64);
    in_range.ok_or_else(|| {
        Problem::new(
            ErrorCode::BadRequest,
            format!("`{name}` is in seconds, from 0 to {MAX_SECONDS}"),
        )
    })
}

fn unknown(field: &str, value: &str, mut valid: Vec<String>) -> Problem {
    valid.dedup();
    let valid = if valid.is_empty() {
        "none".to_owned()
    } else {
        valid.join(", ")
    };
    Problem::new(
        ErrorCode::UnknownValue,
        format!("unknown {field} `{value}`; the valid ones are: {valid}"),
    )
}

/// `None` leaves the session's own model, on a dsh where none can be chosen.
async fn choose_model(request: &OpRequest, client: &Client) -> Result<Option<Selection>, Problem> {
    let choices = [&request.provider, &request.model, &request.reasoning_effort];
    let has_choice = choices.into_iter().any(|choice| given(choice).is_some());
    match client.default_model().await {
        Ok(default) if has_choice => select(request, &default, &client.catalog().await?).map(Some),
        Ok(default) => Ok(Some(default)),
        Err(error) if error.is_missing() && !has_choice => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// What the request leaves open, dsh's default fills in. dsh 0.1.5 would take any name, so the
/// catalog is checked here.
fn select(
    request: &OpRequest,
    default: &Selection,
    catalog: &Catalog,
) -> Result<Selection, Problem> {
    let provider = given(&request.provider).unwrap_or(&default.provider);
    let model = given(&request.model).unwrap_or(&default.model);
    let of_provider: Vec<_> = catalog
        .iter()
        .filter(|offered| offered.provider == provider)
        .collect();
    if of_provider.is_empty() {
        return Err(unknown(
            "provider",
            provider,
            catalog
                .iter()
                .map(|offered| offered.provider.clone())
                .collect(),
        ));
    }
    let Some(OfferedModel { efforts, .. }) =
        of_provider.iter().find(|offered| offered.model == model)
    else {
        return Err(unknown(
            "model",
            model,
            of_provider
                .iter()
                .map(|offered| offered.model.clone())
                .collect(),
        ));
    };
    let reasoning_effort = match given(&request.reasoning_effort).map(str::to_owned) {
        Some(effort) if !efforts.contains(&effort) => {
            return Err(unknown("reasoningEffort", &effort, efforts.clone()));
        }
        Some(effort) => Some(effort),
        None => default
            .reasoning_effort
            .clone()
            .filter(|effort| efforts.contains(effort)),
    };
    Ok(Selection {
        provider: provider.to_owned(),
        model: model.to_owned(),
        reasoning_effort,
    })
}
