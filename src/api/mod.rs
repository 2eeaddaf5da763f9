//! The gateway's own HTTP API. `docs/api.md` describes it.

mod access;
mod approvals;
mod events;
mod extract;
mod health;
mod openapi;
mod ops;
mod reports;

use std::sync::Arc;

use axum::{
    Router,
    routing::{get, post},
};
use http::StatusCode;
use tokio::sync::broadcast;
use tokio_util::sync::CancellationToken;

pub use self::access::{enter_frame, login_link};
use crate::{
    dsh::Link,
    gate::Gate,
    ledger::Ledger,
    observer::Output,
    ops::{Decider, Intake},
    problem::Problem,
    status::Status,
};

/// All that the handlers share.
pub struct App {
    pub gate: Gate,
    pub ledger: Ledger,
    pub link: Arc<Link>,
    pub status: Status,
    pub decider: Arc<Decider>,
    pub intake: Arc<Intake>,
    pub output: broadcast::Sender<Output>,
    pub stop: CancellationToken,
    /// The address that programs and browsers on this machine use.
    pub local_url: String,
    pub port: u16,
}

type Shared = axum::extract::State<Arc<App>>;

/// Whether a path is one of [`open_routes`].
pub fn is_open(path: &str) -> bool {
    path == "/gateway/login"
}

/// The routes that carry their own proof instead of a credential.
pub fn open_routes(app: Arc<App>) -> Router {
    with_errors(Router::new().route("/gateway/login", get(access::login_page).post(access::log_in))).with_state(app)
}

/// The routes behind the gate.
pub fn routes(app: Arc<App>) -> Router {
    let v1 = Router::new()
        .route("/ops", get(ops::list).post(ops::submit))
        .route("/ops/{op_id}/cancel", post(ops::cancel))
        .route("/events", get(events::stream))
        .route("/openapi.json", get(openapi::document))
        .route("/ops/{op_id}", get(ops::show))
        .route("/ops/{op_id}/output", get(ops::output))
        .route("/ops/{op_id}/events", get(ops::log))
        .route("/approvals", get(approvals::list))
        .route("/approvals/{approval_id}", get(approvals::show).post(approvals::decide))
        .route("/usage", get(reports::usage))
        .route("/search", get(reports::search))
        .route("/import", post(reports::import))
        .route("/links", post(access::new_link))
        .route("/key", get(health::key))
        .route("/stop", post(health::stop));
    let router = Router::new().route("/webui/health", get(health::health)).nest("/gateway/v1", v1);
    with_errors(router.route("/api/{*search_call}", post(reports::search_box))).with_state(app)
}

fn with_errors(router: Router<Arc<App>>) -> Router<Arc<App>> {
    let wrong_method =
        Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", "this route does not take that method");
    let no_route = Problem::not_found("not_found", "the gateway has no such route; see /gateway/v1/openapi.json");
    router.method_not_allowed_fallback(|| async { wrong_method }).fallback(|| async { no_route })
}
