//! The calls that observe and drive sessions.

use std::sync::{Arc, OnceLock};

use serde::de::IgnoredAny;
use serde_json::json;

use super::{
    anomalies::Anomalies,
    call::{Call, INTERRUPT_BY_USER, Wire},
    dialect::Dialect,
    error::Error,
    events_mux,
    feed::Feed,
    history, listing, remote_mux,
};
use crate::model::{
    ApprovalId, Decision, JobId, MessageId, OpId, Session, SessionId, Ticket, Verdict,
    log::{History, Mark},
};

#[derive(Default)]
pub struct Prompt<'a> {
    pub text: &'a str,
    pub images: &'a [Image],
    /// It joins the turn under way, and does not wait for one of its own.
    pub steers: bool,
}

pub struct Image {
    pub name: String,
    pub media_type: &'static str,
    pub base64: String,
}

/// One connection to one dsh. A reconnect makes a new client.
pub struct Client {
    pub(super) dialect: Dialect,
    anomalies: Arc<Anomalies>,
    /// The name that remote.mux gives to our socket.
    socket_id: OnceLock<String>,
}

impl Client {
    pub(super) fn new(dialect: Dialect, anomalies: Arc<Anomalies>) -> Self {
        Self {
            dialect,
            anomalies,
            socket_id: OnceLock::new(),
        }
    }

    pub fn wire_name(&self) -> &'static str {
        self.dialect.wire.name()
    }

    /// The calls that this dsh has under no name that we know.
    pub fn missing_calls(&self) -> Vec<Call> {
        self.dialect.missing_calls()
    }

    /// Fails if dsh does not answer, or no longer has a call that we need.
    pub async fn check(&self) -> Result<(), Error> {
        self.dialect.check_needed_calls().await
    }

    /// Opens our own socket and lists the sessions. All that happens after the list is in the feed.
    pub async fn observe(&self) -> Result<(Feed, Vec<Session>), Error> {
        let (mut feed, sink) = Feed::new(self.anomalies.clone());
        let sessions = match self.dialect.wire {
            Wire::EventsMux => events_mux::observe(&self.dialect, &mut feed, sink).await?,
            Wire::RemoteMux => {
                let (sessions, id) = remote_mux::observe(&self.dialect, &mut feed, sink).await?;
                self.socket_id.get_or_init(|| id);
                sessions
            }
        };
        Ok((feed, sessions))
    }

    /// Every session, stored or loaded, newest first.
    pub async fn sessions(&self) -> Result<Vec<Session>, Error> {
        listing::sessions(&self.dialect).await
    }

    /// Reads a session's log from `mark` on, without loading the session into dsh.
    pub async fn history(&self, session: &Session, mark: Option<Mark>) -> Result<History, Error> {
        history::read(&self.dialect, session, mark).await
    }

    /// Hands dsh a decision. Only the log says whether it counted; `false` is a certain no.
    pub async fn answer(
        &self,
        ticket: &Ticket,
        session_id: &SessionId,
        approval_id: &ApprovalId,
        decision: &Decision,
    ) -> Result<bool, Error> {
        // dsh knows neither grants nor reasons.
        let once = |verdict| {
            if verdict == Verdict::AllowedForOp {
                Verdict::AllowedOnce
            } else {
                verdict
            }
        };
        let decision = &Decision {
            outcome: decision.outcome.map(once),
            reason: None,
            ..decision.clone()
        };
        let dialect = &self.dialect;
        match dialect.wire {
            Wire::EventsMux => {
                events_mux::answer(dialect, ticket, session_id, approval_id, decision).await
            }
            Wire::RemoteMux => {
                remote_mux::answer(dialect, self.socket_id.get(), ticket, decision).await?;
                Ok(true)
            }
        }
    }

    /// `request_id` comes back in the log as the prompt's origin.
    pub async fn prompt(
        &self,
        session_id: &SessionId,
        request_id: &OpId,
        prompt: Prompt<'_>,
    ) -> Result<(), Error> {
        let image = |Image {
                         name,
                         media_type,
                         base64,
                     }: &Image| json!({"type": "image", "name": name, "mediaType": media_type, "data": base64});
        let mut content = vec![json!({"type": "text", "text": prompt.text})];
        content.extend(prompt.images.iter().map(image));
        let mode = if prompt.steers { "steer" } else { "queue" };
        let mut request = json!({"sessionId": session_id, "mode": mode, "content": content});
        if self.dialect.wire == Wire::RemoteMux {
            request["requestId"] = json!(request_id);
        }
        let payload = self.dialect.request(request);
        self.dialect
            .call_as::<IgnoredAny>(request_id, Call::Prompt, payload)
            .await
            .map(drop)
    }

    /// Ends the session's current turn, whoever started it.
    pub async fn cancel_turn(&self, session: &Session) -> Result<(), Error> {
        let dialect = &self.dialect;
        if !session.is_subagent {
            let request = json!({"sessionId": session.id});
            return dialect.tell(Call::Cancel, dialect.request(request)).await;
        }
        let mut arguments = json!({"childSessionId": session.id});
        if dialect.spelling(Call::Interrupt).await? != INTERRUPT_BY_USER {
            arguments["parentSessionId"] = json!(session.parent);
            arguments["mode"] = "continuable".into();
        }
        dialect
            .tell(Call::Interrupt, dialect.arguments(arguments))
            .await
    }

    /// A job that is gone is no error.
    pub async fn kill_job(&self, session_id: &SessionId, job: &JobId) -> Result<(), Error> {
        let request = self
            .dialect
            .request(json!({"sessionId": session_id, "jobId": job}));
        match self.dialect.tell(Call::KillJob, request).await {
            Err(Error::Refused { code, .. }) if code == "job/not-found" => Ok(()),
            killed => killed,
        }
    }

    /// A schedule that is gone is no error.
    pub async fn delete_schedule(&self, session_id: &SessionId, id: &JobId) -> Result<(), Error> {
        let request = self
            .dialect
            .request(json!({"sessionId": session_id, "id": id}));
        self.dialect.tell(Call::DeleteSchedule, request).await
    }

    /// Takes a message that a fork's log shows as queued out of its queue. On events.mux a fork
    /// begins with empty queues, whatever its log shows.
    pub async fn unqueue_inherited(
        &self,
        fork: &SessionId,
        message_id: &MessageId,
    ) -> Result<(), Error> {
        match self.unqueue(fork, message_id).await {
            Err(Error::Refused { code, .. }) if code.ends_with("not-found") => Ok(()),
            withdrawn => withdrawn,
        }
    }

    /// Takes a prompt that no turn has claimed out of dsh's queue.
    pub async fn unqueue(
        &self,
        session_id: &SessionId,
        message_id: &MessageId,
    ) -> Result<(), Error> {
        let action = json!({"kind": "remove"});
        let request = json!({"sessionId": session_id, "itemId": message_id, "action": action});
        self.dialect
            .tell(Call::UpdateQueue, self.dialect.request(request))
            .await
    }
}
