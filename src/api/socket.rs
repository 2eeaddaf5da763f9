//! The one WebSocket of the gateway's own pages. It tells a page what has changed, and its beat
//! lets the page notice a network that has dropped in silence.

use std::{sync::Arc, time::Duration};

use axum::{
    Extension,
    body::Body,
    extract::{Request, State},
    response::Response,
};
use futures_util::{SinkExt, StreamExt};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, MissedTickBehavior, interval, sleep};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Message,
        handshake::server::create_response_with_body,
        protocol::{Role, WebSocketConfig},
    },
};

use super::{App, Shared, health};
use crate::{
    books::view,
    gate::Visitor,
    model::{ErrorCode, Language, OpId, Problem, SessionId},
    notify::Watcher,
    observer::Draft,
    text::messages::{self, in_this_language},
};

const BEAT: Duration = Duration::from_secs(2);
/// Changes within this time are told as one.
const NEWS_INTERVAL: Duration = Duration::from_millis(250);
/// A page that answers no ping for this long is gone.
const SILENCE: Duration = Duration::from_secs(60);
const MAX_MESSAGE: usize = 4096;

/// What a page shows.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Interest {
    is_console: bool,
    /// dsh's page, which needs to hear only that something has changed.
    wants_changes: bool,
    op_id: Option<OpId>,
    session_id: Option<SessionId>,
    /// Somebody is at it.
    is_watched: bool,
    /// The page's own, which need not be its browser's.
    language: Option<Language>,
}

pub async fn open(
    State(app): Shared,
    Extension(visitor): Extension<Visitor>,
    mut request: Request,
) -> Result<Response, Problem> {
    let response = create_response_with_body(&request, Body::empty)
        .map_err(|error| Problem::new(ErrorCode::UpgradeMissing, error.to_string()))?;
    let upgrade = hyper::upgrade::on(&mut request);
    let connections = app.connections.clone();
    connections.spawn(in_this_language(async move {
        let served = async { Page::new(app, upgrade.await?).await.serve().await };
        if let Some(Err(error)) = visitor.disconnect.run_until_cancelled(served).await {
            tracing::debug!(%error, "a page's socket ended");
        }
    }));
    Ok(response)
}

struct Page {
    app: Arc<App>,
    socket: WebSocketStream<TokioIo<Upgraded>>,
    interest: Interest,
    watcher: Watcher,
    /// Where the op that it shows is having its turn.
    writing_in: Option<SessionId>,
    /// What it was last told.
    approvals: Value,
    draft: Draft,
}

impl Page {
    async fn new(app: Arc<App>, stream: Upgraded) -> Self {
        let limits = WebSocketConfig::default()
            .read_buffer_size(MAX_MESSAGE)
            .max_frame_size(Some(MAX_MESSAGE))
            .max_message_size(Some(MAX_MESSAGE));
        Self {
            socket: WebSocketStream::from_raw_socket(
                TokioIo::new(stream),
                Role::Server,
                Some(limits),
            )
            .await,
            watcher: app.audience.join(),
            app,
            interest: Interest::default(),
            writing_in: None,
            approvals: Value::Null,
            draft: Draft::default(),
        }
    }

    async fn serve(mut self) -> anyhow::Result<()> {
        let mut changes = self.app.ledger.changes();
        let mut ledger_news = self.app.ledger.news();
        let (mut beat, mut news) = (interval(BEAT), interval(NEWS_INTERVAL));
        beat.set_missed_tick_behavior(MissedTickBehavior::Delay);
        news.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut heard_at = Instant::now();
        while heard_at.elapsed() < SILENCE {
            tokio::select! {
                message = self.socket.next() => {
                    let Some(message) = message else { break };
                    if let Message::Text(text) = message? {
                        self.take_interest(serde_json::from_str(&text)?);
                        changes.mark_changed();
                        beat.reset_immediately();
                    }
                    heard_at = Instant::now();
                    self.note_watching();
                }
                _ = beat.tick() => self.beat().await?,
                _ = news.tick(), if self.interest.is_console => {
                    if changes.has_changed()? {
                        changes.mark_unchanged();
                        self.tell_changes().await?;
                    }
                    self.tell_draft().await?;
                }
                changed = ledger_news.changed(), if self.interest.wants_changes => {
                    changed?;
                    self.send(json!({"type": "changed"})).await?;
                    sleep(NEWS_INTERVAL).await;
                }
            }
        }
        Ok(())
    }

    fn take_interest(&mut self, interest: Interest) {
        self.interest = interest;
        // The page may have dropped what it had, so it is told all of the draft again.
        self.draft = Draft::default();
    }

    fn note_watching(&self) {
        let Interest {
            op_id,
            session_id,
            is_watched,
            ..
        } = &self.interest;
        let shown = op_id.as_deref().or(session_id.as_deref());
        self.watcher.is_seeing(shown.filter(|_| *is_watched));
    }

    async fn send(&mut self, message: Value) -> anyhow::Result<()> {
        Ok(self.socket.send(Message::text(message.to_string())).await?)
    }

    async fn beat(&mut self) -> anyhow::Result<()> {
        self.socket.feed(Message::Ping(Default::default())).await?;
        if !self.interest.is_console {
            return self.send(json!({"type": "beat"})).await;
        }
        let language = self.interest.language.unwrap_or(messages::language());
        let health = async { json!(health::current(&self.app).await) };
        let health = messages::in_language(Some(language), health).await;
        self.send(json!({"type": "health", "health": health})).await
    }

    async fn tell_changes(&mut self) -> anyhow::Result<()> {
        let op_id = self.interest.op_id.clone();
        let read = self.app.ledger.read(move |db| {
            let session = op_id
                .map(|op_id| view::session_in_turn_for(db, &op_id))
                .transpose()?;
            Ok((json!(db.approvals().pending()?), session.flatten()))
        });
        // A ledger that fails says so in health.
        let Ok((approvals, writing_in)) = read.await else {
            return Ok(());
        };
        self.writing_in = writing_in;
        if approvals != self.approvals {
            self.send(json!({"type": "approvals", "approvals": approvals}))
                .await?;
            self.approvals = approvals;
        }
        self.send(json!({"type": "changed"})).await
    }

    async fn tell_draft(&mut self) -> anyhow::Result<()> {
        let draft = self
            .writing_in
            .as_ref()
            .map(|session_id| self.app.drafts.of(session_id))
            .unwrap_or_default();
        if draft == self.draft {
            return Ok(());
        }
        let added = draft
            .text
            .strip_prefix(&self.draft.text)
            .filter(|_| !self.draft.text.is_empty());
        let message = json!({
            "type": "draft",
            "opId": self.interest.op_id,
            "keep": added.is_some(),
            "text": added.unwrap_or(&draft.text),
            "isWhole": !draft.lacks_start,
        });
        self.draft = draft;
        self.send(message).await
    }
}
