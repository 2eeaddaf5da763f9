//! `/gateway/metrics`.

use axum::{extract::State, response::IntoResponse};
use http::{HeaderMap, header};
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::ConstCounter,
        family::Family,
        gauge::{ConstGauge, Gauge},
    },
    registry::Registry,
};

use super::{App, Shared};
use crate::{
    health::Label,
    ledger::{self, Db},
    model::{ErrorCode, Grouping, Problem},
};

/// The text is valid in both formats. Only OpenMetrics ties a counter to its `# TYPE` line.
fn content_type(request: &HeaderMap) -> &'static str {
    let accepted = request
        .get(header::ACCEPT)
        .and_then(|value| value.to_str().ok());
    if accepted.is_some_and(|types| types.contains("application/openmetrics-text")) {
        "application/openmetrics-text; version=1.0.0; charset=utf-8"
    } else {
        "text/plain; version=0.0.4; charset=utf-8"
    }
}

pub async fn page(State(app): Shared, headers: HeaderMap) -> Result<impl IntoResponse, Problem> {
    let stored = app.ledger.read(stored_metrics).await;
    let is_ledger_up = stored.is_ok() && app.ledger.fault().is_none();
    let mut registry = stored.unwrap_or_else(|_| empty_registry());
    registry.register(
        "ledger_up",
        "Whether the ledger can be read and written",
        ConstGauge::new(i64::from(is_ledger_up)),
    );
    register_live(&app, &mut registry);

    let mut text = String::new();
    encode(&mut text, &registry)
        .map_err(|error| Problem::new(ErrorCode::Internal, error.to_string()))?;
    // Prometheus 2 compares labels as text, and queries name this bucket without a fraction.
    let text = text.replace(r#"le="10.0""#, r#"le="10""#);
    Ok(([(header::CONTENT_TYPE, content_type(&headers))], text))
}

fn empty_registry() -> Registry {
    Registry::with_prefix("dsh_gateway")
}

fn register_live(app: &App, registry: &mut Registry) {
    app.metrics.register(registry);
    registry.register(
        "connections",
        "Open connections and sockets of clients",
        ConstGauge::new(app.connections.len()),
    );
    let is_up = app.upstream.client().is_some() && app.status.get().fault().is_none();
    registry.register(
        "dsh_up",
        "Whether dsh answers and is observed",
        ConstGauge::new(i64::from(is_up)),
    );
    let anomalies = &app.upstream.anomalies;
    registry.register(
        "unknown_events",
        "Events from dsh of an unknown type",
        ConstCounter::new(anomalies.unknown_events()),
    );
    registry.register(
        "unparsed_frames",
        "Frames from dsh that did not parse",
        ConstCounter::new(anomalies.unparsed_frames()),
    );
}

/// All are gauges, since an import or a change of prices can lower them.
fn stored_metrics(db: Db) -> ledger::Result<Registry> {
    let mut registry = empty_registry();
    let ops = db.ops().count_by_status()?;
    let ops = ops.iter().map(|(status, count)| (status.as_str(), *count));
    registry.register("ops", "Ops, by status", gauges_by("status", ops));
    registry.register(
        "pending_approvals",
        "Approvals and questions that wait for a decision",
        ConstGauge::new(db.approvals().pending()?.len()),
    );
    registry.register(
        "undelivered_notices",
        "Notices in the outbox",
        ConstGauge::new(db.notices().undelivered()?),
    );

    let usage = db.usage().report(Grouping::Day, None, None)?.total;
    let requests = [
        ("metered", usage.requests),
        ("unmetered", usage.unmetered_requests),
    ];
    registry.register(
        "model_requests",
        "All model requests in the ledger",
        gauges_by("kind", requests),
    );
    let tokens = [
        ("input", usage.input_tokens),
        ("cache_read", usage.cache_read_tokens),
        ("cache_write", usage.cache_write_tokens),
        ("output", usage.output_tokens),
    ];
    registry.register(
        "tokens",
        "All tokens in the ledger",
        gauges_by("kind", tokens),
    );
    registry.register(
        "cost_cny",
        "The cost of all priced requests",
        ConstGauge::new(f64::from(usage.cost.unwrap_or_default())),
    );
    registry.register(
        "unpriced_requests",
        "Requests that the cost leaves out",
        ConstGauge::new(usage.unpriced_requests),
    );
    Ok(registry)
}

fn gauges_by(
    label: &'static str,
    values: impl IntoIterator<Item = (&'static str, i64)>,
) -> Family<Label, Gauge> {
    let family = Family::<Label, Gauge>::default();
    for (word, value) in values {
        family.get_or_create(&[(label, word)]).set(value);
    }
    family
}
