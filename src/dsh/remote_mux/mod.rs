//! The wire of dsh 0.1.2 and later: a cookie, and one socket on which streams are opened by name.

mod frames;

use std::{collections::HashMap, convert::Infallible};

use serde_json::{Value, json, value::RawValue};
use tokio::sync::oneshot;

use self::frames::{Frame, HostEvent, Projection, Ready};
use super::{
    call::Call,
    dialect::Dialect,
    error::Error,
    feed::{Feed, Sink, Unreadable},
    history::{SUBAGENT_MODES, WRONG_MODE, address},
    json::well_formed,
    listing,
    socket::Socket,
};
use crate::model::{Decision, Session, SessionId, Ticket, log::Signal};

/// Our ids for the streams that stay open. A follow's id is `<number> <session id>`.
const HOST_EVENTS: &str = "events";
const PROJECTIONS: &str = "control";
const WORKSPACES: &str = "workspaces";

/// dsh accepts a late answer too, so only its log says whether this one counted.
pub(super) async fn answer(
    dialect: &Dialect,
    socket_id: Option<&String>,
    ticket: &Ticket,
    decision: &Decision,
) -> Result<(), Error> {
    let value = decision
        .outcome
        .map_or_else(|| json!(decision), |outcome| json!(outcome));
    let outcome = json!({"kind": "result", "value": value});
    let arguments = json!({"clientId": socket_id, "eventId": ticket, "outcome": outcome});
    dialect
        .tell(Call::Answer, dialect.arguments(arguments))
        .await
}

/// Also returns the name that dsh gives to our socket, and wants back with every answer.
pub(super) async fn observe(
    dialect: &Dialect,
    feed: &mut Feed,
    sink: Sink,
) -> Result<(Vec<Session>, String), Error> {
    let socket = Socket::open(&dialect.rpc.endpoint, "/api/remote.mux").await?;
    let mut reader = Reader {
        socket,
        sink,
        parents: HashMap::new(),
        follows: HashMap::new(),
        follow_count: 0,
    };
    reader.open(HOST_EVENTS, "$events", json!({})).await?;
    let first_frame = reader.socket.next().await?;
    let Frame { value, error, .. } = serde_json::from_str(&first_frame)?;
    let refusal = || Error::Unexpected(message!("event-stream-refused", message = error.message));
    let Ready { client_id } = serde_json::from_str(value.ok_or_else(refusal)?.get())?;
    reader
        .open(PROJECTIONS, "session/control", json!({}))
        .await?;
    reader
        .open(WORKSPACES, "workspace/follow", json!({}))
        .await?;

    // The socket must be read while the list is made, which can outlast two heartbeats.
    let (list_sender, list) = oneshot::channel();
    feed.read_with(reader.run(list));
    let sessions = listing::sessions(dialect).await?;
    // If the reader has ended, the feed says why.
    let _ = list_sender.send(sessions.clone());
    Ok((sessions, client_id))
}

struct Reader {
    socket: Socket,
    sink: Sink,
    /// The parent of each subagent.
    parents: HashMap<SessionId, SessionId>,
    /// By session. Only running sessions are followed, since following a stored one loads it.
    follows: HashMap<SessionId, Follow>,
    follow_count: u64,
}

struct Follow {
    stream_id: String,
    /// Which of [`SUBAGENT_MODES`] is being tried.
    mode: usize,
}

impl Reader {
    async fn run(mut self, mut list: oneshot::Receiver<Vec<Session>>) -> Result<Infallible, Error> {
        loop {
            tokio::select! {
                text = self.socket.next() => self.read(&well_formed(&text?)).await?,
                Ok(sessions) = &mut list, if !list.is_terminated() => {
                    for session in &sessions {
                        self.add_session(session).await?;
                    }
                }
            }
        }
    }

    async fn read(&mut self, text: &str) -> Result<(), Error> {
        let Ok(Frame {
            stream_id,
            value,
            error,
        }) = serde_json::from_str(text)
        else {
            self.sink.count(Unreadable::Unparsed);
            return Ok(());
        };
        if let Some((_, session_id)) = stream_id.split_once(' ') {
            let session_id = &SessionId::from(session_id);
            return match value {
                Some(item) => self.followed(session_id, item),
                None => self.follow_ended(session_id, &stream_id, &error.code).await,
            };
        }
        match (&*stream_id, value) {
            (HOST_EVENTS, Some(item)) => self.host_event(item).await,
            (HOST_EVENTS, None) => Err(Error::Unreachable(message!("event-stream-ended"))),
            (PROJECTIONS, Some(item)) => self.projection(item),
            (WORKSPACES, Some(item)) => match frames::archived(item) {
                Some(session_ids) => self.sink.send(Signal::Archived(session_ids)),
                None => Ok(()),
            },
            _ => Ok(()),
        }
    }

