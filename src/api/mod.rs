//! The gateway's own HTTP API. `docs/api.md` describes it.

mod access;
mod actor;
mod agent;
mod approval_link;
mod approvals;
mod balance;
mod changes;
mod console;
mod devices;
mod events;
mod extract;
mod health;
mod key;
mod metrics;
mod openapi;
mod ops;
mod overview;
pub mod pages;
mod problem;
mod reports;
mod sessions;
mod socket;
mod upgrade;
mod upload;

use std::sync::Arc;

use axum::{
    Router,
    routing::{delete, get, post},
};
use tokio::sync::broadcast;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

pub use self::{
    access::{enter_frame, login_link},
    approval_link::is_decision,
};
use crate::{
    checkpoints::Checkpoints,
    config::{DataDir, LiveSettings, Settings},
    dsh::Upstream,
    gate::{Gate, Peers},
    health::{CompatibilityGate, Feature, Metrics, Status, guard},
    ledger::Ledger,
    model::{ErrorCode, GuardStatus, Problem},
    notify::{
        Audience,
        approval_url::{self, ApprovalUrlSigner},
    },
    observer::{Drafts, Output},
    ops::Ops,
    steps::Steps,
    tls::Tls,
};

/// All that the handlers share.
pub struct App {
    pub data: DataDir,
    /// As they were at the start.
    pub settings: Settings,
    pub live: LiveSettings,
    pub gate: Gate,
    /// `Ok(None)` where that layer of the guard is not wanted.
    pub peers: Result<Option<Arc<Peers>>, String>,
    pub tls: Option<Arc<Tls>>,
    pub signer: ApprovalUrlSigner,
    pub ledger: Ledger,
    pub upstream: Arc<Upstream>,
    pub status: Status,
    pub compatibility: CompatibilityGate,
    pub ops: Ops,
    pub steps: Arc<Steps>,
    pub checkpoints: Arc<Checkpoints>,
    pub output: broadcast::Sender<Output>,
    pub drafts: Drafts,
    pub audience: Audience,
    pub metrics: Metrics,
    /// The tasks of clients' connections and sockets.
    pub connections: TaskTracker,
    pub stop: CancellationToken,
    /// The address that programs and browsers on this machine use.
    pub local_url: String,
    pub port: u16,
}

impl App {
    pub fn guard(&self) -> GuardStatus {
        let evidence = guard::Evidence {
            settings: &self.settings,
            check: self.status.get().guard,
            blind_to_peers: self.peers.clone().err(),
            failed_rehearsal: self
                .compatibility
                .refusal(Feature::Guarding)
                .map(|why| why.to_string()),
        };
        evidence.status()
    }

    /// The address that other devices use, if they have one.
    pub fn remote_url(&self) -> Option<String> {
        let public = self.gate.origins.first_public();
        public.or_else(|| Some(self.tls.as_ref()?.url()))
    }
}

type Shared = axum::extract::State<Arc<App>>;

/// Whether a path is one of [`open_routes`].
pub fn is_open(path: &str) -> bool {
    let login_file = path.strip_prefix("/gateway/login/");
    path == "/gateway/login"
        || login_file.is_some_and(|name| !name.is_empty() && !name.contains('/'))
        || path.starts_with(approval_url::PATH)
}

/// The routes that carry their own proof instead of a credential.
pub fn open_routes(app: Arc<App>) -> Router {
    let router = Router::new()
        .route(
            "/gateway/login",
            get(access::login_page).post(access::log_in),
        )
        .route("/gateway/login/{name}", get(access::login_file))
        .route(
            "/gateway/approval/{token}",
            get(approval_link::page)
                .post(approval_link::decide)
                .options(approval_link::preflight),
        )
        .route("/gateway/approval/{token}/state", get(approval_link::state))
        .route(
            "/gateway/approval/{token}/assets/{name}",
            get(approval_link::asset),
        );
    with_errors(router).with_state(app)
}

/// The routes behind the gate.
pub fn routes(app: Arc<App>) -> Router {
    let v1 = Router::new()
        .route("/ops", get(ops::list).post(ops::submit))
        .route("/ops/{op_id}/cancel", post(ops::cancel))
        .route("/ops/{op_id}/resume", post(ops::resume))
        .route("/ops/{op_id}/steer", post(ops::steer))
        .route("/ops/{op_id}/follow-up", post(ops::follow_up))
        .route("/ops/{op_id}/changes", get(changes::list))
        .route("/ops/{op_id}/diff", get(changes::diff))
        .route("/ops/{op_id}/undo", post(changes::undo))
        .route("/ops/{op_id}/apply", post(changes::apply))
        .route("/ops/{op_id}/rewind", post(changes::rewind))
        .route("/worktrees", get(changes::worktrees))
        .route("/worktrees/prune", post(changes::prune))
        .route("/balance", get(balance::show))
        .route("/budget", get(reports::budget))
        .route("/events", get(events::stream))
        .route("/openapi.json", get(openapi::document))
        .route("/ops/{op_id}", get(ops::show))
        .route("/ops/{op_id}/output", get(ops::output))
        .route("/ops/{op_id}/events", get(ops::log))
        .route("/agent/tools", get(agent::tools))
        .route("/agent/ops", get(agent::list))
        .route("/agent/ops/{op_id}", get(agent::show))
        .route("/agent/ops/{op_id}/undo", post(agent::undo))
        .route("/agent/ops/{op_id}/apply", post(agent::apply))
        .route("/agent/ops/{op_id}/rewind", post(agent::rewind))
        .route("/ops/{op_id}/approvals", get(approvals::of_op))
        .route("/approvals", get(approvals::list))
        .route(
            "/approvals/{approval_id}",
            get(approvals::show).post(approvals::decide),
        )
        .route("/sessions/{session_id}/forget", post(sessions::forget))
        .route("/sessions/{session_id}", get(sessions::show))
        .route("/sessions/{session_id}/overview", get(overview::show))
        .route("/projects", get(ops::projects))
        .route("/socket", get(socket::open))
        .route("/usage", get(reports::usage))
        .route("/search", get(reports::search))
        .route("/import", post(reports::import))
        .route("/links", post(access::new_link))
        .route("/links/frame", post(access::new_frame_link))
        .route("/devices", get(devices::list))
        .route("/devices/{device_id}", delete(devices::revoke))
        .route("/devices/{device_id}/rename", post(devices::rename))
        .route("/audit", get(devices::audit))
        .route("/doctor", post(health::doctor))
        .route("/dsh/upgrade", post(upgrade::accept))
        .route("/key", get(key::show).put(key::set).delete(key::unset))
        .route("/stop", post(health::stop));
    let router = Router::new()
        .route("/webui/health", get(health::health))
        .route("/gateway", get(console::page))
        .route("/gateway/", get(console::page))
        .route("/gateway/preview", get(access::preview_frame))
        .route("/gateway/metrics", get(metrics::page))
        .route("/gateway/assets/{name}", get(console::asset))
        .nest("/gateway/v1", v1);
    with_errors(router.route("/api/{*search_call}", post(reports::search_box))).with_state(app)
}

fn with_errors(router: Router<Arc<App>>) -> Router<Arc<App>> {
    let wrong_method = Problem::new(ErrorCode::MethodNotAllowed, t!("method-not-allowed"));
    let no_route = Problem::new(ErrorCode::NotFound, t!("route-unknown"));
    router
        .method_not_allowed_fallback(|| async { wrong_method })
        .fallback(|| async { no_route })
}
