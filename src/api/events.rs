//! The event stream: notices, which resume where a client left off, and live output, which does not.

use std::{collections::VecDeque, convert::Infallible};

use axum::{
    Extension,
    extract::State,
    response::{
        IntoResponse,
        sse::{Event, KeepAlive, Sse},
    },
};
use futures_util::{StreamExt, stream};
use http::HeaderMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::{broadcast, watch};

use super::{Shared, extract::Query};
use crate::{
    gate::Visitor,
    ledger::Ledger,
    model::{Language, Notice, OpId, Problem},
    observer::Output,
    text::messages,
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EventsQuery {
    /// Only this op's events.
    op_id: Option<OpId>,
}

struct Subscriber {
    ledger: Ledger,
    changes: watch::Receiver<()>,
    output: broadcast::Receiver<Output>,
    only: Option<OpId>,
    /// That of the request, which is over by the time that the stream is read.
    language: Language,
    last_seq: i64,
    unsent: VecDeque<(i64, Notice)>,
}

pub async fn stream(
    State(app): Shared,
    Extension(visitor): Extension<Visitor>,
    Query(EventsQuery { op_id }): Query<EventsQuery>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Problem> {
    let (mut changes, output) = (app.ledger.changes(), app.output.subscribe());
    changes.mark_changed();
    let resume = headers
        .get("last-event-id")
        .map(|id| String::from_utf8_lossy(id.as_bytes()).into_owned());
    // An id that is no longer kept gets every notice that is.
    let last_seq = app.ledger.read(|db| match resume {
        Some(id) => Ok(db.notices().seq_of(&id)?.unwrap_or(0)),
        None => db.notices().last_seq(),
    });
    let last_seq = last_seq.await?;
    let subscriber = Subscriber {
        ledger: app.ledger.clone(),
        changes,
        output,
        only: op_id,
        language: messages::language(),
        last_seq,
        unsent: VecDeque::new(),
    };
    let events = stream::unfold(subscriber, |mut subscriber| async {
        Some((subscriber.next().await?, subscriber))
    });
    let events = stream::iter([Event::default().comment("")])
        .chain(events)
        .take_until(visitor.disconnect.cancelled_owned());
    Ok((
        [("x-accel-buffering", "no")],
        Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::new()),
    ))
}

impl Subscriber {
    /// Ends the stream if the ledger fails; the client then resumes it.
    async fn next(&mut self) -> Option<Event> {
        loop {
            while let Some((seq, notice)) = self.unsent.pop_front() {
                self.last_seq = seq;
                if self.wants(notice.data["opId"].as_str()) {
                    let notice = messages::with_language(self.language, || notice.worded());
                    let event = Event::default().id(&notice.id).event(notice.kind.as_str());
                    return Some(event.data(json!(notice).to_string()));
                }
            }
            tokio::select! {
                biased;
                // A listener that lags misses some live text; the op's output has all of it.
                output = self.output.recv() => {
                    if let Some(output) = output.ok().filter(|text| self.wants(Some(&text.op_id))) {
                        let body = json!({"type": "op.output", "data": output});
                        return Some(Event::default().event("op.output").data(body.to_string()));
                    }
                }
                changed = self.changes.changed() => {
                    changed.ok()?;
                    self.load_notices().await?;
                }
            }
        }
    }

    fn wants(&self, op_id: Option<&str>) -> bool {
        self.only.is_none() || self.only.as_deref() == op_id
    }

    async fn load_notices(&mut self) -> Option<()> {
        let after = self.last_seq;
        let notices = self.ledger.read(move |db| db.notices().after(after)).await;
        self.unsent = notices.ok()?.into();
        // They come a page at a time.
        if !self.unsent.is_empty() {
            self.changes.mark_changed();
        }
        Some(())
    }
}