    fn followed(&self, session_id: &SessionId, item: &RawValue) -> Result<(), Error> {
        match frames::followed(session_id, item) {
            Ok(signals) => signals
                .into_iter()
                .try_for_each(|signal| self.sink.send(signal)),
            Err(unreadable) => {
                self.sink.count(unreadable);
                Ok(())
            }
        }
    }

    /// Requests are never passed on with `next`: that would give up our right to answer.
    async fn host_event(&mut self, item: &RawValue) -> Result<(), Error> {
        match frames::host_event(item) {
            Ok(Some(HostEvent::Added(session))) => {
                self.add_session(&session).await?;
                self.sink.send(Signal::Session(session))
            }
            Ok(Some(HostEvent::Running {
                session_id,
                running,
            })) => {
                if running {
                    self.follow(&session_id, 0).await?;
                } else {
                    self.unfollow(&session_id).await?;
                }
                self.sink.send(Signal::Running {
                    session_id,
                    running,
                })
            }
            Ok(Some(HostEvent::Asked(ask))) => self.sink.send(Signal::Asked(ask)),
            Ok(None) => Ok(()),
            Err(unreadable) => {
                self.sink.count(unreadable);
                Ok(())
            }
        }
    }

    /// The only sign that an idle session's log grew: a late title, a rename, `/compact`.
    fn projection(&self, item: &RawValue) -> Result<(), Error> {
        match serde_json::from_str(item.get()) {
            Ok(Projection { session_id, seq }) if !self.follows.contains_key(&session_id) => {
                self.sink.send(Signal::Moved {
                    session_id,
                    seq: Some(seq),
                })
            }
            _ => Ok(()),
        }
    }

    async fn add_session(&mut self, session: &Session) -> Result<(), Error> {
        if let Some(parent) = session.subagent_of().cloned() {
            self.parents.insert(session.id.clone(), parent);
        }
        if session.running {
            self.follow(&session.id, 0).await?;
        }
        Ok(())
    }

    async fn follow(&mut self, session_id: &SessionId, mode: usize) -> Result<(), Error> {
        let Some(mode_name) = SUBAGENT_MODES.get(mode) else {
            return Ok(());
        };
        if self.follows.contains_key(session_id) {
            return Ok(());
        }
        self.follow_count += 1;
        let stream_id = format!("{} {session_id}", self.follow_count);
        let parent = self.parents.get(session_id);
        let address = address(session_id, parent, mode_name);
        let request = json!({"address": address, "maxMessages": 4, "assistantStream": true});
        self.open(&stream_id, "session/follow", json!({"request": request}))
            .await?;
        self.follows
            .insert(session_id.to_owned(), Follow { stream_id, mode });
        Ok(())
    }

    /// The status can overtake the turn's last events, so those are left to history.
    async fn unfollow(&mut self, session_id: &SessionId) -> Result<(), Error> {
        if let Some(follow) = self.follows.remove(session_id) {
            self.socket
                .send(json!({"type": "cancel", "streamId": follow.stream_id}))
                .await?;
        }
        self.sink.send(Signal::Moved {
            session_id: session_id.to_owned(),
            seq: None,
        })
    }

    /// Without its follow a session is still observed, through its projections.
    async fn follow_ended(
        &mut self,
        session_id: &SessionId,
        stream_id: &str,
        error_code: &str,
    ) -> Result<(), Error> {
        let current = self
            .follows
            .get(session_id)
            .filter(|follow| follow.stream_id == stream_id);
        let Some(&Follow { mode, .. }) = current else {
            return Ok(());
        };
        self.follows.remove(session_id);
        if error_code == WRONG_MODE {
            self.follow(session_id, mode + 1).await?;
        }
        self.sink.send(Signal::Moved {
            session_id: session_id.to_owned(),
            seq: None,
        })
    }

    async fn open(&mut self, stream_id: &str, endpoint: &str, args: Value) -> Result<(), Error> {
        let frame = json!({
            "type": "open",
            "streamId": stream_id,
            "endpoint": endpoint,
            "payload": {"args": args},
        });
        self.socket.send(frame).await
    }
}
