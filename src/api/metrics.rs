//! `/gateway/metrics`.

use axum::{extract::State, response::IntoResponse};
use http::header;

use super::Shared;
use crate::{health::Page, model::Grouping};

pub async fn page(State(app): Shared) -> impl IntoResponse {
    let mut page = Page::default();
    app.metrics.write(&mut page);
    page.gauge(
        "connections",
        "Open connections and sockets of clients",
        app.connections.len(),
    );
    let is_up = app.upstream.client().is_some() && app.status.get().fault().is_none();
    page.gauge(
        "dsh_up",
        "Whether dsh answers and is observed",
        u8::from(is_up),
    );
    let anomalies = &app.upstream.anomalies;
    page.family(
        "unknown_events_total",
        "counter",
        "Events from dsh of an unknown type",
    )
    .sample("", anomalies.unknown_events());
    page.family(
        "unparsed_frames_total",
        "counter",
        "Frames from dsh that did not parse",
    )
    .sample("", anomalies.unparsed_frames());
    let stored = app
        .ledger
        .read(|db| {
            Ok((
                db.ops().count_by_status()?,
                db.approvals().pending()?.len(),
                db.notices().undelivered()?,
                db.usage().report(Grouping::Day, None, None)?.total,
            ))
        })
        .await;
    page.gauge(
        "ledger_up",
        "Whether the ledger can be read and written",
        u8::from(stored.is_ok() && app.ledger.fault().is_none()),
    );
    if let Ok((ops, pending, undelivered, usage)) = stored {
        page.family("ops", "gauge", "Ops, by status")
            .each("status", ops);
        page.gauge(
            "pending_approvals",
            "Approvals and questions that wait for a decision",
            pending,
        );
        page.gauge("undelivered_notices", "Notices in the outbox", undelivered);
        // Gauges, since an import or a change of prices can lower them.
        let requests = [
            ("metered", usage.requests),
            ("unmetered", usage.unmetered_requests),
        ];
        page.family(
            "model_requests",
            "gauge",
            "All model requests in the ledger",
        )
        .each("kind", requests);
        let tokens = [
            ("input", usage.input_tokens),
            ("cache_read", usage.cache_read_tokens),
            ("cache_write", usage.cache_write_tokens),
            ("output", usage.output_tokens),
        ];
        page.family("tokens", "gauge", "All tokens in the ledger")
            .each("kind", tokens);
        page.gauge(
            "cost_cny",
            "The cost of all priced requests",
            usage.cost.unwrap_or_default(),
        );
        page.gauge(
            "unpriced_requests",
            "Requests that the cost leaves out",
            usage.unpriced_requests,
        );
    }
    (
        [(
            header::CONTENT_TYPE,
            "text/plain; version=0.0.4; charset=utf-8",
        )],
        page.text,
    )
}
